#include "backend_x86/unwind.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <stdexcept>

#include "backend_x86/program.h"
#include "compiler/instantiate/evaluator.h"
#include "compiler/isa/conventions.h"
#include "compiler/machine/machine.h"

namespace trampc {
namespace {

using Rule = UnwindChange::Rule;

// The registers that can lead to the CFA, best first. A call would spoil any other.
constexpr std::array kBases = {kRbp, kRsp, kRbx, kR12, kR13, kR14, kR15};
constexpr size_t kKept = kCalleeSavedRegisters.size();
constexpr size_t kMostCopies = 64;  // Of one register.

// The rule of the CFA, of the return address, and of each callee-saved register.
using Row = std::array<UnwindChange, 2 + kKept>;

Row FirstRow() {
  Row row = {UnwindChange{0, Rule::kCfa, kRsp, 8}, UnwindChange{0, Rule::kInPlace, kRip}};
  for (size_t i = 0; i < kKept; ++i) row[2 + i] = {0, Rule::kInPlace, kCalleeSavedRegisters[i]};
  return row;
}

// What is true at one instruction, on every path.
struct Facts {
  void Meet(const Facts& other) {
    has_popped_return |= other.has_popped_return;
    for (size_t i = 0; i < depths.size(); ++i) {
      if (depths[i] != other.depths[i]) depths[i].reset();
    }
    for (size_t i = 0; i < kKept; ++i) {
      is_in_place[i] &= other.is_in_place[i];
      copies[i] &= other.copies[i];
    }
  }

  std::array<std::optional<int64_t>, kBases.size()> depths;  // In bytes below the CFA.
  bool has_popped_return = false;
  std::array<bool, kKept> is_in_place = {};
  std::array<uint64_t, kKept> copies = {};  // A bit for each of Unwinder::copies_ that is intact.
};

// The entry rsp is 8 below the CFA.
int64_t DepthOf(int64_t stack_offset) { return 8 - stack_offset; }

// It asks nothing of the code, and so has no use for findings or for their places.
class Unwinder : public machine::Observer, public machine::Annotations {
 public:
  Unwinder() { visits_instructions = true; }

  void Follow(const machine::Program& program) {
    const machine::Contract contract{.has_body = false, .entry_alignment = 8};
    Faults ignored;
    keeps_return_address &= machine_.Run(program, contract, *this, *this, ignored).pairs_calls;
  }

  // Nothing if no register leads to the CFA.
  std::optional<Row> RulesFor(const Facts& facts) const {
    const auto* depth = std::ranges::find_if(facts.depths, [](auto it) { return it.has_value(); });
    if (depth == facts.depths.end()) return std::nullopt;
    Row row = FirstRow();
    row[0] = {0, Rule::kCfa, kBases[depth - facts.depths.begin()], **depth};
    if (facts.has_popped_return) row[1].rule = Rule::kLost;
    for (size_t i = 0; i < kKept; ++i) {
      UnwindChange& rule = row[2 + i];
      if (!facts.is_in_place[i]) rule.rule = Rule::kLost;
      // The first copy is the one that is made to last.
      if (facts.copies[i] == 0) continue;
      rule.rule = Rule::kSaved;
      rule.distance = DepthOf(copies_[i][std::countr_zero(facts.copies[i])]);
    }
    return row;
  }

  // Is that byte in an instruction that some path has reached?
  bool has_run(const machine::Program& program, uint32_t offset) const {
    const auto after = facts_at.upper_bound(offset);
    if (after == facts_at.begin()) return false;
    const uint32_t start = std::prev(after)->first;
    return offset - start < isa::Decode(program.bytes.subspan(start)).length;
  }

  std::map<uint32_t, Facts> facts_at;  // By offset.
  bool keeps_return_address = true;

 private:
  void Visit(uint32_t offset, const machine::State& state) override {
    const machine::Shape& shape = state.shape;
    Facts facts;
    facts.has_popped_return =
        shape.rsp > 0 && std::ranges::any_of(state.generals, [](const machine::Word& word) {
          return word.is(machine::Tag::kReturnAddress);
        });
    for (size_t i = 0; i < kBases.size(); ++i) {
      const std::optional<int64_t> at = state.General(kBases[i]).stack_offset();
      if (!at || (shape.adrift_below && *at < *shape.adrift_below)) continue;
      // Code that drops its return address goes on in the frame of the next one.
      if (kBases[i] == kRsp || *at <= 8)
        facts.depths[i] = DepthOf(kBases[i] == kRsp ? std::min<int64_t>(*at, 0) : *at);
    }
    for (size_t i = 0; i < kKept; ++i) {
      const machine::Word value = machine::EntryWord(kCalleeSavedRegisters[i]);
      facts.is_in_place[i] = state.General(kCalleeSavedRegisters[i]) == value;
      for (size_t copy = 0; copy < copies_[i].size(); ++copy)
        facts.copies[i] |= uint64_t{state.stack.WordAt(copies_[i][copy]) == value} << copy;
    }
    const size_t known_before = facts_at.size();
    const auto known = facts_at.try_emplace(facts_at.end(), offset, facts);
    if (facts_at.size() == known_before) known->second.Meet(facts);
  }

