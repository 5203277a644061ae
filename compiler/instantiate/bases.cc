#include "compiler/instantiate/bases.h"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "compiler/instantiate/evaluator.h"
#include "compiler/instantiate/names.h"
#include "compiler/isa/decode.h"

namespace trampc {
namespace {

using isa::Operation;
using Point = std::optional<FramePoint>;

bool IsWholeGeneral(const Value& value) {
  return value.is_register() && IsGeneral(value.reg) && value.width == 8;
}

Point Moved(Point point, int64_t bytes) {
  const int64_t reach = limits::kFrameBytes;
  if (!point || bytes < -reach || bytes > reach || std::abs(point->offset + bytes) > reach)
    return std::nullopt;
  return FramePoint{point->anchor, point->offset + bytes};
}

FramePoint PointOf(const Spec& spec, const Value& slot) {
  return {spec.slots[slot.slot].anchor, slot.number};
}

// What the instruction leaves in its first operand, if that is known to be an address in the frame.
Point ResultOf(const Spec& spec, const Bases& bases, const Instruction& instruction) {
  const Action action = instruction.action;
  const Value& source = instruction.b;
  if (action.is(Operation::kMove) || action.is(Operation::kExchange)) {
    if (source.kind == Kind::kSlotAddress) return Moved(PointOf(spec, source), 0);
    return IsWholeGeneral(source) ? bases.points[source.reg] : std::nullopt;
  }
  if (action.is(Operation::kAddress)) {
    if (source.is_in_frame()) return Moved(PointOf(spec, source), 0);
    const bool is_plain =
        IsGeneral(source.reg) && source.index() == kNoRegister && source.symbol == 0;
    return is_plain ? Moved(bases.points[source.reg], source.number) : std::nullopt;
  }
  const bool subtracts = action.is(Operation::kSubtract);
  // `adc` and `sbb` share these operations.
  if ((!subtracts && !action.is(Operation::kAdd)) || action.row().flags.reads != 0 ||
      !source.is_constant() || source.number == INT64_MIN)
    return std::nullopt;
  return Moved(bases.points[instruction.a.reg], subtracts ? -source.number : source.number);
}

// The general registers that it may write without naming them.
std::span<const Register> UnnamedTargets(const Instruction& instruction) {
  static constexpr std::array kAccumulator = {kRax};
  static constexpr std::array kProduct = {kRax, kRdx};
  static constexpr std::array kClock = {kRax, kRdx, kRcx};
  static constexpr std::array kString = {kRdi, kRsi, kRcx};
  switch (instruction.action.row().operation) {
    case Operation::kWidenAccumulator:
    case Operation::kCompareExchange:
    case Operation::kFlagsToAh: return kAccumulator;
    case Operation::kMultiplySigned:
      return std::span(kProduct).first(instruction.b.kind == Kind::kNone ? 2 : 0);
    case Operation::kSpreadSign:
    case Operation::kMultiply:
    case Operation::kDivide:
    case Operation::kDivideSigned:
    case Operation::kReadClock: return kProduct;
    case Operation::kReadClockAndCore: return kClock;
    case Operation::kCopyString:
    case Operation::kFillString: return kString;
    default: return {};
  }
}

int64_t BytesPushed(const Instruction& instruction) {
  const Action action = instruction.action;
  const int64_t width = instruction.a.width == 2 ? 2 : 8;
  if (action.is(Operation::kPush) || action.is(Operation::kPushFlags)) return width;
  return action.is(Operation::kPop) || action.is(Operation::kPopFlags) ? -width : 0;
}

void StepOverBytes(Bases& bases, const std::string& text) {
  std::span<const uint8_t> bytes(reinterpret_cast<const uint8_t*>(text.data()), text.size());
  while (!bytes.empty()) {
    const size_t length = isa::Decode(bytes).length;
    if (length == 0) return bases.points.fill(std::nullopt);
    for (const isa::Operand& written : isa::FootprintOf(bytes.first(length)).writes) {
      if (written.is_register() && IsGeneral(written.reg)) bases.points[written.reg].reset();
    }
    bytes = bytes.subspan(length);
  }
}

// A *run* of instructions is entered only at its first: at a label, or after a path has ended.
class Follower {
 public:
  explicit Follower(Instance& instance) : instance_(instance), labels_(instance.labels) {
    for (size_t i = 0; i < code_.size(); ++i) {
      if (code_[i].action.is(DirectiveKind::kLabel)) labels_[code_[i].a.number] = i;
    }
    for (const Origin& line : LinesOf(spec_, instance.frame)) {
      const std::optional<SizedRegister> reg = FindRegister(line.name);
      if (!reg || code_.empty()) continue;
      const auto declared = std::ranges::find(spec_.base_lines, reg->id, &BaseLine::reg);
      unconfirmed_lines_.emplace_back(
          reg->id == kRsp ? BaseLine{kRsp, 0, spec_.rsp_line} : *declared,
          FramePoint{spec_.AnchorBelow(line.slots_above), line.offset});
    }
  }

