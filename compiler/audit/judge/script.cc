#include "compiler/audit/judge/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/machine/frame.h"
#include "compiler/machine/trace.h"

namespace trampc::audit {
namespace {

using machine::Byte;
using machine::Claim;
using machine::State;
using machine::Tag;
using machine::Word;

constexpr size_t kMostSteps = 4 * machine::Trace::kMostCalls;

// A path's marks are the ways on that led to it: 2 * a step + which of its ways.
class Recorder : public machine::Observer {
 public:
  Recorder(Script& script, const machine::Contract& contract)
      : script_(script), contract_(contract) {
    visits_instructions = true;
  }

 private:
  // Runs for several alignments of rsp make the same calls, so the last stands for all.
  void Begin(State& state, const machine::Sums& sums) override {
    sums_ = &sums;
    script_.steps.assign(1, {});
    script_.questions.clear();
    script_.accesses.clear();
    state.marks = {0};
  }

  uint32_t Add(const State& state, Script::Step step) {
    if (script_.steps.size() == kMostSteps)
      throw std::length_error(fmt::format("code with more than {} calls and tests", kMostSteps));
    const auto id = static_cast<uint32_t>(script_.steps.size());
    for (const uint32_t way : state.marks) script_.steps[way / 2].next[way % 2] = id;
    script_.steps.push_back(std::move(step));
    return id;
  }

  std::optional<uint32_t> QuestionOf(const Word& value) {
    std::vector<Word>& questions = script_.questions;
    const size_t at = std::ranges::find(questions, value) - questions.begin();
    if (at == Script::kMostQuestions) return std::nullopt;
    if (at == questions.size()) questions.push_back(value);
    return at;
  }

  void Branch(State& state, const isa::Condition& condition, bool holds) override {
    const std::optional<Answer> answer = AnswerOf(state, condition, holds);
    if (holds) {
      test_ = Add(state, {.kind = Script::Step::Kind::kTest,
                          .question = answer ? QuestionOf(answer->value) : std::nullopt});
    }
    state.marks = {2 * test_ + (answer ? answer->is_zero : holds)};
  }

  // Where its place is in the stack, if the claim is of that kind and about one word of a slot.
  std::optional<int64_t> WordOfClaim(const State& state, const Claim& claim,
                                     Claim::Kind kind) const {
    const machine::Place& place = claim.place;
    if (claim.kind != kind || place.slot == machine::SlotId::kNone || place.width != 8 ||
        claim.row != nullptr)
      return std::nullopt;
    const std::optional<int64_t> origin = machine::OriginOf(contract_, state, place.slot);
    if (!origin || (*origin + place.number) % 8 != 0) return std::nullopt;
    return *origin + place.number;
  }

  void BeginCall(State& state, const machine::Routine& routine,
                 const machine::Part& part) override {
    Script::Step call{.kind = Script::Step::Kind::kCall,
                      .routine = routine,
                      .claims = {routine.claims.begin(), routine.claims.end()},
                      .part = part};
    call.routine.claims = {};
    for (Claim& claim : call.claims) {
      const std::optional<int64_t> offset = WordOfClaim(state, claim, Claim::Kind::kReads);
      const Word found = offset ? state.stack.WordAt(*offset) : Word();
      if (!found.is(Tag::kToken) || found.front().name() < Script::kFirstHandedOn) continue;
      claim.kind = Claim::Kind::kHolds;
      claim.value = {.kind = machine::Named::Kind::kToken, .number = found.front().name()};
    }
    call_ = Add(state, std::move(call));
    state.marks = {2 * call_};
  }

  void Resume(State& state) override {
    script_.NameResult(call_, state, *sums_);
    for (Claim& claim : script_.steps[call_].claims) {
      const std::optional<int64_t> offset = WordOfClaim(state, claim, Claim::Kind::kWrites);
      if (!offset || state.stack.WordAt(*offset) != Word::Filled(Byte(Tag::kForeign))) continue;
      const uint32_t name =
          Script::kFirstHandedOn + static_cast<uint32_t>(claim.line) % Script::kFirstHandedOn;
      claim.value = {.kind = machine::Named::Kind::kToken, .number = name};
      claim.has_value = true;
      state.Forget(Byte(Tag::kToken, name), *sums_);
      state.stack.Write(*offset, Word::Named(Tag::kToken, name));
    }
    script_.steps[call_].result = state.generals[kRax].front();
  }

