#include "compiler/audit/lift/stack_trace.h"

#include <algorithm>
#include <set>

#include "compiler/audit/lift/stack_flow.h"

namespace trampc::audit {
namespace {

using isa::Operation;

constexpr int64_t kLegacyArea = 512;
constexpr int64_t kLegacyAreaAndHeader = 576;

// An access, but for its place.
Touch ShapeOfAccess(const Step& step) {
  const int64_t width = step.memory->width;
  switch (step.decoded.row != nullptr ? step.decoded.row->operation : Operation::kMove) {
    case Operation::kAddress: {
      const bool moves_rsp = step.decoded.operands[0].reg == kRsp;
      return {.kind = moves_rsp ? Touch::Kind::kMark : Touch::Kind::kAddress};
    }
    case Operation::kLoadMxcsr:
    case Operation::kStoreMxcsr: return {.size = width, .name = "saved_mxcsr"};
    case Operation::kLoadX87Control:
    case Operation::kStoreX87Control: return {.size = width, .name = "saved_x87_control"};
    case Operation::kSaveLegacy:
    case Operation::kRestoreLegacy: return {.size = kLegacyArea, .name = "state"};
    case Operation::kSaveState:
    case Operation::kSaveChangedState:
    case Operation::kSaveCompactState:
    case Operation::kRestoreState:
      return {.kind = Touch::Kind::kOpenArea, .size = kLegacyAreaAndHeader, .name = "state"};
    default: return {.size = width};
  }
}

// The register that the step moves to or from memory; of no kind if it does something else.
isa::Operand MovedRegister(const Step& step) {
  const auto& operands = step.decoded.operands;
  if (step.pushes() || step.pops()) return operands[0].is_register() ? operands[0] : isa::Operand();
  const bool moves = step.Does(Operation::kMove) || step.Does(Operation::kMoveVector) ||
                     step.Does(Operation::kMoveScalar) || step.Does(Operation::kMoveZeroing);
  return moves && step.memory ? operands[operands[0].is_register() ? 0 : 1] : isa::Operand();
}

class Tracer {
 public:
  explicit Tracer(size_t steps) {
    trace_.uses.resize(steps);
    trace_.parts[kNoIndex] = {};
  }

  // In the order of the code.
  void Add(uint32_t index, const Step& step, const StackState& state) {
    const StackState after = state.After(step, index);
    AddOperand(step, state, trace_.uses[index]);
    AddPushOrPop(step, state, trace_.uses[index]);
    const isa::Operand& source = step.decoded.operands[1];
    if (step.Does(Operation::kMove) && source.is_register() && source.reg == kRsp &&
        state.real.points[kRsp])
      trace_.touches.push_back({*state.real.points[kRsp], Touch::Kind::kAddress});
    if (const std::optional<FramePoint> top = after.real.points[kRsp]) {
      StackPart& part = trace_.parts[top->anchor];
      part.lowest = std::min(part.lowest, top->offset);
      if (top->anchor == index && state.real.points[kRsp] && !step.Does(Operation::kAnd) &&
          !step.Does(Operation::kSubtract) && !step.Does(Operation::kAdd)) {
        part.is_switch = true;
        switched_from_[index] = *state.real.points[kRsp];
      }
    }
    AddExit(step, state);
  }

  StackTrace Finish() && {
    for (const auto& [part, from] : switched_from_) {
      if (MirrorsPart(part, from)) Merge(part, from);
    }
    for (const std::vector<FramePoint>* exits : {&returns_, &jumps_}) {
      const auto first = std::ranges::find_if(*exits, [&](const FramePoint& point) {
        return point.anchor == kNoIndex && (exits == &returns_ || point.offset >= 0);
      });
      if (first == exits->end()) continue;
      if (std::ranges::count(*exits, FramePoint()) == 0) trace_.return_address = first->offset;
      break;
    }
    return std::move(trace_);
  }

 private:
  void AddOperand(const Step& step, const StackState& state, StackUse& use) {
    const std::optional<FramePoint> place = state.PlaceOf(step);
    if (!place) return;
    const bool is_indexed = step.memory->index != kNoRegister;
    Touch touch = is_indexed ? Touch{.kind = Touch::Kind::kAddress} : ShapeOfAccess(step);
    touch.place = *place;
    AddTouch(touch, step, state, state.TargetOf(step) == place);
    const std::optional<FramePoint> base = state.BaseOf(step);
    if (!base) return;
    use.operand = place;
    use.base = step.memory->reg;
    use.base_point = *base;
    use.needs_telling = state.told.points[use.base] != base;
    use.known = state.told;
    use.known.points[use.base] = base;
    if (use.needs_telling) trace_.touches.push_back({*base, Touch::Kind::kMark});
  }