  void Follow() {
    const auto entry = std::ranges::find_if(
        code_, [](const Instruction& it) { return it.action.is(DirectiveKind::kEntry); });
    Reach(entry != code_.end() ? entry - code_.begin() : 0, Bases::AtEntry());
    Settle();
    // What no path reaches, such as padding before a label, must not unsettle the rest.
    for (const auto& [start, bases] : starts_) settled_.insert(start);
    const Bases unreached = at_indirect_jumps_.value_or(Bases());
    for (size_t i = 0; i < code_.size(); ++i) {
      if (is_reached_[i] || code_[i].action.is_padding() || code_[i].action.is(Operation::kTrap) ||
          code_[i].action.is(Operation::kNothing))
        continue;
      Reach(i, code_.begin() + i < entry && entry != code_.end() ? Bases::AtEntry() : unreached);
      Settle();
    }
    for (const auto& [start, bases] : starts_) Walk(start, true);
    if (unconfirmed_lines_.empty()) return;
    // The pictures and the header would give wrong offsets from it.
    const BaseLine& line = unconfirmed_lines_[0].first;
    throw SpecFault(spec_, Check::kStackPointer, line.span,
                    fmt::format("{} is never known to point at this line", RegisterName(line.reg)));
  }

 private:
  void Reach(size_t start, const Bases& bases) {
    if (start >= code_.size() || settled_.contains(start)) return;
    const auto [known, is_new] = starts_.try_emplace(start, bases);
    if (is_new || known->second.Meet(bases)) open_.insert(start);
  }

  void Settle() {
    while (!open_.empty()) Walk(open_.extract(open_.begin()).value(), false);
  }

  void Walk(size_t start, bool is_final) {
    Bases bases = starts_.at(start);
    for (size_t i = start; i < code_.size(); ++i) {
      Instruction& instruction = code_[i];
      const Action action = instruction.action;
      if (i != start && (action.is(DirectiveKind::kLabel) || starts_.contains(i)))
        return Reach(i, bases);
      is_reached_[i] = true;
      if (is_final) Finish(instruction, bases);
      if (action.is_branch() && !Branch(i, bases)) return;
      const CalleeId callee = instance_.SourceOf(instruction).callee;
      const bool calls = action.is(Operation::kCall);
      bases.Step(spec_, instruction, calls ? ConventionOfCall(spec_, callee) : Convention());
      if (EndsPath(action) || (calls && callee && spec_[callee].aborts)) return;
    }
  }

  // Returns whether control may also come to the next instruction.
  bool Branch(size_t index, Bases bases) {
    const Instruction& branch = code_[index];
    const bool calls = branch.action.is(Operation::kCall);
    if (branch.a.kind != Kind::kLabel) {
      if (!calls && !branch.a.is_immediate())
        at_indirect_jumps_.emplace(at_indirect_jumps_.value_or(bases)).Meet(bases);
      return true;
    }
    if (calls) bases.points[kRsp] = Moved(bases.points[kRsp], -8);
    Reach(labels_[branch.a.number], bases);
    // A call of the next instruction only reads rip.
    return !calls || labels_[branch.a.number] != index + 1;
  }

  void Finish(Instruction& instruction, const Bases& bases) {
    std::erase_if(unconfirmed_lines_,
                  [&](const auto& line) { return bases.points[line.first.reg] == line.second; });
    if (instruction.action.is(DirectiveKind::kPoints)) return Confirm(instruction, bases);
    for (Value* operand : {&instruction.a, &instruction.b, &instruction.c}) {
      if (instruction.action.is_machine() && operand->is_in_frame())
        GiveBase(instruction, *operand, bases);
    }
  }

  void Confirm(const Instruction& claim, const Bases& bases) const {
    if (!IsWholeGeneral(claim.a))
      Fail(claim, Check::kEvaluation, "only a whole general register can hold a slot's address");
    const Point known = bases.points[claim.a.reg];
    const FramePoint claimed = PointOf(spec_, claim.b);
    if (!known || known->anchor != claimed.anchor || *known == claimed) return;
    Fail(claim, Check::kStackPointer,
         fmt::format("here {} points {} bytes {} `{}`", RegisterName(claim.a.reg),
                     std::abs(known->offset - claimed.offset),
                     known->offset > claimed.offset ? "above" : "below",
                     PlaceName(instance_, claim.b, true)));
  }

