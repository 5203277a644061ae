// Which routine the code reaches, and whether that is the one that is due.
#include "compiler/audit/judge/audit_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/source/limits.h"

namespace trampc::audit {
namespace {

using machine::Address;
using machine::Routine;
using Step = Script::Step;

constexpr const char* kUnseenCallee =
    "a callee that is out of sight follows System V, and writes nothing in the stub's frame";

}  // namespace

AuditRun::AuditRun(const Inputs& inputs)
    : inputs_(inputs),
      subject_(inputs.subject),
      writer_(inputs.spec, inputs.subject, inputs.script) {
  if (inputs.is_guess) Guess("an entry that is not known");
  visits_instructions = true;
  frame_.Start(inputs.contract, inputs.script);
  for (const Subject::ReadCallee& callee : subject_.read_callees())
    frame_.contract().callees.push_back({.name = callee.name, .convention = &callee.convention});
}

// What the machine asks

Routine AuditRun::AnyRoutine(Address target, const machine::Part& part) {
  if (const std::optional<Routine> declared = inputs_.of_spec.Declared(target)) return *declared;
  // A plain one would be taken for the body, if the code jumped to it.
  Routine routine{Routine::Kind::kClaimed};
  static const std::array kAborts = {machine::Claim{machine::Claim::Kind::kAborts}};
  if (subject_.IsLastCall(part.id)) routine.claims = kAborts;
  const std::optional<uint32_t> read = subject_.CalleeOf(part.id);
  const size_t id = inputs_.contract.callees.size() + read.value_or(0);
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

Routine AuditRun::RoutineOfScript(Address target) {
  const Follower::Fits fits = [&](const Step& step) {
    return step.kind == Step::Kind::kCall && step.routine.address != Address() &&
           inputs_.symbols.Agree(step.routine.address, target);
  };
  match_ = follower_.FindDue(*state_, fits, offset_);
  if (match_.step == Script::kNowhere) {
    if (match_.missed == Script::kNowhere) Guess("a call whose place in the order is not known");
    const std::vector<Step>& steps = inputs_.script->steps;
    const auto is_it = [&](const Step& step) {
      return step.kind == Step::Kind::kCall && step.routine.address == target;
    };
    const auto other = std::ranges::find_if(steps, is_it);
    if (other == steps.end()) return {Routine::Kind::kClaimed};
    if (match_.missed != Script::kNowhere) return {other->routine.kind, other->routine.callee};
    match_.step = other - steps.begin();
  }
  const Step& step = inputs_.script->steps[match_.step];
  Routine routine = step.routine;
  claims_.clear();
  const bool is_owed = routine.callee != machine::CalleeId::kNone &&
                       inputs_.contract.callees[static_cast<size_t>(routine.callee)].waits;
  CheckRoutinesDiffer(routine, target);
  if (!frame_.MoveClaims(step.claims, !is_owed, *state_, *sums_, inputs_.symbols, claims_)) {
    routine.doubt = kUnplacedSlot;
    Guess(kUnplacedSlot);
  }
  has_edits_ |=
      std::ranges::count(claims_, machine::Claim::Kind::kEdits, &machine::Claim::kind) > 0;
  routine.claims = claims_;
  return routine;
}

void AuditRun::CheckRoutinesDiffer(const Routine& routine, Address target) {
  if (routine.address == target) return;
  if (inferred_routines_.try_emplace(target, routine.callee).first->second != routine.callee)
    Doubt(
        "the case lacks this routine's address, and the code has the same for another kind of "
        "routine");
}

std::optional<Routine> AuditRun::RoutineAt(Address target, const machine::Part& part) {
  // A short branch has no room for a relocation.
  if (part.leaves) target = subject_.TargetOf(part.id).value_or(target);
  target_ = target;
  if (inputs_.script != nullptr) return RoutineOfScript(target);
  if (!CanBeAddress(target)) return std::nullopt;
  return AnyRoutine(target, part);
}

Span AuditRun::SpanOf(machine::LineId line) const {
  const auto number = static_cast<uint32_t>(line);
  const auto first = static_cast<uint32_t>(inputs_.spec.code.size());
  return number < first ? inputs_.of_spec.SpanOf(line) : Span{kAuditedFile, number - first};
}

std::string AuditRun::TokenName(uint32_t token) const {
  return token < Script::kFirstHandedOn ? inputs_.of_spec.TokenName(token)
                                        : "what a routine wrote there";
}

std::string AuditRun::PlaceName(machine::SlotId slot, int64_t offset, int width) const {
  return inputs_.of_spec.PlaceName(slot, frame_.OffsetInSpec(slot, offset), width);
}

// What the machine tells

void AuditRun::Begin(machine::State& state, const machine::Sums& sums) {
  sums_ = &sums;
  frame_.Rewind();
  deepest_.reset();
  follower_.Begin(inputs_.script, state);
}

void AuditRun::Visit(uint32_t offset, const machine::State& before) {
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
  if (index && !before.shape.calls.empty() && !subject_.is_own_instruction(instruction_))
    trusted_.insert(instruction_);
  if (before.shape.calls.empty() && before.shape.rsp <= (deepest_ ? deepest_->shape.rsp : -1) &&
      subject_.MayRaiseRsp(instruction_))
    deepest_ = before;
  if (inputs_.unwind != nullptr && index && before.shape.calls.empty()) CheckUnwind();
}

void AuditRun::Branch(machine::State& state, const isa::Condition& condition, bool holds) {
  state_ = &state;
  const bool awaits_test = state.duties.gated != 0 || state.duties.has_untested_verdict;
  if (awaits_test && !inputs_.is_specs_code && !AnswerOf(state, condition, holds))
    Guess("a test that was not seen to ask whether a routine returned zero");
  follower_.Branch(state, condition, holds, offset_);
}

void AuditRun::JudgeOrder(const Follower::Match& match, const auto& describe_deed) {
  if (match.missed != Script::kNowhere) {
    const Step& due = inputs_.script->steps[match.missed];
    const std::string what = due.kind == Step::Kind::kExit ? "no more calls are due"
                             : due.routine.address == Address()
                                 ? writer_.NameOfStep(match.missed) + " is due"
                                 : fmt::format("{} at {} is due", writer_.NameOfStep(match.missed),
                                               inputs_.symbols.Describe(due.routine.address));
    Add(writer_.Describe(kOrderCheck, {fmt::format("this {}, where {}", describe_deed(), what)},
                         inputs_.of_spec.SpanOf(due.part.line)),
        match.position);
    is_astray_ = true;
  }
  if (match.leaves_script) Doubt("the spec's own code was not followed this far");
  if (inputs_.is_specs_code) return;
  if (match.passes_blind_test)
    Doubt(
        "the spec's code makes a test before this, and it is not known that this code's is the "
        "same");
  if (match.is_ambiguous)
    Doubt("this stands for several calls of the spec's code, and was held to one");
}

void AuditRun::BeginCall(machine::State& state, const Routine& routine,
                         const machine::Part& /*part*/) {
  state_ = &state;
  if (inputs_.script == nullptr) {
    if (routine.kind == Routine::Kind::kPlain) audit_.assumptions.insert(kUnseenCallee);
    return follower_.Call(state, Script::kNowhere, offset_);
  }
  if (target_) {
    JudgeOrder(match_, [&] { return "goes to " + inputs_.symbols.Describe(*target_); });
  } else if (routine.kind == Routine::Kind::kBody) {
    match_ = follower_.FindDue(state, &Step::is_body, offset_);
    JudgeOrder(match_, [] { return "goes to the body"; });
  } else {
    match_ = {};  // The machine has said that it does not know where this goes.
  }
  target_.reset();
  follower_.Call(state, match_.step, offset_);
}

void AuditRun::Resume(machine::State& state) {
  if (match_.step != Script::kNowhere) inputs_.script->NameResult(match_.step, state, *sums_);
}

void AuditRun::Deliver(const machine::State& state, const machine::Word& /*rax*/,
                       const machine::Part& /*part*/) {
  has_left_ = true;
  if (inputs_.script == nullptr) return;
  const auto is_exit = [](const Step& step) { return step.kind == Step::Kind::kExit; };
  state_ = &state;
  JudgeOrder(follower_.FindDue(state, is_exit, offset_), [] { return "leaves"; });
}

void AuditRun::NoteOutside(Segment segment, const machine::Word& pointer, uint16_t width,
                           bool is_store) {
  if (inputs_.script == nullptr) {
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
    return wanted && address ? inputs_.symbols.Agree(*wanted, *address) : own.pointer == pointer;
  };
  if (std::ranges::any_of(inputs_.script->accesses, is_alike)) return;
  Doubt(is_store ? "this stores to memory that the spec's code does not store to"
                 : "this loads from memory that the spec's code does not touch");
}

}  // namespace trampc::audit
