#include "compiler/audit/judge/hearing.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "compiler/audit/judge/unwind_check.h"
#include "compiler/check/waivers.h"
#include "compiler/source/limits.h"

namespace trampc::audit {
namespace {

using machine::Address;
using machine::Routine;
using Step = Script::Step;

constexpr size_t kMostFindings = 32;
constexpr const char* kUnseenCallee = "a callee whose code is not all in sight follows System V";
constexpr const char* kUnplacedSlot =
    "the contract names a slot, and nothing says where this code has it";

// Such a read is a fault only by what comes of it: code may push and pop what it likes.
bool IsReadOfNothing(Check check) { return check == Check::kUnwritten || check == Check::kSpoiled; }

}  // namespace

Hearing::Hearing(const Papers& papers)
    : papers_(papers),
      subject_(papers.subject),
      writer_(papers.spec, papers.subject, papers.script),
      is_guessing_(papers.is_guess) {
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
  is_guessing_ |= !has_all;

  bool followed_all = false;
  try {
    followed_all =
        machine.Run(subject_.program(), frame_.contract(), *this, *this, faults_).followed_all;
  } catch (const std::length_error& limit) {
    audit_.findings.push_back(
        NotFollowed(fmt::format("the audit does not handle {}", limit.what())));
  }
  if (audit_.findings.size() == idle_reads_) audit_.findings.clear();
  if (!is_astray_) AddDoubtsOfMachine();
  if (audit_.findings.empty() && (!followed_all || faults_.found.size() >= kMostFaults))
    audit_.findings.push_back(NotFollowed("some path was not followed to its end"));
  return std::move(audit_);
}

void Hearing::AddDoubtsOfMachine() {
  for (const LineBound& bound :
       std::span(faults_.bounds).first(std::min(faults_.bounds.size(), kMostFindings))) {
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
  const std::optional<uint32_t> read = subject_.CalleeOf(part.id);
  const size_t id = papers_.contract.callees.size() + read.value_or(0);
  if (read && id < limits::kCallees) {
    routine.callee = static_cast<machine::CalleeId>(id);
    audit_.assumptions.insert(
        fmt::format("`{}` keeps the registers that its code never writes, and follows System V",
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
    is_guessing_ |= match_.missed == Script::kNowhere;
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
  if (!frame_.MoveClaims(step.claims, *state_, *sums_, papers_.symbols, claims_)) {
    routine.doubt = kUnplacedSlot;
    is_guessing_ = true;
  }
  routine.claims = claims_;
  return routine;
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
    is_guessing_ = true;
  }
  if (papers_.unwind != nullptr && subject_.is_own(offset) && before.shape.calls.empty())
    CheckUnwind();
}

void Hearing::CheckUnwind() {
  const std::optional<UnwindRow> row = papers_.unwind->RowAt(subject_.AddressOf(offset_));
  if (!row) {
    audit_.assumptions.insert(
        "nothing unwinds from the instructions that .eh_frame does not cover");
    return;
  }
  const std::span<const uint8_t> rest = subject_.program().bytes.subspan(offset_);
  const isa::Row* const own =
      isa::Decode(rest.first(std::min(rest.size(), isa::kLongestInstruction))).row;
  const bool is_call = own != nullptr && own->operation == isa::Operation::kCall;
  for (const UnwindFault& fault :
       CheckUnwindRow(*row, papers_.contract, *state_, is_call, describe)) {
    // A wrong rule stays wrong for many instructions.
    if (misunwound_.insert(fault.reg).second)
      Add(writer_.Describe(kUnwindCheck,
                           {.message = fault.message, .is_only_possible = !fault.is_certain}));
  }
}

void Hearing::Branch(machine::State& state, const isa::Condition& condition, bool holds) {
  state_ = &state;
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
  if (papers_.script == nullptr) return;
  const auto is_exit = [](const Step& step) { return step.kind == Step::Kind::kExit; };
  state_ = &state;
  JudgeOrder(follower_.FindDue(state, is_exit, offset_), [] { return "leaves"; });
}

void Hearing::NoteOutside(Segment segment, const machine::Word& pointer, uint16_t width,
                          bool is_store) {
  if (papers_.script == nullptr) return;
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

void Hearing::NoteFault(const machine::State& state) {
  const Fault& fault = faults_.found.back();
  state_ = &state;
  const bool is_of_claim = fault.span.file != kAuditedFile;
  // A place that holds nothing does not hold the right value either.
  if (unwritten_claim_ == fault.span && !IsReadOfNothing(fault.check)) return;
  const bool is_idle =
      IsReadOfNothing(fault.check) && !is_of_claim && !fault.explanation.is_of_some_paths;
  uint64_t covering = CoveringWaivers(papers_.spec, fault.check, papers_.waivers_in_force);
  if (is_idle || (covering != 0 && papers_.script != nullptr && !papers_.script->HasLike(fault)))
    covering = 0;
  const Waiver* const waiver =
      covering != 0 ? &papers_.spec.waivers[std::countr_zero(covering)] : nullptr;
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
  const size_t before = audit_.findings.size();
  finding.is_certain &= !is_idle;
  Add(std::move(finding));
  if (is_idle) idle_reads_ += audit_.findings.size() - before;
}

void Hearing::Doubt(std::string_view reason) {
  faults_.AddBound({kAuditedFile, instruction_}, [&] { return std::string(reason); });
}

// One example of each cause is enough.
void Hearing::Add(Finding finding, std::optional<uint32_t> position) {
  if (is_astray_ || audit_.findings.size() - idle_reads_ >= kMostFindings) return;
  finding.is_certain &= !is_guessing_;
  if (!reported_.emplace(finding.is_certain, finding.cause).second) return;
  if (state_ != nullptr && sums_ != nullptr) {
    writer_.Illustrate({*state_, frame_.contract(), *this, *this, instruction_,
                        follower_.PathTo(position.value_or(follower_.LongestOf(*state_)))},
                       finding);
  }
  audit_.findings.push_back(std::move(finding));
}

}  // namespace trampc::audit