  void NoteStore(int64_t offset, const machine::State& state) override {
    if (offset % 8 != 0 || offset > 0 || state.shape.adrift_below) return;
    for (size_t i = 0; i < kKept; ++i) {
      std::vector<int64_t>& copies = copies_[i];
      if (state.stack.WordAt(offset) == machine::EntryWord(kCalleeSavedRegisters[i]) &&
          copies.size() < kMostCopies && std::ranges::count(copies, offset) == 0)
        copies.push_back(offset);
    }
  }

  void Leave(const machine::State& state) override {
    keeps_return_address &= state.shape.rsp == 0 && state.shape.calls.empty() &&
                            state.stack.WordAt(0).is(machine::Tag::kReturnAddress);
  }

  // A branch on what a routine may have written can go either way.
  machine::Routine UnknownRoutine() const override { return {.may_write_numbers = true}; }
  std::optional<machine::Routine> RoutineAt(machine::Address /*target*/,
                                            const machine::Part& /*part*/) override {
    return UnknownRoutine();
  }
  Span SpanOf(machine::LineId /*line*/) const override { return {}; }

  machine::Machine machine_;
  std::array<std::vector<int64_t>, kKept> copies_;  // Where each register has ever been stored.
};

// A preamble is entered at its first byte. What it runs on into has its own rules.
void FollowFromEachEntry(Unwinder& unwinder, machine::Program program) {
  const uint32_t entry = std::exchange(program.entry, 0);
  program.pauses = {};
  if (entry != 0) {
    unwinder.Follow(program);
    unwinder.facts_at.erase(unwinder.facts_at.lower_bound(entry), unwinder.facts_at.end());
  }
  program.entry = entry;
  unwinder.Follow(program);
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
  constexpr uint8_t kReturnColumn = 16;
  return reg == kRip ? kReturnColumn : reg < kR8 ? kLegacy[reg] : uint8_t{reg};
}

}  // namespace

Unwind DeriveUnwind(const Instance& instance, const Code& code) {
  ProgramBuilder builder;
  const machine::Program program = builder.Build(instance, code);
  Unwinder unwinder;
  try {
    FollowFromEachEntry(unwinder, program);
  } catch (const std::length_error& limit) {
    throw InputError({"limit",
                      {instance.spec->files[0].path, 1, 1},
                      fmt::format("unwind rules cannot be made for {}", limit.what())});
  }

  Unwind unwind{.keeps_return_address = unwinder.keeps_return_address};
  std::map<uint32_t, Row> rows;
  for (const auto& [offset, facts] : unwinder.facts_at) {
    const std::optional<Row> row = unwinder.RulesFor(facts);
    if (!row) {
      const auto after =
          std::ranges::upper_bound(program.parts, offset, {}, &machine::Part::offset);
      throw SpecFault(*instance.spec, Check::kStackPointer,
                      (*instance.spec)[StatementOf(after[-1].line)],
                      "no unwinder can find the caller here: neither rsp nor a callee-saved "
                      "register is at a known distance from the return address");
    }
    rows.emplace_hint(rows.end(), offset, *row);
  }
  // A jump that was not followed may reach the rest. No rule is better than a wrong one.
  Row unknown = FirstRow();
  unknown[1].rule = Rule::kLost;
  for (size_t i = 0; i < program.parts.size(); ++i) {
    const Action action = instance.code[program.parts[i].id].action;
    const bool is_filler = action.is_padding() || action.is(isa::Operation::kTrap);
    const uint32_t offset = program.parts[i].offset;
    if (!is_filler && offset >= program.entry && !unwinder.has_run(program, offset))
      rows.emplace(offset, unknown);
  }

  Row current = FirstRow();
  for (const auto& [offset, row] : rows) {
    for (size_t r = 0; r < row.size(); ++r) {
      const UnwindChange& rule = row[r];
      if (rule.rule != current[r].rule || rule.reg != current[r].reg ||
          rule.distance != current[r].distance)
        unwind.changes.push_back({offset, rule.rule, rule.reg, rule.distance});
    }
    current = row;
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
