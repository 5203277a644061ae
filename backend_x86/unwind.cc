#include "backend_x86/unwind.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "compiler/instantiate/evaluator.h"
#include "compiler/isa/conventions.h"

namespace trampc {
namespace {

using Rule = UnwindChange::Rule;
using Depth = std::optional<int64_t>;  // Bytes below the CFA, if known.

Depth Deeper(Depth depth, int64_t bytes) { return depth ? Depth(*depth + bytes) : std::nullopt; }

// Where the caller's value of a callee-saved register is.
struct Kept {
  bool in_place = true;
  Depth copy;
};

class State {
 public:
  void Step(const Instruction& instruction) {
    const Value& a = instruction.a;
    const Value& b = instruction.b;
    if (!instruction.action.is_machine()) return;
    const isa::Row& row = instruction.action.row();
    using enum isa::Operation;
    switch (row.operation) {
      case kPush: return Store(rsp_ = Deeper(rsp_, 8), a);
      case kLeave: rsp_ = rbp_; return Pop(Value::Of(SizedRegister{kRbp, 8}));
      case kPop: return Pop(a);
      case kAddress: return Write(a, DepthOf(b));
      case kMove:
        if (a.is_memory()) return Store(DepthOf(a), b);
        if (b.is_memory()) return Load(a, DepthOf(b));
        return Write(a, b.kind == Kind::kSlotAddress ? DepthOf(b) : Pointer(b));
      case kAdd:
      case kSubtract:
        if (!row.writes_first()) return;
        if (!b.is_constant()) return Write(a, {});
        return Write(
            a, Deeper(Pointer(a),
                      instruction.action.is(isa::Operation::kSubtract) ? b.number : -b.number));

      default:
        if (row.writes_first()) Write(a, {});
    }
  }

  // Keeps what is true on both paths.
  void Meet(const State& other) {
    const auto meet = [](Depth& mine, Depth theirs) {
      if (mine != theirs) mine.reset();
    };
    meet(rsp_, other.rsp_);
    meet(rbp_, other.rbp_);
    for (size_t i = 0; i < kept_.size(); ++i) {
      kept_[i].in_place &= other.kept_[i].in_place;
      meet(kept_[i].copy, other.kept_[i].copy);
    }
  }

  bool IsAtReturnAddress() const { return rsp_ == 8; }

  using Row = std::array<UnwindChange, 1 + kCalleeSavedRegisters.size()>;

  std::optional<Row> Rules() const {
    if (!rbp_ && !rsp_) return std::nullopt;
    // Code that drops its return address goes on in the frame of the next one.
    Row row = {rbp_ ? UnwindChange{0, Rule::kCfa, kRbp, *rbp_}
                    : UnwindChange{0, Rule::kCfa, kRsp, std::max<int64_t>(*rsp_, 8)}};
    for (size_t i = 0; i < kept_.size(); ++i) {
      const Kept& kept = kept_[i];
      row[i + 1] = {0,
                    kept.copy       ? Rule::kSaved
                    : kept.in_place ? Rule::kInPlace
                                    : Rule::kLost,
                    kCalleeSavedRegisters[i], kept.copy.value_or(0)};
    }
    return row;
  }

 private:
  Depth Pointer(const Value& value) const {
    if (value.kind != Kind::kRegister || value.width != 8) return std::nullopt;
    return value.reg == kRsp ? rsp_ : value.reg == kRbp ? rbp_ : std::nullopt;
  }

  Depth DepthOf(const Value& place) const {
    if (place.kind != Kind::kMemory) return Deeper(rbp_, -place.number);
    if (place.segment() != Segment::kNone || place.symbol != 0) return std::nullopt;
    return Deeper(Pointer(Value::Of(SizedRegister{place.reg, 8})), -place.number);
  }

  Kept* KeptOf(const Value& value) {
    const auto* found = std::ranges::find(kCalleeSavedRegisters, value.reg);
    if (value.kind != Kind::kRegister || found == kCalleeSavedRegisters.end()) return nullptr;
    return &kept_[found - kCalleeSavedRegisters.begin()];
  }

  void Write(const Value& target, Depth pointer) {
    if (target.kind != Kind::kRegister) return;
    if (target.width != 8) pointer.reset();
    if (target.reg == kRsp) rsp_ = pointer;
    if (target.reg == kRbp) rbp_ = pointer;
    if (Kept* kept = KeptOf(target)) kept->in_place = false;
  }

