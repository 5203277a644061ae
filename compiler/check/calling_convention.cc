// Do the caller, the body and the callees get what the System V ABI promises them?
#include <fmt/format.h>

#include <utility>

#include "compiler/check/questions.h"
#include "compiler/isa/conventions.h"

namespace trampc {
namespace {

using enum Word::Tag;

constexpr uint32_t kVolatileRegisters = [] {
  uint32_t registers = ~(1U << kRsp);
  for (const Register id : kCalleeSavedRegisters) registers &= ~(1U << id);
  return registers;
}();

Word Entry(Register id, int64_t lane = 0) { return {.tag = kEntry, .id = id, .value = lane}; }

void Expect(Machine& machine, Check check, const Word& found, const Word& wanted, int bytes,
            const auto& name_place) {
  if (Matches(found, wanted, bytes)) return;
  machine.Fail(check, [&] {
    Explanation explanation{fmt::format("{} should hold {}, but holds {}", name_place(),
                                        Describe(machine, wanted), Describe(machine, found))};
    if (found.tag == kSpoiled)
      explanation.notes.emplace_back(machine.spec.code[found.id].span, "this spoiled it");
    return explanation;
  });
}

void ExpectUnchanged(Machine& machine, Check check, Register id, int64_t lane, const char* when) {
  Expect(machine, check, machine.Lane(id, lane), Entry(id, lane), 8,
         [&] { return fmt::format("{}, {}", when, RegisterName(id)); });
}

void ExpectShared(Machine& machine, Check check, const char* when) {
  for (uint32_t i = 0; i < machine.caller.shares.size(); ++i) {
    Expect(machine, check, *machine.Shared(i), {.tag = kShared, .id = i},
           machine.caller.shares[i].width,
           [&] { return fmt::format("{}, thread-local word {}", when, i); });
  }
}

// `first_stack_word` is where the body will look for its stack arguments, from rsp.
void CheckArguments(Machine& machine, int64_t first_stack_word) {
  constexpr const char* kWhen = "when the body starts";
  const Placement& placement = *machine.placement;
  const uint8_t progress = machine.state.progress;
  if (!machine.caller.has_body || progress != State::kBeforeBody ||
      machine.state.has_untested_verdict) {
    machine.Fail(Check::kResult, [&] {
      return Explanation{!machine.caller.has_body ? "there is no body to run"
                         : (progress & State::kAfterBody) != 0
                             ? "the body is run a second time"
                             : "the body is run even if a hook's verdict says otherwise"};
    });
  }
  for (const WordPlace& word : placement.words) {
    if (word.bytes == 0) continue;
    const int64_t offset = first_stack_word + 8 * word.stack;
    const Word* found = word.in_register ? &machine.Lane(word.reg, word.lane)
                                         : machine.Cell(machine.General(kRsp), offset);
    Expect(machine, Check::kArguments, found != nullptr ? *found : Word{}, CallerWord(word),
           word.bytes, [&] {
             return fmt::format("{}, {}", kWhen,
                                word.in_register ? RegisterName(word.reg, word.width)
                                                 : fmt::format("its stack word {}", word.stack));
           });
  }
  if (placement.result_in_memory) ExpectUnchanged(machine, Check::kArguments, kRdi, 0, kWhen);
  for (const Value& passed : machine.caller.passes)
    ExpectUnchanged(machine, Check::kArguments, passed.reg, 0, kWhen);
  ExpectShared(machine, Check::kArguments, kWhen);
  if (!placement.variadic) return;
  // Any register that is still free may carry an unnamed argument, and al counts the vector ones.
  Expect(machine, Check::kArguments, machine.General(kRax), Entry(kRax), 1,
         [&] { return fmt::format("{}, rax", kWhen); });
  for (const Register id : std::span(kArgumentRegisters).subspan(placement.end.general))
    ExpectUnchanged(machine, Check::kArguments, id, 0, kWhen);
  for (uint32_t i = placement.end.vector; i < 8; ++i) {
    for (const int64_t lane : {0, 1})
      ExpectUnchanged(machine, Check::kArguments, Register(kXmm0 + i), lane, kWhen);
  }
  for (int64_t word = placement.end.stack_words; word < machine.caller_stack_words; ++word) {
    const Word* found = machine.Cell(machine.General(kRsp), first_stack_word + 8 * word);
    Expect(machine, Check::kArguments, found != nullptr ? *found : Word{},
           {.tag = kCallerStack, .value = word}, 8,
           [&] { return fmt::format("{}, its stack word {}", kWhen, word); });
  }
}

void CheckResult(Machine& machine) {
  constexpr const char* kWhen = "on return";
  const State& state = machine.state;
  if (machine.caller.has_body && (state.progress & State::kBeforeBody) != 0) {
    return machine.Fail(Check::kResult, [] {
      return Explanation{
          "on some path this returns to the caller, though the body has not run and no hook has "
          "replaced it"};
    });
  }
  std::span<const WordPlace> words = machine.placement->result_words;
  // A hook that stands in for the body returns one word.
  if (!machine.caller.has_body) words = words.first(std::min<size_t>(words.size(), 1));
  int x87_words = 0;
  for (const WordPlace& word : words) {
    x87_words += IsX87(word.reg) ? 1 : 0;
    const Word& found = machine.Lane(word.reg, word.lane);
    const bool is_hidden_pointer =
        machine.placement->result_in_memory && Matches(found, Entry(kRdi));
    if (word.bytes == 0 || is_hidden_pointer ||
        (word.reg == kRax && Matches(found, {kOverride}, word.bytes)))
      continue;
    Expect(machine, Check::kResult, found, {.tag = kResult, .id = word.part}, word.bytes,
           [&] { return fmt::format("{}, {}", kWhen, RegisterName(word.reg, word.width)); });
  }
  if (state.x87_depth != x87_words / 2) {
    machine.Fail(Check::kResult, [&] {
      return Explanation{fmt::format("on return, the x87 stack holds {} values, not {}",
                                     state.x87_depth, x87_words / 2)};
    });
  }
  ExpectShared(machine, Check::kResult, kWhen);
}

void CheckStackAlignment(Machine& machine, int64_t alignment) {
  const Word& rsp = machine.General(kRsp);
  const int64_t known = rsp.id != 0 ? rsp.id : machine.placement->end.stack_align;
  const int64_t distance = rsp.id != 0 ? rsp.value : rsp.value - machine.caller.return_bytes();
  if (rsp.tag == kReported || machine.AlignmentOf(rsp) % alignment == 0) return;
  machine.Fail(Check::kStackAlignment, [&] {
    return Explanation{
        rsp.tag != kStackAddress || alignment > known
            ? fmt::format("at this call, rsp is not known to be a multiple of {}", alignment)
            : fmt::format("at this call, rsp is {} more than a multiple of {}",
                          (distance % alignment + alignment) % alignment, alignment)};
  });
}

void ReceiveResult(Machine& machine) {
  for (const Word::Tag stale : {kVerdict, kOverride, kResult, kShared}) machine.Forget(stale);
  for (uint32_t i = 0; i < machine.caller.shares.size(); ++i)
    *machine.Shared(i) = {.tag = kShared, .id = i};
  // A callee may use its stack arguments as scratch.
  for (uint32_t word = 0; word < machine.placement->end.stack_words; ++word) {
    Word* cell = machine.Cell(machine.General(kRsp), 8 * word);
    if (cell != nullptr && cell->tag == kCallerStack)
      *cell = {.tag = kSpoiled, .id = machine.current->statement.index};
  }
  const std::vector<WordPlace>& words = machine.placement->result_words;
  if (words.empty()) machine.General(kRax) = {kResult};
  for (const WordPlace& word : words) {
    machine.Lane(word.reg, word.lane) = {.tag = kResult, .id = word.part};
    if (IsX87(word.reg) && word.lane == 0) ++machine.state.x87_depth;
  }
  machine.state.progress = State::kAfterBody;
  machine.state.has_untested_verdict = false;
}

// What holds whenever control leaves the trampoline for good. rsp is past the return address.
bool CheckExit(Machine& machine, const Word& address, int64_t rsp_offset) {
  machine.state.is_reachable = false;
  const Word& rsp = machine.General(kRsp);
  if (address.tag == kReported || rsp.tag == kReported) return false;
  const int64_t wanted = machine.caller.return_bytes() - 8 * int64_t{address.id};
  if (address.tag != kReturnAddress || rsp.tag != kStackAddress || rsp.id != 0 ||
      rsp.value + rsp_offset != wanted) {
    machine.Fail(Check::kStackPointer, [&] {
      return Explanation{fmt::format("rsp is not back at the return address: it points at {}",
                                     Describe(machine, address))};
    });
    return false;
  }
  for (const Register id : kCalleeSavedRegisters)
    ExpectUnchanged(machine, Check::kCalleeSaved, id, 0, "on leaving");
  CheckNothingIsOwed(machine);
  if (machine.caller.patch_site && address.id == 0) {
    machine.Fail(Check::kPairing, [] {
      return Explanation{
          "the patch site's call gets no return, which upsets return prediction and breaks shadow "
          "stacks"};
    });
  }
  return true;
}

}  // namespace

Word CallerWord(const WordPlace& place) {
  return place.in_register ? Entry(place.reg, place.lane)
                           : Word{.tag = kCallerStack, .value = place.stack};
}

void Call(Machine& machine, const Word& target) {
  const uint32_t callee = machine.instance->SourceOf(*machine.current).callee.index;
  const bool is_body = callee != kNoIndex ? machine.spec.callees[callee].is_original()
                                          : target.tag == kReturnAddress && target.id == 1;
  const Placement& placement = *machine.placement;
  CheckStackAlignment(machine, is_body && placement.end.stack_align > 16
                                   ? placement.end.stack_align
                                   : machine.caller.stack_alignment);
  if (!is_body && target.tag != kSymbol && target.tag > kOpaque &&
      machine.current->a.kind != Kind::kWord) {
    machine.Fail(Check::kCallee, [&] {
      return Explanation{fmt::format("this calls {}", Describe(machine, target))};
    });
  }
  if (std::exchange(machine.state.x87_depth, 0) != 0) {
    machine.Fail(Check::kCallee,
                 [] { return Explanation{"the x87 stack must be empty at a call"}; });
  }
  if (is_body) CheckArguments(machine, 0);
  CheckCalleeIsDue(machine);
  if (target.tag == kSymbol) machine.called_symbols.push_back(target.id);

  machine.Spoil(kVolatileRegisters);
  machine.General(kRax) = {kOpaque};
  for (int64_t below = -8; Word* cell = machine.Cell(machine.General(kRsp), below); below -= 8)
    *cell = {};
  for (size_t i = 0; i < machine.caller.shares.size(); ++i) {
    const auto locates_it = [&](const Instruction* effect) {
      return effect->action.is(ClaimKind::kReturns) && effect->a.kind == Kind::kWord &&
             SameScalar(effect->a, machine.caller.shares[i]);
    };
    if (std::ranges::none_of(machine.effects, locates_it))
      *machine.Shared(i) = {.tag = kSpoiled, .id = machine.current->statement.index};
  }
  if (is_body) ReceiveResult(machine);
  ApplyEffects(machine);
}

void Return(Machine& machine, const Word& address) {
  if (!CheckExit(machine, address, 0)) return;
  address.id == 0 ? CheckResult(machine) : CheckArguments(machine, 8);
}

void EnterBody(Machine& machine) {
  const Word* top = machine.Cell(machine.General(kRsp));
  const Word address = top != nullptr ? *top : Word{kOpaque};
  if (!CheckExit(machine, address, 8)) return;
  if (address.id != 0)
    machine.Fail(Check::kStackPointer,
                 [] { return Explanation{"the body would return into its own start"}; });
  CheckArguments(machine, 8);
}

}  // namespace trampc