  void AddPushOrPop(const Step& step, const StackState& state, StackUse& use) {
    if (!step.pushes() && !step.pops()) return;
    const std::optional<FramePoint> place =
        step.pushes() ? state.TargetOf(step) : state.SourceOf(step);
    if (!place) return;
    if (step.pushes()) use.pushed = place;
    AddTouch({*place, Touch::Kind::kAccess, step.stack_width(),
              step.decoded.count == 0 ? "saved_flags" : ""},
             step, state, step.pushes());
  }

  // A register is saved if it is stored as it came in, or is later loaded from where it was stored.
  void AddTouch(Touch touch, const Step& step, const StackState& state, bool stores) {
    const isa::Operand moved = MovedRegister(step);
    if (moved.is_register() && touch.kind == Touch::Kind::kAccess) {
      const auto key = std::tuple(touch.place.anchor, touch.place.offset, moved.reg);
      const bool is_general = IsGeneral(moved.reg);
      const std::optional<FramePoint> pointer =
          is_general ? state.real.points[moved.reg] : std::nullopt;
      if (stores) stores_.insert(key);
      if (stores && pointer && pointer->anchor != touch.place.anchor) {
        touch.name = "saved_rsp";
      } else if (stores ? !state.changed[moved.reg] : stores_.contains(key)) {
        touch.name = "saved_" + RegisterName(moved.reg, is_general ? 8 : moved.width);
      }
    }
    trace_.touches.push_back(std::move(touch));
  }

  // The return address is where `ret` finds it. Failing that, it is where a jump's target was
  // loaded from, or else what a jump leaves on top for the next function.
  void AddExit(const Step& step, const StackState& state) {
    const isa::Operand& first = step.decoded.operands[0];
    const std::optional<FramePoint> top = state.real.points[kRsp];
    if (step.Does(Operation::kReturn) && top) returns_.push_back(*top);
    if (step.Does(Operation::kJump) && first.is_register() && loaded_from_[first.reg]) {
      jumps_.push_back(*loaded_from_[first.reg]);
    } else if (step.Does(Operation::kJump) && top && top->offset >= 0) {
      jumps_.push_back(*top);
    }
    for (const isa::Operand& written : step.footprint.writes) {
      if (written.is_register() && IsGeneral(written.reg))
        loaded_from_[written.reg] = state.SourceOf(step);
    }
  }

  // A switch of fibers finds, on the other stack, the frame that it has just built on its own.
  bool MirrorsPart(uint32_t part, FramePoint from) const {
    size_t mirrored = 0;
    for (const Touch& touch : trace_.touches) {
      const FramePoint twin{from.anchor, from.offset + touch.place.offset};
      if (touch.place.anchor != part || touch.size == 0 ||
          (twin.anchor == kNoIndex && twin.offset >= 0))
        continue;
      if (std::ranges::none_of(trace_.touches, [&](const Touch& it) {
            return it.place == twin && it.size == touch.size;
          }))
        return false;
      ++mirrored;
    }
    return mirrored > 0;
  }

  void Merge(uint32_t part, FramePoint from) {
    const auto move = [&](FramePoint& point) {
      if (point.anchor == part) point = {from.anchor, from.offset + point.offset};
    };
    for (Touch& touch : trace_.touches) move(touch.place);
    for (StackUse& use : trace_.uses) {
      move(use.base_point);
      if (use.operand) move(*use.operand);
      if (use.pushed) move(*use.pushed);
    }
    std::ranges::for_each(returns_, move);
    std::ranges::for_each(jumps_, move);
    for (auto& later : switched_from_) move(later.second);
    trace_.parts.erase(part);
  }

  StackTrace trace_;
  std::set<std::tuple<uint32_t, int64_t, Register>> stores_;
  std::array<std::optional<FramePoint>, kGeneralRegisters> loaded_from_;
  std::map<uint32_t, FramePoint> switched_from_;
  std::vector<FramePoint> returns_;
  std::vector<FramePoint> jumps_;
};

}  // namespace

StackTrace TraceStack(const MachineCode& code, const Outline& outline,
                      const std::vector<std::optional<Spelling>>& spellings) {
  std::vector<Step> steps;
  steps.reserve(spellings.size());
  for (size_t i = 0; i < spellings.size(); ++i)
    steps.emplace_back(code, outline.pieces[i], spellings[i]);
  const std::vector<std::optional<StackState>> states = FollowStack(code, outline, steps);
  Tracer tracer(steps.size());
  for (uint32_t i = 0; i < steps.size(); ++i) {
    if (states[i] && steps[i].is_instruction) tracer.Add(i, steps[i], *states[i]);
  }
  return std::move(tracer).Finish();
}

}  // namespace trampc::audit