  void Store(Depth depth, const Value& source) {
    if (!depth) return;
    for (Kept& kept : kept_) {
      if (kept.copy == depth) kept.copy.reset();
    }
    Kept* kept = KeptOf(source);
    if (kept != nullptr && kept->in_place && source.width == 8 && *depth > 0 && *depth % 8 == 0)
      kept->copy = depth;
  }

  void Load(const Value& target, Depth depth) {
    Write(target, {});
    Kept* kept = KeptOf(target);
    if (kept != nullptr && depth && kept->copy == depth && target.width == 8) *kept = {};
  }

  void Pop(const Value& target) { Load(target, std::exchange(rsp_, Deeper(rsp_, -8))); }

  Depth rsp_ = 8;
  Depth rbp_;
  std::array<Kept, kCalleeSavedRegisters.size()> kept_;
};

void Join(std::optional<State>& state, const std::optional<State>& other) {
  if (state && other) state->Meet(*other);
  if (!state) state = other;
}

void AppendUleb(std::vector<uint8_t>& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(number | 0x80);
  out.push_back(number);
}

void AppendAdvance(std::vector<uint8_t>& out, uint32_t distance) {
  if (distance == 0) return;
  if (distance < 0x40) return out.push_back(DW_CFA_advance_loc | distance);
  const int width = distance <= UINT8_MAX ? 1 : distance <= UINT16_MAX ? 2 : 4;
  out.push_back(width == 1   ? DW_CFA_advance_loc1
                : width == 2 ? DW_CFA_advance_loc2
                             : DW_CFA_advance_loc4);
  for (int i = 0; i < width; ++i) out.push_back(distance >> (8 * i));
}

uint8_t DwarfNumber(Register reg) {
  static constexpr std::array<uint8_t, 8> kLegacy = {0, 2, 1, 3, 7, 6, 4, 5};
  return reg < kR8 ? kLegacy[reg] : uint8_t{reg};
}

}  // namespace

Unwind DeriveUnwind(const Instance& instance, const Code& code) {
  Unwind unwind;
  std::vector<std::optional<State>> at_label(instance.labels);
  std::optional<State> state = State();  // Empty in code that nothing reaches.
  State::Row current = State().Rules().value_or(State::Row());
  bool has_entry = false;
  for (size_t i = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    if (instruction.action.is(DirectiveKind::kLabel)) Join(state, at_label[instruction.a.number]);
    if (instruction.action.is(DirectiveKind::kEntry) && !std::exchange(has_entry, true))
      state = State();
    if (!state || code.BytesOf(i).empty()) continue;

    const std::optional<State::Row> row = state->Rules();
    if (!row) {
      throw SpecFault(*instance.spec, Check::kStackPointer, instance.SourceOf(instruction),
                      "no unwinder can find the caller here: neither rsp nor rbp is at a known "
                      "distance from the return address");
    }
    for (size_t r = 0; r < row->size(); ++r) {
      const UnwindChange& rule = (*row)[r];
      if (rule.rule != current[r].rule || rule.reg != current[r].reg ||
          rule.distance != current[r].distance) {
        unwind.changes.push_back({code.offsets[i], rule.rule, rule.reg, rule.distance});
      }
    }
    current = *row;

    state->Step(instruction);
    if (instruction.a.kind == Kind::kLabel) Join(at_label[instruction.a.number], state);
    if (!instruction.action.is(isa::Operation::kJump) &&
        !instruction.action.is(isa::Operation::kReturn))
      continue;
    unwind.keeps_return_address &= instruction.a.kind == Kind::kLabel || state->IsAtReturnAddress();
    state.reset();
  }
  return unwind;
}

std::vector<uint8_t> CallFrameInstructions(std::span<const UnwindChange> changes) {
  std::vector<uint8_t> out;
  uint32_t offset = 0;
  for (const UnwindChange& change : changes) {
    AppendAdvance(out, change.offset - offset);
    offset = change.offset;
    const uint8_t reg = DwarfNumber(change.reg);
    switch (change.rule) {
      case Rule::kCfa:
        out.insert(out.end(), {DW_CFA_def_cfa, reg});
        AppendUleb(out, change.distance);
        break;
      case Rule::kSaved:
        out.push_back(DW_CFA_offset | reg);
        AppendUleb(out, change.distance / 8);
        break;
      case Rule::kInPlace: out.push_back(DW_CFA_restore | reg); break;
      case Rule::kLost: out.insert(out.end(), {DW_CFA_undefined, reg}); break;
    }
  }
  return out;
}

}  // namespace trampc
