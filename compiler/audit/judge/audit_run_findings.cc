// Sorts the faults of a run into those that are waived, certain, in doubt, and none at all.
#include <fmt/format.h>

#include <bit>
#include <stdexcept>
#include <utility>

#include "compiler/audit/judge/audit_run.h"
#include "compiler/audit/judge/unwind_check.h"
#include "compiler/check/waivers.h"

namespace trampc::audit {
namespace {

constexpr size_t kMostFindings = 32;
constexpr const char* kTrustedCallee =
    "where a callee in the file cannot be followed, its pointers miss the stack and its loops end";
constexpr const char* kThreadLocal = "what the code reaches through fs or gs is not in the stack";

// Such a read is a fault only by what comes of it: code may push and pop what it likes.
bool IsReadOfNothing(Check check) { return check == Check::kUnwritten || check == Check::kSpoiled; }

}  // namespace

Audit AuditRun::Run(machine::Machine& machine) && {
  const machine::OwnClaims& own = inputs_.of_spec.ClaimsOfProgram();
  bool has_all = frame_.MoveOwnClaims(own.on_entry, own_claims_.on_entry);
  has_all &= frame_.MoveOwnClaims(own.on_body, own_claims_.on_body);
  has_all &= frame_.MoveOwnClaims(own.on_exit, own_claims_.on_exit);
  if (!has_all) audit_.findings.push_back(NotFollowed(kUnplacedSlot));
  if (!has_all) Guess(kUnplacedSlot);

  bool followed_all = false;
  std::optional<Finding> past_limit;
  try {
    followed_all =
        machine.Run(subject_.program(), frame_.contract(), *this, *this, faults_).followed_all;
  } catch (const std::length_error& limit) {
    past_limit = NotFollowed(fmt::format("the audit does not handle {}", limit.what()));
  }
  if (audit_.findings.size() == idle_reads_) audit_.findings.clear();
  if (past_limit) audit_.findings.push_back(std::move(*past_limit));
  if (!is_astray_) AddDoubtsOfMachine();
  if (audit_.findings.empty() && followed_all && !has_left_ && subject_.has_callees()) {
    audit_.findings.push_back(writer_.Describe(
        CheckName(Check::kPairing),
        {.message = "no path returns from the callees", .is_only_possible = true}));
  }
  if (audit_.findings.empty() && (!followed_all || faults_.found.size() >= kMostFaults))
    audit_.findings.push_back(NotFollowed("some path was not followed to its end"));
  return std::move(audit_);
}

void AuditRun::AddDoubtsOfMachine() {
  for (const LineBound& bound : faults_.bounds) {
    if (bound.span.file == kAuditedFile && trusted_.contains(bound.span.line)) {
      audit_.assumptions.insert(subject_.is_own_instruction(bound.span.line) ? kThreadLocal
                                                                             : kTrustedCallee);
      continue;
    }
    if (audit_.findings.size() >= 2 * kMostFindings) return;
    Finding finding = writer_.Describe(
        kNotFollowed, {.message = bound.reason, .is_only_possible = true}, bound.span);
    if (bound.span.file == kAuditedFile) writer_.PointAt(bound.span.line, finding);
    audit_.findings.push_back(std::move(finding));
  }
}

bool AuditRun::Waives(Check check) {
  return IsReadOfNothing(check) ||
         CoveringWaivers(inputs_.spec, check, inputs_.waivers_in_force) != 0;
}

void AuditRun::CheckUnwind() {
  const std::optional<UnwindRow> row = inputs_.unwind->RowAt(subject_.AddressOf(instruction_));
  if (!row || row->return_address.empty()) {
    audit_.assumptions.insert(
        "nothing unwinds from the instructions that .eh_frame does not cover");
    return;
  }
  const isa::Row* const own = subject_.RowOf(instruction_);
  const bool is_call = own != nullptr && own->operation == isa::Operation::kCall;
  for (const UnwindFault& fault :
       CheckUnwindRow(*row, inputs_.contract, *state_, is_call, describe)) {
    // After an edit, a word's old value and its new one are both the caller's.
    if (has_edits_ && fault.reg != kRsp) continue;
    // A wrong rule stays wrong for many instructions.
    if (misunwound_.insert(fault.reg).second)
      Add(writer_.Describe(kUnwindCheck,
                           {.message = fault.message, .is_only_possible = !fault.is_certain}));
  }
}

void AuditRun::NoteUnknownInstruction(const isa::Footprint& footprint) {
  Guess("an instruction that the audit has no rule for");
  // Even in a callee, it is too much to trust that the depth of the x87 stack comes right.
  if (footprint.changes_x87 && trusted_.contains(instruction_)) {
    Add(writer_.Describe(
        CheckName(Check::kCallee),
        {.message = "the x87 stack was not followed through this", .is_only_possible = true}));
  }
}

// In a callee of the file: a trap, which ends the program, or a store that may go anywhere.
bool AuditRun::IsTakenOnTrust(const Fault& fault) {
  if (!trusted_.contains(instruction_) || subject_.is_own_instruction(instruction_)) return false;
  const isa::Row* const row = subject_.RowOf(instruction_);
  if (row != nullptr && row->operation == isa::Operation::kTrap) return true;
  if (fault.check != Check::kBounds || !fault.explanation.is_only_possible) return false;
  audit_.assumptions.insert(kTrustedCallee);
  return true;
}

const Waiver* AuditRun::WaiverOf(const Fault& fault) const {
  const uint64_t covering = CoveringWaivers(inputs_.spec, fault.check, inputs_.waivers_in_force);
  if (covering == 0 || (inputs_.script != nullptr && !inputs_.script->HasLike(fault)))
    return nullptr;
  // No layout of whole words takes rsp off a multiple of 8.
  if (fault.check == Check::kStackAlignment && state_->shape.rsp % 8 != 0) return nullptr;
  return &inputs_.spec.waivers[std::countr_zero(covering)];
}

void AuditRun::NoteFault(const machine::State& state) {
  const Fault& fault = faults_.found.back();
  state_ = &state;
  const bool is_of_claim = fault.span.file != kAuditedFile;
  // A place that holds nothing does not hold the right value either.
  if ((unwritten_claim_ == fault.span && !IsReadOfNothing(fault.check)) || IsTakenOnTrust(fault))
    return;
  const bool is_own_read = IsReadOfNothing(fault.check) && !is_of_claim;
  const bool is_idle = is_own_read && !fault.explanation.is_of_some_paths;
  const Waiver* const waiver = is_idle ? nullptr : WaiverOf(fault);
  if (waiver != nullptr && inputs_.honours_waivers) {
    audit_.waived.insert(waiver->name);
    return;
  }
  if (is_of_claim && IsReadOfNothing(fault.check)) unwritten_claim_ = fault.span;

  Finding finding = writer_.Describe(CheckName(fault.check), fault.explanation, fault.span);
  if (waiver != nullptr) {
    finding.waiver = waiver->name;
    finding.cause = fmt::format("{} {}", finding.check, waiver->name);
    finding.notes.push_back({inputs_.spec.Locate(waiver->span),
                             fmt::format("known as {}: {}", waiver->name, waiver->reason)});
  }
  if (fault.check == Check::kStackPointer && !finding.is_certain) Guess("an rsp that is not known");
  if (inputs_.may_be_cut && subject_.ends_open() &&
      (fault.check == Check::kTrap || fault.check == Check::kPairing))
    Guess("a dump that seems to stop short");
  // Compiled code may copy what it has not written.
  finding.is_certain &= !is_idle && !(is_own_read && trusted_.contains(instruction_));
  const size_t before = audit_.findings.size();
  Add(std::move(finding));
  if (is_idle) idle_reads_ += audit_.findings.size() - before;
}

void AuditRun::Doubt(std::string_view reason) {
  faults_.AddBound({kAuditedFile, instruction_}, [&] { return std::string(reason); });
}

// One example of each cause is enough.
void AuditRun::Add(Finding finding, std::optional<uint32_t> position) {
  if (is_astray_ || audit_.findings.size() - idle_reads_ >= kMostFindings) return;
  if (guess_ != nullptr && std::exchange(finding.is_certain, false))
    finding.notes.push_back(
        {{}, fmt::format("the code may be right: this comes after {}", guess_)});
  if (!reported_.emplace(finding.is_certain, finding.cause).second) return;
  if (state_ != nullptr && sums_ != nullptr) {
    finding.is_frame_earlier = deepest_ && state_->shape.rsp >= 0 && finding.check != kUnwindCheck;
    writer_.Illustrate(
        {finding.is_frame_earlier ? *deepest_ : *state_, frame_.contract(), *this, *this,
         instruction_, follower_.PathTo(position.value_or(follower_.LongestOf(*state_)))},
        finding);
  }
  audit_.findings.push_back(std::move(finding));
}

}  // namespace trampc::audit
