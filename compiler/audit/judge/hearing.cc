#include "compiler/audit/judge/hearing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <utility>

#include "compiler/audit/judge/unwind_check.h"
#include "compiler/check/waivers.h"
#include "compiler/source/limits.h"

namespace trampc::audit {
namespace {

using machine::Address;
using machine::Routine;
using Step = Script::Step;

constexpr size_t kMostFindings = 32;
constexpr const char* kUnseenCallee =
    "a callee that is out of sight follows System V, and writes nothing in the stub's frame";
constexpr const char* kTrustedCallee =
    "where a callee in the file cannot be followed, its pointers miss the stack and its loops end";
constexpr const char* kThreadLocal = "what the code reaches through fs or gs is not in the stack";
constexpr const char* kUnplacedSlot = "a slot of the contract that nothing locates in this code";

// Such a read is a fault only by what comes of it: code may push and pop what it likes.
bool IsReadOfNothing(Check check) { return check == Check::kUnwritten || check == Check::kSpoiled; }

}  // namespace

Hearing::Hearing(const Papers& papers)
    : papers_(papers),
      subject_(papers.subject),
      writer_(papers.spec, papers.subject, papers.script) {
  if (papers.is_guess) Guess("an entry that is not known");
  visits_instructions = true;
  frame_.Start(papers.contract, papers.script);
  for (const Subject::ReadCallee& callee : subject_.read_callees())
    frame_.contract().callees.push_back({.name = callee.name, .convention = &callee.convention});
}

Audit Hearing::Hold(machine::Machine& machine) && {
  const machine::OwnClaims& own = papers_.of_spec.ClaimsOfProgram();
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

void Hearing::AddDoubtsOfMachine() {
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

// What the machine asks

Routine Hearing::AnyRoutine(Address target, const machine::Part& part) {
  if (const std::optional<Routine> declared = papers_.of_spec.Declared(target)) return *declared;
  // A plain one would be taken for the body, if the code jumped to it.
  Routine routine{Routine::Kind::kClaimed};
  static const std::array kAborts = {machine::Claim{machine::Claim::Kind::kAborts}};
  if (subject_.IsLastCall(part.id)) routine.claims = kAborts;
  const std::optional<uint32_t> read = subject_.CalleeOf(part.id);
  const size_t id = papers_.contract.callees.size() + read.value_or(0);
  if (read && id < limits::kCallees) {
    routine.callee = static_cast<machine::CalleeId>(id);
    audit_.assumptions.insert(
        fmt::format("`{}`, which was read but not run, restores what it saves and writes nothing "
                    "in the stub's frame",
                    subject_.read_callees()[*read].name));
  } else {
    audit_.assumptions.insert(kUnseenCallee);
  }
  return routine;
}

Routine Hearing::RoutineOfScript(Address target) {
  const Follower::Fits fits = [&](const Step& step) {
    return step.kind == Step::Kind::kCall && step.routine.address != Address() &&
           papers_.symbols.Agree(step.routine.address, target);
  };
  match_ = follower_.FindDue(*state_, fits, offset_);
  if (match_.step == Script::kNowhere) {
    if (match_.missed == Script::kNowhere) Guess("a call whose place in the order is not known");
    const std::vector<Step>& steps = papers_.script->steps;
    const auto is_it = [&](const Step& step) {
      return step.kind == Step::Kind::kCall && step.routine.address == target;
    };
    const auto other = std::ranges::find_if(steps, is_it);
    if (other == steps.end()) return {Routine::Kind::kClaimed};
    if (match_.missed != Script::kNowhere) return {other->routine.kind, other->routine.callee};
    match_.step = other - steps.begin();
  }
  const Step& step = papers_.script->steps[match_.step];
  Routine routine = step.routine;
  claims_.clear();
  const bool is_owed = routine.callee != machine::CalleeId::kNone &&
                       papers_.contract.callees[static_cast<size_t>(routine.callee)].waits;
  CheckRoutinesDiffer(routine, target);
  if (!frame_.MoveClaims(step.claims, !is_owed, *state_, *sums_, papers_.symbols, claims_)) {
    routine.doubt = kUnplacedSlot;
    Guess(kUnplacedSlot);
  }
  has_edits_ |=
      std::ranges::count(claims_, machine::Claim::Kind::kEdits, &machine::Claim::kind) > 0;
  routine.claims = claims_;
  return routine;
}

void Hearing::CheckRoutinesDiffer(const Routine& routine, Address target) {
  if (routine.address == target) return;
  if (inferred_routines_.try_emplace(target, routine.callee).first->second != routine.callee)
    Doubt(
        "the case lacks this routine's address, and the code has the same for another kind of "
        "routine");
}

std::optional<Routine> Hearing::RoutineAt(Address target, const machine::Part& part) {
  // A short branch has no room for a relocation.
  if (part.leaves) target = subject_.TargetOf(part.id).value_or(target);
  target_ = target;
  if (papers_.script != nullptr) return RoutineOfScript(target);
  // A small number is no address.
  if (target.symbol == 0 && static_cast<uint64_t>(target.number) < 4096) return std::nullopt;
  return AnyRoutine(target, part);
}

bool Hearing::Waives(Check check) {
  return IsReadOfNothing(check) ||
         CoveringWaivers(papers_.spec, check, papers_.waivers_in_force) != 0;
}

Span Hearing::SpanOf(machine::LineId line) const {
  const auto number = static_cast<uint32_t>(line);
  const auto first = static_cast<uint32_t>(papers_.spec.code.size());
  return number < first ? papers_.of_spec.SpanOf(line) : Span{kAuditedFile, number - first};
}

std::string Hearing::TokenName(uint32_t token) const {
  return token < Script::kFirstHandedOn ? papers_.of_spec.TokenName(token)
                                        : "what a routine wrote there";
}

std::string Hearing::PlaceName(machine::SlotId slot, int64_t offset, int width) const {
  return papers_.of_spec.PlaceName(slot, frame_.OffsetInSpec(slot, offset), width);
}

// What the machine tells

void Hearing::Begin(machine::State& state, const machine::Sums& sums) {
  sums_ = &sums;
  frame_.Rewind();
  follower_.Begin(papers_.script, state);
}

void Hearing::Visit(uint32_t offset, const machine::State& before) {
  state_ = &before;
  offset_ = offset;
  target_.reset();
  unwritten_claim_.reset();
  const std::optional<uint32_t> index = subject_.IndexAt(offset);
  instruction_ = index ? *index : subject_.IndexAround(offset);
  if (!index) {
    Doubt("control comes to bytes that were not read as the start of an instruction");
    Guess("bytes that may be no instructions");
  }
  if (!before.shape.calls.empty() && !subject_.is_own_instruction(instruction_))
    trusted_.insert(instruction_);
  if (papers_.unwind != nullptr && index && before.shape.calls.empty()) CheckUnwind();
}

void Hearing::CheckUnwind() {
  const std::optional<UnwindRow> row = papers_.unwind->RowAt(subject_.AddressOf(instruction_));
  if (!row || row->return_address.empty()) {
    audit_.assumptions.insert(
        "nothing unwinds from the instructions that .eh_frame does not cover");
    return;
  }
  const isa::Row* const own = subject_.RowOf(instruction_);
  const bool is_call = own != nullptr && own->operation == isa::Operation::kCall;
  for (const UnwindFault& fault :
       CheckUnwindRow(*row, papers_.contract, *state_, is_call, describe)) {
    // After an edit, a word's old value and its new one are both the caller's.
    if (has_edits_ && fault.reg != kRsp) continue;
    // A wrong rule stays wrong for many instructions.
    if (misunwound_.insert(fault.reg).second)
      Add(writer_.Describe(kUnwindCheck,
                           {.message = fault.message, .is_only_possible = !fault.is_certain}));
  }
}

void Hearing::Branch(machine::State& state, const isa::Condition& condition, bool holds) {
  state_ = &state;
  const bool awaits_test = state.duties.gated != 0 || state.duties.has_untested_verdict;
  if (awaits_test && !papers_.is_specs_code && !AnswerOf(state, condition, holds))
    Guess("a test that was not seen to ask whether a routine returned zero");
  follower_.Branch(state, condition, holds, offset_);
}

void Hearing::JudgeOrder(const Follower::Match& match, const auto& describe_deed) {
  if (match.missed != Script::kNowhere) {
    const Step& due = papers_.script->steps[match.missed];
    const std::string what = due.kind == Step::Kind::kExit ? "no more calls are due"
                             : due.routine.address == Address()
                                 ? writer_.NameOfStep(match.missed) + " is due"
                                 : fmt::format("{} at {} is due", writer_.NameOfStep(match.missed),
                                               papers_.symbols.Describe(due.routine.address));
    Add(writer_.Describe(kOrderCheck, {fmt::format("this {}, where {}", describe_deed(), what)},
                         papers_.of_spec.SpanOf(due.part.line)),
        match.position);
    is_astray_ = true;
  }
  if (match.leaves_script) Doubt("the spec's own code was not followed this far");
  if (papers_.is_specs_code) return;
  if (match.passes_blind_test)
    Doubt(
        "the spec's code makes a test before this, and it is not known that this code's is the "
        "same");
  if (match.is_ambiguous)
    Doubt("this stands for several calls of the spec's code, and was held to one");
}

void Hearing::BeginCall(machine::State& state, const Routine& routine,
                        const machine::Part& /*part*/) {
  state_ = &state;
  if (papers_.script == nullptr) {
    if (routine.kind == Routine::Kind::kPlain) audit_.assumptions.insert(kUnseenCallee);
    return follower_.Call(state, Script::kNowhere, offset_);
  }
  if (target_) {
    JudgeOrder(match_, [&] { return "goes to " + papers_.symbols.Describe(*target_); });
  } else if (routine.kind == Routine::Kind::kBody) {
    match_ = follower_.FindDue(state, &Step::is_body, offset_);
    JudgeOrder(match_, [] { return "goes to the body"; });
  } else {
    match_ = {};  // The machine has said that it does not know where this goes.
  }
  target_.reset();
  follower_.Call(state, match_.step, offset_);
}

void Hearing::Resume(machine::State& state) {
  if (match_.step != Script::kNowhere) papers_.script->NameResult(match_.step, state, *sums_);
}

void Hearing::Deliver(const machine::State& state, const machine::Word& /*rax*/,
                      const machine::Part& /*part*/) {
  has_left_ = true;
  if (papers_.script == nullptr) return;
  const auto is_exit = [](const Step& step) { return step.kind == Step::Kind::kExit; };
  state_ = &state;
  JudgeOrder(follower_.FindDue(state, is_exit, offset_), [] { return "leaves"; });
}

void Hearing::NoteOutside(Segment segment, const machine::Word& pointer, uint16_t width,
                          bool is_store) {
  if (papers_.script == nullptr) {
    // The offset of a thread's variable is a number, or is loaded from the GOT.
    const bool is_offset = pointer.constant() ||
                           pointer == machine::Word::Filled(machine::Byte(machine::Tag::kForeign));
    if (segment != Segment::kNone && is_offset) trusted_.insert(instruction_);
    return;
  }
  const std::optional<Address> address = sums_->AddressIn(pointer);
  const auto is_alike = [&](const OutsideAccess& own) {
    if (own.segment != segment || own.width < width || (is_store && !own.is_store)) return false;
    const std::optional<Address> wanted = sums_->AddressIn(own.pointer);
    return wanted && address ? papers_.symbols.Agree(*wanted, *address) : own.pointer == pointer;
  };
  if (std::ranges::any_of(papers_.script->accesses, is_alike)) return;
  Doubt(is_store ? "this stores to memory that the spec's code does not store to"
                 : "this loads from memory that the spec's code does not touch");
}

void Hearing::NoteUnknownInstruction(const isa::Footprint& footprint) {
  Guess("an instruction that the audit has no rule for");
  // Even in a callee, it is too much to trust that the depth of the x87 stack comes right.
  if (footprint.changes_x87 && trusted_.contains(instruction_)) {
    Add(writer_.Describe(
        CheckName(Check::kCallee),
        {.message = "the x87 stack was not followed through this", .is_only_possible = true}));
  }
}

// In a callee of the file: a trap, which ends the program, or a store that may go anywhere.
bool Hearing::IsTakenOnTrust(const Fault& fault) {
  if (!trusted_.contains(instruction_) || subject_.is_own_instruction(instruction_)) return false;
  const isa::Row* const row = subject_.RowOf(instruction_);
  if (row != nullptr && row->operation == isa::Operation::kTrap) return true;
  if (fault.check != Check::kBounds || !fault.explanation.is_only_possible) return false;
  audit_.assumptions.insert(kTrustedCallee);
  return true;
}

const Waiver* Hearing::WaiverOf(const Fault& fault) const {
  const uint64_t covering = CoveringWaivers(papers_.spec, fault.check, papers_.waivers_in_force);
  if (covering == 0 || (papers_.script != nullptr && !papers_.script->HasLike(fault)))
    return nullptr;
  // No layout of whole words takes rsp off a multiple of 8.
  if (fault.check == Check::kStackAlignment && state_->shape.rsp % 8 != 0) return nullptr;
  return &papers_.spec.waivers[std::countr_zero(covering)];
}

void Hearing::NoteFault(const machine::State& state) {
  const Fault& fault = faults_.found.back();
  state_ = &state;
  const bool is_of_claim = fault.span.file != kAuditedFile;
  // A place that holds nothing does not hold the right value either.
  if ((unwritten_claim_ == fault.span && !IsReadOfNothing(fault.check)) || IsTakenOnTrust(fault))
    return;
  const bool is_own_read = IsReadOfNothing(fault.check) && !is_of_claim;
  const bool is_idle = is_own_read && !fault.explanation.is_of_some_paths;
  const Waiver* const waiver = is_idle ? nullptr : WaiverOf(fault);
  if (waiver != nullptr && papers_.honours_waivers) {
    audit_.waived.insert(waiver->name);
    return;
  }
  if (is_of_claim && IsReadOfNothing(fault.check)) unwritten_claim_ = fault.span;

  Finding finding = writer_.Describe(CheckName(fault.check), fault.explanation, fault.span);
  if (waiver != nullptr) {
    finding.waiver = waiver->name;
    finding.cause = fmt::format("{} {}", finding.check, waiver->name);
    finding.notes.push_back({papers_.spec.Locate(waiver->span),
                             fmt::format("known as {}: {}", waiver->name, waiver->reason)});
  }
  if (fault.check == Check::kStackPointer && !finding.is_certain) Guess("an rsp that is not known");
  if (papers_.may_be_cut && subject_.ends_open() &&
      (fault.check == Check::kTrap || fault.check == Check::kPairing))
    Guess("a dump that seems to stop short");
  // Compiled code may copy what it has not written.
  finding.is_certain &= !is_idle && !(is_own_read && trusted_.contains(instruction_));
  const size_t before = audit_.findings.size();
  Add(std::move(finding));
  if (is_idle) idle_reads_ += audit_.findings.size() - before;
}

void Hearing::Doubt(std::string_view reason) {
  faults_.AddBound({kAuditedFile, instruction_}, [&] { return std::string(reason); });
}

// One example of each cause is enough.
void Hearing::Add(Finding finding, std::optional<uint32_t> position) {
  if (is_astray_ || audit_.findings.size() - idle_reads_ >= kMostFindings) return;
  if (guess_ != nullptr && std::exchange(finding.is_certain, false))
    finding.notes.push_back(
        {{}, fmt::format("the code may be right: this comes after {}", guess_)});
  if (!reported_.emplace(finding.is_certain, finding.cause).second) return;
  if (state_ != nullptr && sums_ != nullptr) {
    writer_.Illustrate({*state_, frame_.contract(), *this, *this, instruction_,
                        follower_.PathTo(position.value_or(follower_.LongestOf(*state_)))},
                       finding);
  }
  audit_.findings.push_back(std::move(finding));
}

}  // namespace trampc::audit
