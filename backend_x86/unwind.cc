#include "backend_x86/unwind.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>

#include "backend_x86/program.h"
#include "compiler/isa/conventions.h"
#include "compiler/machine/machine.h"
#include "compiler/source/limits.h"

namespace trampc {
namespace {

using Rule = UnwindChange::Rule;

// The registers that can lead to the CFA, best first. A call spoils all but the first few.
constexpr std::array kBases = {kRbp, kRsp, kRbx, kR12, kR13, kR14, kR15, kRax,
                               kRcx, kRdx, kRsi, kRdi, kR8,  kR9,  kR10, kR11};
constexpr size_t kLastingBases = 7;
constexpr size_t kKept = kCalleeSavedRegisters.size();
constexpr size_t kMostCopies = 64;      // Of one register.
constexpr size_t kMostPointers = 1024;  // Into the stack, that are kept in it.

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
      if (copy_near_rsp[i] != other.copy_near_rsp[i]) copy_near_rsp[i].reset();
    }
    std::erase_if(pointers, [&](auto it) { return std::ranges::count(other.pointers, it) == 0; });
  }

  std::array<std::optional<int64_t>, kBases.size()> depths;  // In bytes below the CFA.
  bool has_popped_return = false;
  std::array<bool, kKept> is_in_place = {};
  std::array<uint64_t, kKept> copies = {};  // A bit for each of Unwinder::copies_ that is intact.
  // These serve where rsp has been rounded, and so is at no one distance from the CFA.
  std::array<std::optional<int64_t>, kKept> copy_near_rsp;
  std::vector<std::pair<int64_t, int64_t>> pointers;  // How far above rsp each lies, and its depth.
};

// It asks nothing of the code, and so has no use for findings or for their places.
class Unwinder : public machine::Observer, public machine::Annotations {
 public:
  explicit Unwinder(const Instance& instance) : instance_(instance) {
    visits_instructions = true;
    const Spec& spec = *instance.spec;
    for (uint32_t i = 0; i <= spec.callees.size(); ++i)
      conventions_.push_back(
          ConventionOfCall(spec, i < spec.callees.size() ? CalleeId(i) : CalleeId()));
  }

  void Follow(const machine::Program& program) {
    machine::Contract contract{.has_return_address = instance_.has_return_address,
                               .pushed_words = instance_.pushed_words,
                               .has_body = false,
                               .entry_alignment = 8};
    for (const Convention& convention : conventions_)
      contract.callees.push_back({.convention = &convention});
    Faults ignored;
    keeps_return_address &= machine_.Run(program, contract, *this, *this, ignored).pairs_calls;
  }

