#include "compiler/audit/lift/stack_flow.h"

#include <algorithm>
#include <set>

#include "compiler/isa/conventions.h"

namespace trampc::audit {
namespace {

using isa::Operation;

std::optional<FramePoint> Offset(std::optional<FramePoint> point, int64_t bytes) {
  if (point) point->offset += bytes;
  return point;
}

bool IsPointerRegister(const isa::Operand& operand) {
  return operand.is_register() && IsGeneral(operand.reg) && operand.width == 8;
}

Value ValueOf(const isa::Operand& operand) {
  if (operand.is_register())
    return Value::Of(
        SizedRegister{operand.reg, static_cast<uint8_t>(operand.width), operand.is_high});
  if (operand.kind == isa::Operand::Kind::kNone) return {};
  if (!operand.is_memory()) return Value::Int(operand.number);
  Value memory = Value::Of(Kind::kMemory, operand.number);
  memory.reg = operand.is_short_address ? kNoRegister : operand.reg;
  memory.width = operand.width;
  if (operand.index != kNoRegister) memory.SetIndex(operand.index, operand.scale);
  return memory;
}

void StepOver(Bases& bases, const Step& step, bool is_seen) {
  static const Spec kNoSlots;
  const auto& operands = step.decoded.operands;
  if (is_seen && step.decoded.row != nullptr) {
    bases.Step(kNoSlots, {{isa::IdOf(*step.decoded.row)},
                          {},
                          ValueOf(operands[0]),
                          ValueOf(operands[1]),
                          ValueOf(operands[2])});
  } else {
    bases.Step(kNoSlots, {Action::Of(DirectiveKind::kBytes), {}, Value::Of(&step.bytes)});
  }
}

class StackFollower {
 public:
  StackFollower(const MachineCode& code, const Outline& outline, const std::vector<Step>& steps)
      : code_(code), pieces_(outline.pieces), steps_(steps), states_(steps.size()) {}

  std::vector<std::optional<StackState>> Run() && {
    Settle(0, StackState());
    for (size_t i = 0; i < steps_.size(); ++i) is_settled_[i] = states_[i].has_value();
    // As for the compiler, other code starts as the indirect jumps left it.
    const std::optional<StackState> jumped = at_indirect_jumps_;
    for (size_t i = 0; jumped && i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (!states_[i] && step.is_instruction && !step.Does(Operation::kNothing) &&
          !step.Does(Operation::kTrap))
        Settle(i, *jumped);
    }
    return std::move(states_);
  }

 private:
  void Reach(size_t index, const StackState& state) {
    if (index >= steps_.size() || is_settled_[index]) return;
    const bool is_new = !states_[index];
    if (is_new) states_[index] = state;
    if (is_new || states_[index]->Meet(state)) open_.insert(index);
  }

  void Settle(size_t start, const StackState& state) {
    for (Reach(start, state); !open_.empty();) Visit(open_.extract(open_.begin()).value());
  }

  void Visit(size_t index) {
    const Step& step = steps_[index];
    const Piece& piece = pieces_[index];
    const StackState before = *states_[index];
    const StackState after = before.After(step, index);
    const auto branch = std::ranges::find(piece.references, true, &Reference::is_branch);
    if (branch == piece.references.end()) {
      if (step.Does(Operation::kJump))
        at_indirect_jumps_.emplace(at_indirect_jumps_.value_or(after)).Meet(after);
    } else if (const std::optional<uint32_t> target = InnerTarget(code_, *branch)) {
      const size_t next =
          std::ranges::lower_bound(pieces_, *target, {}, &Piece::offset) - pieces_.begin();
      StackState there = step.Does(Operation::kCall) ? before : after;
      if (step.Does(Operation::kCall)) {
        for (Bases* bases : {&there.real, &there.told})
          bases->points[kRsp] = Offset(bases->points[kRsp], -8);
      }
      Reach(next, there);
      // A call of the next instruction only reads rip.
      if (step.Does(Operation::kCall) && next == index + 1) return;
    }
    if (piece.goes_on && !NeverReturns(index, after)) Reach(index + 1, after);
  }

  // A compiler puts anything after a call of `abort`. If that code is known to run with another
  // rsp, the call is such a one. The spec's compiler cannot tell, and loses what the two differ in.
  bool NeverReturns(size_t index, const StackState& after) {
    if (!steps_[index].Does(Operation::kCall)) return false;
    size_t next = index + 1;
    while (next < steps_.size() && !states_[next] && steps_[next].Does(Operation::kNothing)) ++next;
    if (next == steps_.size() || !states_[next] || !states_[next]->real.points[kRsp] ||
        states_[next]->real.points[kRsp] == after.real.points[kRsp] || !after.real.points[kRsp])
      return false;
    if (!is_settled_[next] && states_[next]->told.Meet(after.told)) open_.insert(next);
    return true;
  }