  void GiveBase(Instruction& instruction, Value& slot, Bases bases) const {
    // `pop` works out its address once rsp has risen.
    if (instruction.action.is(Operation::kPop))
      bases.points[kRsp] = Moved(bases.points[kRsp], -BytesPushed(instruction));
    const uint32_t anchor = spec_.slots[slot.slot].anchor;
    const Register given = slot.reg;
    const Register base =
        given != kNoRegister ? given : bases.Choose(spec_, instance_.frame, anchor);
    const Point point = base != kNoRegister ? bases.points[base] : std::nullopt;
    if (!point || point->anchor != anchor) {
      Fail(instruction, Check::kStackPointer,
           fmt::format(
               "{} known to point near `{}` here; say where {} points, as in `{} holds &SLOT`",
               given != kNoRegister ? RegisterName(given) + " is not" : "no register is",
               PlaceName(instance_, slot, true), given != kNoRegister ? "it" : "one",
               RegisterName(given != kNoRegister ? given : kRsp)));
    }
    slot.reg = base;
    instruction.base_offset = static_cast<int32_t>(point->offset);
  }

  [[noreturn]] void Fail(const Instruction& instruction, Check check, std::string message) const {
    throw SpecFault(spec_, check, instance_.SourceOf(instruction), std::move(message));
  }

  Instance& instance_;
  const Spec& spec_ = *instance_.spec;
  std::vector<Instruction>& code_ = instance_.code;
  std::vector<size_t> labels_;      // Where each is placed.
  std::map<size_t, Bases> starts_;  // Of the runs.
  std::set<size_t> open_;
  std::set<size_t> settled_;
  std::vector<bool> is_reached_ = std::vector<bool>(code_.size());
  std::optional<Bases> at_indirect_jumps_;
  std::vector<std::pair<BaseLine, FramePoint>> unconfirmed_lines_;
};

}  // namespace

bool EndsPath(Action action) {
  return action.is(Operation::kJump) || action.is(Operation::kReturn) ||
         (action.is(Operation::kTrap) && action.row().name() != "int3");
}

Bases Bases::AtEntry() {
  Bases bases;
  bases.points[kRsp] = FramePoint();
  return bases;
}

void Bases::Step(const Spec& spec, const Instruction& instruction, const Convention& of_callee) {
  const Action action = instruction.action;
  const Value& a = instruction.a;
  const Value& b = instruction.b;
  if (action.is(DirectiveKind::kPoints) && IsWholeGeneral(a))
    points[a.reg] = Moved(PointOf(spec, b), 0);
  if (action.is(DirectiveKind::kBytes)) StepOverBytes(*this, *a.text);
  if (!action.is_machine()) return;
  const Bases before = *this;
  points[kRsp] = Moved(points[kRsp], -BytesPushed(instruction));
  if (action.is(Operation::kLeave)) points[kRsp] = Moved(std::exchange(points[kRbp], {}), 8);
  for (const Register id : UnnamedTargets(instruction)) points[id].reset();
  for (int id = 0; action.is(Operation::kCall) && id < kGeneralRegisters; ++id) {
    if (id != kRsp && !of_callee.keeps(GeneralRegister(id))) points[id].reset();
  }
  const bool swaps = action.is(Operation::kExchange);
  if ((swaps || action.is(Operation::kExchangeAdd)) && b.is_register() && IsGeneral(b.reg))
    points[b.reg] = swaps && IsWholeGeneral(a) ? before.points[a.reg] : std::nullopt;
  if (action.row().writes_first() && a.is_register() && IsGeneral(a.reg))
    points[a.reg] = a.width == 8 ? ResultOf(spec, before, instruction) : std::nullopt;
}

bool Bases::Meet(const Bases& other) {
  const auto before = points;
  for (size_t id = 0; id < points.size(); ++id) {
    if (points[id] != other.points[id]) points[id].reset();
  }
  return points != before;
}

Register Bases::Choose(const Spec& spec, const Frame& frame, uint32_t anchor) const {
  for (const BaseLine& line : spec.base_lines) {
    if (spec.AnchorBelow(line.slots_above) == anchor &&
        points[line.reg] == FramePoint{anchor, OffsetOf(spec, frame, line)})
      return line.reg;
  }
  for (const Register id : kBasesByRank) {
    const Point& point = points[id];
    if (point && point->anchor == anchor) return id;
  }
  return kNoRegister;
}

void ChooseBases(Instance& instance) { Follower(instance).Follow(); }

}  // namespace trampc