  // Nothing if there is no way to the CFA. `call` is null for any other instruction.
  std::optional<Row> RulesFor(const Facts& facts, const machine::Part* call) const {
    const std::optional<UnwindChange> cfa =
        FindCfa(facts, call != nullptr ? &conventions_[CalleeOf(*call)] : nullptr);
    if (!cfa) return std::nullopt;
    Row row = FirstRow();
    row[0] = *cfa;
    if (facts.has_popped_return || !instance_.has_return_address) row[1].rule = Rule::kLost;
    for (size_t i = 0; i < kKept; ++i) {
      UnwindChange& rule = row[2 + i];
      if (!facts.is_in_place[i])
        rule.rule = facts.copy_near_rsp[i] ? Rule::kSavedNearRsp : Rule::kLost;
      if (rule.rule == Rule::kSavedNearRsp && facts.copies[i] == 0)
        rule.from_rsp = *facts.copy_near_rsp[i];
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
  bool has_copied_return_address = false;  // Into the frame, at some call.

 private:
  // At a call, a rule must hold until the callee returns.
  static std::optional<UnwindChange> FindCfa(const Facts& facts, const Convention* of_callee) {
    size_t rank = 0;
    const auto serves = [&](Register id) {
      return of_callee == nullptr || id == kRsp || of_callee->keeps(id);
    };
    while (rank < kBases.size() && !(facts.depths[rank] && serves(kBases[rank]))) ++rank;
    if (rank >= kLastingBases && !facts.pointers.empty())
      return {{0, Rule::kCfaInMemory, kRsp, facts.pointers[0].second, facts.pointers[0].first}};
    if (rank == kBases.size()) return std::nullopt;
    return {{0, Rule::kCfa, kBases[rank], *facts.depths[rank]}};
  }

  // Indexes `conventions_`.
  size_t CalleeOf(const machine::Part& call) const {
    const CalleeId callee = instance_.SourceOf(instance_.code[call.id]).callee;
    return callee ? callee.index : conventions_.size() - 1;
  }

  // The CFA is just above the return address, or else where that would be.
  int64_t DepthOf(int64_t stack_offset) const {
    return return_at_ + 8 * instance_.has_return_address - stack_offset;
  }

  // Of an address that is known from the entry rsp, and is not above the CFA.
  std::optional<int64_t> DepthIn(const machine::Word& word, const machine::Shape& shape) const {
    const std::optional<int64_t> at = word.stack_offset();
    if (!at || (shape.adrift_below && *at < *shape.adrift_below) || DepthOf(*at) < 0)
      return std::nullopt;
    return DepthOf(*at);
  }

  void Visit(uint32_t offset, const machine::State& state) override {
    const machine::Shape& shape = state.shape;
    Facts facts;
    const auto is_return = [](const machine::Word& word) {
      return word.is(machine::Tag::kReturnAddress);
    };
    facts.has_popped_return =
        shape.rsp > return_at_
            ? std::ranges::any_of(state.generals, is_return)
            : state.released > return_at_ && !is_return(state.stack.WordAt(return_at_));
    for (size_t i = 0; i < kBases.size(); ++i) {
      // Code that drops its return address goes on in the frame of the next one.
      facts.depths[i] =
          DepthIn(kBases[i] == kRsp ? machine::Word::Stack(std::min(shape.rsp, return_at_))
                                    : state.General(kBases[i]),
                  shape);
    }
    for (const int64_t at : pointers_) {
      const bool is_near_rsp = at >= shape.rsp && (!shape.adrift_below || at < *shape.adrift_below);
      const std::optional<int64_t> depth = DepthIn(state.stack.WordAt(at), shape);
      if (is_near_rsp && depth) facts.pointers.emplace_back(at - shape.rsp, *depth);
    }
    for (size_t i = 0; i < kKept; ++i) {
      const machine::Word value = machine::EntryWord(kCalleeSavedRegisters[i]);
      facts.is_in_place[i] = state.General(kCalleeSavedRegisters[i]) == value;
      for (size_t copy = 0; copy < copies_[i].size(); ++copy)
        facts.copies[i] |= uint64_t{state.stack.WordAt(copies_[i][copy]) == value} << copy;
      if (facts.copies[i] == 0 || shape.adrift_below) continue;
      const int64_t first = copies_[i][std::countr_zero(facts.copies[i])];
      if (first >= shape.rsp) facts.copy_near_rsp[i] = first - shape.rsp;
    }
    const size_t known_before = facts_at.size();
    const auto known = facts_at.try_emplace(facts_at.end(), offset, facts);
    if (facts_at.size() == known_before) known->second.Meet(facts);
  }

  void NoteStore(int64_t offset, const machine::State& state) override {
    if (offset % 8 != 0 || offset > return_at_) return;
    if (state.stack.WordAt(offset).stack_offset() && pointers_.size() < kMostPointers)
      pointers_.insert(offset);
    if (state.shape.adrift_below) return;
    for (size_t i = 0; i < kKept; ++i) {
      std::vector<int64_t>& copies = copies_[i];
      if (state.stack.WordAt(offset) == machine::EntryWord(kCalleeSavedRegisters[i]) &&
          copies.size() < kMostCopies && std::ranges::count(copies, offset) == 0)
        copies.push_back(offset);
    }
  }

  // Where the machine has lost a register, the spec's word for it is taken. After a switch of
  // stacks, the rules are then those of the fiber that goes on.
  void Pause(uint32_t id, machine::State& state) override {
    const Instruction& claim = instance_.code[id];
    if (!claim.action.is(DirectiveKind::kPoints) ||
        instance_.spec->slots[claim.b.slot].anchor != kNoIndex)
      return;
    if (claim.a.reg != kRsp) {
      if (!state.General(claim.a.reg).stack_offset())
        state.SetGeneral(claim.a.reg, machine::Word::Stack(claim.b.number));
    } else if (std::exchange(state.shape.adrift_below, std::nullopt)) {
      state.shape.rsp = claim.b.number;
      keeps_return_address = false;
    }
  }

  void BeginCall(machine::State& state, const machine::Routine& routine,
                 const machine::Part& /*part*/) override {
    int copies = 0;
    state.stack.ForEachWord(
        [&](const machine::Word& word) { copies += word.has(machine::Tag::kReturnAddress); });
    has_copied_return_address |= copies > 1;
    is_aborting_ = !routine.claims.empty();
  }

  void Leave(const machine::State& state) override {
    if (std::exchange(is_aborting_, false)) return;
    keeps_return_address &= state.shape.rsp == return_at_ && state.shape.calls.empty() &&
                            state.stack.WordAt(return_at_).is(machine::Tag::kReturnAddress);
  }

  // A branch on what a routine may have written can go either way.
  machine::Routine RoutineOf(size_t callee) const {
    static const std::array kAborts = {machine::Claim{machine::Claim::Kind::kAborts}};
    const std::vector<Callee>& callees = instance_.spec->callees;
    const bool aborts = callee < callees.size() && callees[callee].aborts;
    // The machine has room for only so many.
    const bool has_id = callee < limits::kCallees;
    return {.callee = has_id ? static_cast<machine::CalleeId>(callee) : machine::CalleeId::kNone,
            .claims = std::span(kAborts).first(aborts),
            .may_write_numbers = true};
  }
  machine::Routine UnknownRoutine() const override { return RoutineOf(conventions_.size() - 1); }
  std::optional<machine::Routine> RoutineAt(machine::Address /*target*/,
                                            const machine::Part& part) override {
    return RoutineOf(CalleeOf(part));
  }
  Span SpanOf(machine::LineId /*line*/) const override { return {}; }

  const Instance& instance_;
  const int64_t return_at_ = 8 * instance_.pushed_words;
  std::vector<Convention> conventions_;  // Of each callee, and then of any other.
  bool is_aborting_ = false;
  machine::Machine machine_;
  std::set<int64_t> pointers_;  // Where an address in the stack has ever been stored.
  std::array<std::vector<int64_t>, kKept> copies_;  // Where each register has ever been stored.
};

// A preamble is entered at its first byte. What it runs on into has its own rules.
void FollowFromEachEntry(Unwinder& unwinder, machine::Program program) {
  const uint32_t entry = std::exchange(program.entry, 0);
  if (entry != 0) {
    unwinder.Follow(program);
    unwinder.facts_at.erase(unwinder.facts_at.lower_bound(entry), unwinder.facts_at.end());
  }
  program.entry = entry;
  unwinder.Follow(program);
}

bool IsCall(std::span<const uint8_t> bytes) {
  const isa::Row* row =
      isa::Decode(bytes.first(std::min(bytes.size(), isa::kLongestInstruction))).row;
  return row != nullptr && row->operation == isa::Operation::kCall;
}

// Does a contract let a return address be changed, where the machine does not see it?
bool MayRedirect(const Spec& spec, bool has_copied_return_address) {
  return std::ranges::any_of(spec.code, [&](const Statement& it) {
    if (!it.action.is(ClaimKind::kEdits))
      return it.action.is(ClaimKind::kWrites) && it.moment == Moment::kEntry;
    const Expr& place = spec.exprs[it.a];
    return has_copied_return_address || spec.hangs_on_entry || place.op != Op::kSlot ||
           spec.slots[place.number].area == Slot::Area::kCaller;
  });
}

}  // namespace

Unwind DeriveUnwind(const Instance& instance, const Code& code) {
  ProgramBuilder builder;
  const machine::Program program = builder.Build(instance, code);
  Unwinder unwinder(instance);
  try {
    FollowFromEachEntry(unwinder, program);
  } catch (const std::length_error& limit) {
    throw InputError({"limit",
                      {instance.spec->files[0].path, 1, 1},
                      fmt::format("unwind rules cannot be made for {}", limit.what())});
  }

  Unwind unwind{.keeps_return_address =
                    unwinder.keeps_return_address &&
                    !MayRedirect(*instance.spec, unwinder.has_copied_return_address)};
  // No rule is better than a wrong one.
  Row unknown = FirstRow();
  unknown[1].rule = Rule::kLost;
  std::map<uint32_t, Row> rows;
  for (const auto& [offset, facts] : unwinder.facts_at) {
    const auto after = std::ranges::upper_bound(program.parts, offset, {}, &machine::Part::offset);
    const machine::Part* const call = IsCall(program.bytes.subspan(offset)) ? &after[-1] : nullptr;
    rows.emplace_hint(rows.end(), offset, unwinder.RulesFor(facts, call).value_or(unknown));
  }
  // A jump that was not followed may reach the rest.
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
      if (row[r] != current[r]) unwind.changes.emplace_back(row[r]).offset = offset;
    }
    current = row;
  }
  return unwind;
}

}  // namespace trampc
