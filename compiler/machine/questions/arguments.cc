// Does the body get what the caller gave?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr const char* kAtBody = "when the body starts";
constexpr int64_t kCopyAlignment = 16;  // Of an argument that is passed by reference.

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

void ExpectStackWord(Run& run, int64_t stack_arguments, uint32_t word) {
  const WordPlace place{.stack = word};
  Expect(run, Check::kArguments, WordAtPlace(run.state(), place, stack_arguments),
         WordAtPlace(run.at_entry(), place, run.contract.return_bytes()), 8,
         [&] { return fmt::format("{}, its stack word {}", kAtBody, word); });
}

std::string DescribeWordPlace(const WordPlace& word) {
  const std::string place = word.in_register ? RegisterName(word.reg, word.width)
                                             : fmt::format("its stack word {}", word.stack);
  return word.by_reference ? fmt::format("word {} of what {} points at", word.part, place) : place;
}

void ExpectArgumentWord(Run& run, size_t index, const WordPlace& word, int64_t stack_arguments) {
  const int bytes = std::min(word.bytes, run.contract.arguments[index].bytes);
  if (bytes == 0) return;
  Word found = WordAtPlace(run.state(), word, stack_arguments);
  if (word.by_reference) {
    const Word pointer = found;
    PeekThrough(run, run.sums.Add(pointer, Word::Constant(8 * word.part)),
                std::span(found).first(bytes));
    const std::optional<int64_t> offset = pointer.stack_offset();
    const std::string how =
        offset && word.part == 0 ? Misalignment(run, *offset, kCopyAlignment) : "";
    if (!how.empty()) {
      run.Fail(Check::kArguments, [&] {
        return Explanation{fmt::format("{}, the address of the copy of argument {} {}", kAtBody,
                                       word.argument, how)};
      });
    }
  }
  Expect(run, Check::kArguments, found, ArgumentWord(run, index), bytes,
         [&] { return fmt::format("{}, {}", kAtBody, DescribeWordPlace(word)); });
}

// System V does not ask for it, but gcc and clang extend to 4 bytes, and clang's code relies on
// that.
void ExpectExtended(Run& run, const NarrowArgument& argument) {
  const WordPlace word = run.contract.body().arguments[argument.word];
  const Word found = run.state().General(word.reg);
  const Word given = ArgumentWord(run, argument.word);
  const bool comes_extended =
      run.contract.convention->extends_narrow && run.contract.arguments[argument.word].in_register;
  if ((comes_extended && Matches(found, given, 4)) || !Matches(found, given, word.bytes)) return;
  Word extended = given;
  std::fill(extended.begin() + word.bytes, extended.end(),
            argument.is_signed ? run.sums.SignOf(given[word.bytes - 1]) : Byte::Number(0));
  if (Matches(found, extended, 4)) return;
  run.Fail(Check::kArguments, [&] {
    return Explanation{fmt::format("{}, {} holds its argument, but not {}-extended to {}", kAtBody,
                                   RegisterName(word.reg, word.bytes),
                                   argument.is_signed ? "sign" : "zero",
                                   RegisterName(word.reg, 4))};
  });
}

// Any register that is still free may carry an unnamed argument, and al counts the vector ones.
void ExpectUnnamed(Run& run, const Contract::Unnamed& unnamed, int64_t stack_arguments) {
  const Convention& convention = *run.contract.convention;
  if (!convention.PlacesLike(*run.contract.body().convention))
    return run.Doubt("nothing says where unnamed arguments go in the body's convention");
  if (!convention.by_position) {
    Expect(run, Check::kArguments, run.state().General(kRax), run.at_entry().General(kRax), 1,
           [&] { return fmt::format("{}, rax", kAtBody); });
  }
  for (const Register id : std::span(convention.arguments).subspan(unnamed.general))
    ExpectUnchanged(run, Check::kArguments, {id, 8}, kAtBody);
  for (const Register id : std::span(convention.vector_arguments).subspan(unnamed.vector))
    ExpectUnchanged(run, Check::kArguments, {id, 16}, kAtBody);
  for (uint32_t word = run.contract.stack_words; word < unnamed.stack_words; ++word)
    ExpectStackWord(run, stack_arguments, word);
}

}  // namespace

Word WordAtPlace(const State& state, const WordPlace& place, int64_t stack_arguments) {
  if (place.in_register) return LaneOf(state, place.reg, place.lane);
  Word word;
  state.stack.Read(stack_arguments + 8 * int64_t{place.stack}, word);
  return word;
}

Word ArgumentWord(const Run& run, size_t index) {
  const WordPlace& place = run.contract.arguments[index];
  // A word of padding has no register.
  if (place.bytes == 0) return EntryWord(place.reg, place.lane);
  const Word word = WordAtPlace(run.at_entry(), place, run.contract.return_bytes());
  if (!place.by_reference) return word;
  const std::optional<Sum> start = run.sums.Split(word);
  for (const Region& region : run.workspace.regions) {
    if (region.kind == Region::Kind::kArgument && start && region.start.base == start->base)
      return run.at_entry().outside[region.first_word + place.part];
  }
  return Word::Reported();
}

void CheckArguments(Run& run, int64_t stack_arguments) {
  const Contract& contract = run.contract;
  const Contract::Body body = contract.body();
  CheckBodyIsDue(run);
  for (size_t i = 0; i < body.arguments.size(); ++i)
    ExpectArgumentWord(run, i, body.arguments[i], stack_arguments);
  for (const NarrowArgument& argument : contract.narrow_arguments) ExpectExtended(run, argument);
  if (body.result_in_memory) {
    const Register pointer = body.convention->arguments[0];
    const Word buffer = run.state().General(pointer);
    if (contract.result_in_memory) {
      Expect(run, Check::kArguments, buffer,
             run.at_entry().General(contract.convention->arguments[0]), 8,
             [&] { return fmt::format("{}, {}", kAtBody, RegisterName(pointer)); });
    } else {
      CheckResultBuffer(run, buffer);
    }
  }
  for (const SizedRegister passed : contract.passes)
    ExpectUnchanged(run, Check::kArguments, passed, kAtBody);
  ExpectShared(run, Check::kArguments, kAtBody);
  ExpectModes(run, Check::kArguments, kAtBody);
  if (contract.unnamed) ExpectUnnamed(run, *contract.unnamed, stack_arguments);
  CheckOwnClaims(run, run.claims.on_body, Check::kArguments, kAtBody);
}

}  // namespace trampc::machine