  const MachineCode& code_;
  const std::vector<Piece>& pieces_;
  const std::vector<Step>& steps_;
  std::vector<std::optional<StackState>> states_;
  std::vector<bool> is_settled_ = std::vector<bool>(steps_.size());
  std::set<size_t> open_;
  std::optional<StackState> at_indirect_jumps_;
};

}  // namespace

Step::Step(const MachineCode& code, const Piece& piece, const std::optional<Spelling>& spelling)
    : bytes(piece.In(code).begin(), piece.In(code).end()),
      is_instruction(piece.is_instruction),
      is_spelled(spelling.has_value()),
      is_split(spelling && !spelling->lead.empty()) {
  if (!is_instruction) return;
  decoded = isa::Decode(piece.In(code));
  if (Does(Operation::kNothing)) return;
  footprint = isa::FootprintOf(piece.In(code));
  std::vector<isa::Operand> operands(decoded.operands.begin(), decoded.operands.end());
  if (decoded.row == nullptr) {
    operands = footprint.reads;
    operands.insert(operands.end(), footprint.writes.begin(), footprint.writes.end());
  }
  const auto found = std::ranges::find_if(operands, &isa::Operand::is_memory);
  if (found != operands.end() && IsGeneral(found->reg) && found->segment == Segment::kNone &&
      !found->is_short_address && ReferenceOf(piece, *found) == nullptr)
    memory = *found;
}

std::optional<FramePoint> StackState::PlaceOf(const Step& step) const {
  if (!step.memory) return std::nullopt;
  // `pop` works out its address once rsp has risen.
  const int64_t risen = step.pops() && step.memory->reg == kRsp ? step.stack_width() : 0;
  return Offset(real.points[step.memory->reg], step.memory->number + risen);
}

std::optional<FramePoint> StackState::BaseOf(const Step& step) const {
  if (!step.is_spelled || !step.memory || step.memory->index != kNoRegister) return std::nullopt;
  return real.points[step.memory->reg];
}

std::optional<FramePoint> StackState::SourceOf(const Step& step) const {
  if (step.pops()) return real.points[kRsp];
  if (step.Does(Operation::kLeave)) return real.points[kRbp];
  const bool loads = step.Does(Operation::kMove) && step.decoded.operands[1].is_memory();
  return loads && BaseOf(step) ? PlaceOf(step) : std::nullopt;
}

std::optional<FramePoint> StackState::TargetOf(const Step& step) const {
  if (step.pushes()) return Offset(real.points[kRsp], -step.stack_width());
  const bool stores = std::ranges::any_of(step.footprint.writes, &isa::Operand::is_memory) &&
                      !step.Does(Operation::kCall);
  return stores && step.memory && step.memory->index == kNoRegister ? PlaceOf(step) : std::nullopt;
}

StackState StackState::After(const Step& step, uint32_t index) const {
  StackState next = *this;
  if (step.is_split || !step.is_instruction) next.told = Bases();
  if (!step.is_instruction || step.Does(Operation::kNothing)) return next;
  if (const std::optional<FramePoint> base = BaseOf(step))
    next.told.points[step.memory->reg] = base;
  StepOver(next.real, step, true);
  StepOver(next.told, step, step.is_spelled);

  const isa::Operand& first = step.decoded.operands[0];
  if (const std::optional<FramePoint> source = SourceOf(step)) {
    const auto held = stored.find({source->anchor, source->offset});
    if (held != stored.end() && IsPointerRegister(first))
      next.real.points[first.reg] = held->second;
  }
  if (const std::optional<FramePoint> target = TargetOf(step)) {
    const int64_t width = step.pushes() ? step.stack_width() : step.memory->width;
    next.stored.erase(next.stored.upper_bound({target->anchor, target->offset - 8}),
                      next.stored.lower_bound({target->anchor, target->offset + width}));
    const isa::Operand& value = step.decoded.operands[step.pushes() ? 0 : 1];
    if ((step.pushes() || step.Does(Operation::kMove)) && IsPointerRegister(value) &&
        real.points[value.reg])
      next.stored[{target->anchor, target->offset}] = *real.points[value.reg];
  }
  if (real.points[kRsp] && !next.real.points[kRsp]) next.real.points[kRsp] = FramePoint{index, 0};
  // A push names its slot, which tells the compiler.
  if (step.pushes() && step.is_spelled) next.told.points[kRsp] = next.real.points[kRsp];

  for (const isa::Operand& written : step.footprint.writes) {
    if (written.is_register() && written.reg < kRip) next.changed.set(written.reg);
  }
  for (int id = 0; step.Does(Operation::kCall) && id < kRip; ++id) {
    if (std::ranges::count(kCalleeSavedRegisters, id) == 0) next.changed.set(id);
  }
  return next;
}

bool StackState::Meet(const StackState& other) {
  bool is_less = real.Meet(other.real);
  is_less |= told.Meet(other.told);
  is_less |= std::erase_if(stored, [&](const auto& entry) {
               const auto theirs = other.stored.find(entry.first);
               return theirs == other.stored.end() || theirs->second != entry.second;
             }) != 0;
  is_less |= (other.changed & ~changed).any();
  changed |= other.changed;
  return is_less;
}

std::vector<std::optional<StackState>> FollowStack(const MachineCode& code, const Outline& outline,
                                                   const std::vector<Step>& steps) {
  return StackFollower(code, outline, steps).Run();
}

}  // namespace trampc::audit
