// Does the body get what the caller gave?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr const char* kAtBody = "when the body starts";

void CheckBodyIsDue(Run& run) {
  const Duties& duties = run.state().duties;
  if (!run.contract.has_body) {
    run.Fail(Check::kResult, "there is no body to run");
  } else if ((duties.progress & Duties::kAfterBody) != 0) {
    run.Fail(Check::kResult, "the body is run a second time");
  } else if (duties.progress != Duties::kBeforeBody || duties.has_untested_verdict) {
    run.Fail(Check::kResult, "the body is run even if a hook's verdict says otherwise");
  }
}

void ExpectStackWord(Run& run, int64_t stack_arguments, uint32_t word, int bytes) {
  Word found;
  run.state().stack.Read(stack_arguments + 8 * int64_t{word}, found);
  Expect(run, Check::kArguments, found, Word::Named(Tag::kCallerStack, word), bytes,
         [&] { return fmt::format("{}, its stack word {}", kAtBody, word); });
}

// The ABI does not ask for it, but gcc and clang extend to 4 bytes, and clang's code relies on
// that.
void ExpectExtended(Run& run, const NarrowArgument& argument) {
  const auto word = std::ranges::find(run.contract.arguments, argument.reg, &WordPlace::reg);
  const Word found = run.state().General(argument.reg);
  const Word given = EntryWord(argument.reg);
  if (Matches(found, given, 4) || !Matches(found, given, word->bytes)) return;
  Word extended = given;
  std::fill(extended.begin() + word->bytes, extended.end(),
            argument.is_signed ? run.sums.SignOf(given[word->bytes - 1]) : Byte::Number(0));
  if (Matches(found, extended, 4)) return;
  run.Fail(Check::kArguments, [&] {
    return Explanation{fmt::format("{}, {} holds its argument, but not {}-extended to {}", kAtBody,
                                   RegisterName(argument.reg, word->bytes),
                                   argument.is_signed ? "sign" : "zero",
                                   RegisterName(argument.reg, 4))};
  });
}

// Any register that is still free may carry an unnamed argument, and al counts the vector ones.
void ExpectUnnamed(Run& run, const Contract::Unnamed& unnamed, int64_t stack_arguments) {
  Expect(run, Check::kArguments, run.state().General(kRax), EntryWord(kRax), 1,
         [&] { return fmt::format("{}, rax", kAtBody); });
  for (const Register id : std::span(kArgumentRegisters).subspan(unnamed.general))
    ExpectUnchanged(run, Check::kArguments, {id, 8}, kAtBody);
  for (auto number = static_cast<int>(unnamed.vector); number < kVectorArgumentRegisters; ++number)
    ExpectUnchanged(run, Check::kArguments, {VectorRegister(number), 16}, kAtBody);
  for (uint32_t word = run.contract.stack_words; word < unnamed.stack_words; ++word)
    ExpectStackWord(run, stack_arguments, word, 8);
}

}  // namespace

Word CallerWord(const WordPlace& place) {
  return place.in_register ? EntryWord(place.reg, place.lane)
                           : Word::Named(Tag::kCallerStack, place.stack);
}

void CheckArguments(Run& run, int64_t stack_arguments) {
  const Contract& contract = run.contract;
  CheckBodyIsDue(run);
  for (const WordPlace& word : contract.arguments) {
    if (word.bytes == 0) continue;
    if (!word.in_register) {
      ExpectStackWord(run, stack_arguments, word.stack, word.bytes);
      continue;
    }
    Expect(run, Check::kArguments, LaneOf(run.state(), word.reg, word.lane), CallerWord(word),
           word.bytes,
           [&] { return fmt::format("{}, {}", kAtBody, RegisterName(word.reg, word.width)); });
  }
  for (const NarrowArgument& argument : contract.narrow_arguments) ExpectExtended(run, argument);
  if (contract.result_in_memory) ExpectUnchanged(run, Check::kArguments, {kRdi, 8}, kAtBody);
  for (const SizedRegister passed : contract.passes)
    ExpectUnchanged(run, Check::kArguments, passed, kAtBody);
  ExpectShared(run, Check::kArguments, kAtBody);
  ExpectModes(run, Check::kArguments, kAtBody);
  if (contract.unnamed) ExpectUnnamed(run, *contract.unnamed, stack_arguments);
}

}  // namespace trampc::machine