  void Deliver(const State& state, const Word& /*rax*/, const machine::Part& part) override {
    Add(state, {.kind = Script::Step::Kind::kExit, .part = part});
  }

  void NoteOutside(Segment segment, const Word& pointer, uint16_t width, bool is_store) override {
    const OutsideAccess access{segment, pointer, width, is_store};
    if (std::ranges::count(script_.accesses, access) == 0) script_.accesses.push_back(access);
  }

  Script& script_;
  const machine::Contract& contract_;
  const machine::Sums* sums_ = nullptr;
  uint32_t test_ = 0;
  uint32_t call_ = 0;
};

bool Renews(const Script::Step& call, Byte value) {
  const auto is_of = [&](Byte name) { return name.Part(0) == value.Part(0); };
  if (is_of(call.result) || (call.is_body() && value.tag() == Tag::kResult)) return true;
  return std::ranges::any_of(call.claims, [&](const Claim& claim) {
    return claim.kind == Claim::Kind::kEdits || (claim.kind == Claim::Kind::kWrites &&
                                                 claim.value.kind == machine::Named::Kind::kToken &&
                                                 is_of(Byte(Tag::kToken, claim.value.number)));
  });
}

// These name places by the code's own layout.
bool SpeaksOfPrivatePlaces(Check check) {
  return check == Check::kUnwritten || check == Check::kSpoiled || check == Check::kBounds;
}

}  // namespace

std::optional<Answer> AnswerOf(const State& state, const isa::Condition& condition, bool holds) {
  constexpr uint32_t kLasting = BitOf(Tag::kToken) | BitOf(Tag::kVerdict) | BitOf(Tag::kResult) |
                                BitOf(Tag::kEntry) | BitOf(Tag::kCallerStack);
  const Byte first = state.tested.front();
  const auto belongs = [&](Byte byte) {
    return byte == Byte::Number(0) || byte.Part(0) == first.Part(0);
  };
  if ((condition.reads() & ~state.flags.known) != isa::kZero || !first.is_plain() ||
      (BitOf(first.tag()) & kLasting) == 0 || !std::ranges::all_of(state.tested, belongs))
    return std::nullopt;
  return Answer{state.tested, condition.HoldsFor(state.flags.set | isa::kZero) == holds};
}

void Script::Record(machine::Machine& machine, const machine::Program& program,
                    const machine::Contract& contract, machine::Annotations& annotations) {
  const auto has_no_question = [](const Step& step) {
    return step.kind == Step::Kind::kTest && !step.question;
  };
  for (const bool names : {false, true}) {
    names_results = names;
    faults = {.explains = true, .repeats = kMostFaults};
    Recorder recorder(*this, contract);
    is_whole = machine.Run(program, contract, annotations, recorder, faults).followed_all;
    if (std::ranges::none_of(steps, has_no_question)) break;
  }
  for (Step& step : steps) {
    for (size_t i = 0; step.kind == Step::Kind::kCall && i < questions.size(); ++i)
      step.renews |= uint64_t{Renews(step, questions[i].front())} << i;
  }
}

void Script::NameResult(uint32_t step, State& state, const machine::Sums& sums) const {
  if (!names_results || state.generals[kRax] != Word::Filled(Byte(Tag::kForeign))) return;
  const Byte name(Tag::kToken, Byte::kNames / 2 + steps[step].part.offset % (Byte::kNames / 4));
  state.Forget(name, sums);
  state.SetGeneral(kRax, Word::Named(name));
}

bool Script::HasLike(const Fault& fault) const {
  // How a frame is aligned, and what an argument that overflows its slot hits, is the luck of a
  // layout.
  if (fault.check == Check::kStackAlignment) return true;
  const bool may_be_overflow =
      fault.check == Check::kBounds ||
      fault.explanation.message.find(machine::kArgumentWord) != std::string::npos;
  return std::ranges::any_of(faults.found, [&](const Fault& own) {
    if (own.check == Check::kBounds && may_be_overflow) return true;
    if (own.check != fault.check || own.explanation.place != fault.explanation.place) return false;
    return !own.explanation.place.empty() || SpeaksOfPrivatePlaces(own.check) ||
           own.explanation.message == fault.explanation.message;
  });
}

}  // namespace trampc::audit
