// A switch of stacks.
//
// The fiber that gives up rsp here comes back at this very instruction, when some other fiber runs
// the same code. So the run goes on with its own stack, as it left it, and with the registers of
// that other fiber. They hold what its own held, with "own" and "other" exchanged: if rax pointed
// at its own frame, it now points at the other's.
#include <utility>

#include "compiler/machine/run.h"

namespace trampc::machine {
namespace {

Byte AsOthers(Sums& sums, Byte byte) {
  switch (byte.tag()) {
    case Tag::kUnwritten:
    case Tag::kSpoiled:
    case Tag::kReported:
    case Tag::kNumber:
    case Tag::kSymbol: return byte;
    case Tag::kEntry:
    case Tag::kCallerStack:
    case Tag::kReturnAddress:
    case Tag::kPushed: return byte.Replaced(sums.Others(byte));
    // It may have come from the address of the other stack, which is now the code's own.
    default: return byte.Replaced(Byte(Tag::kLost));
  }
}

Word AsOthers(Sums& sums, Word word) {
  if (const std::optional<int64_t> own = word.stack_offset()) return OnOtherStack(sums, *own);
  if (const std::optional<int64_t> others = OffsetOnOtherStack(sums, word))
    return Word::Stack(*others);
  if (sums.AddressIn(word)) return word;
  for (Byte& byte : word) byte = AsOthers(sums, byte);
  return word;
}

}  // namespace

Word OnOtherStack(Sums& sums, int64_t offset) {
  return sums.Make(Sum{sums.Others(Byte(Tag::kStack)), offset});
}

std::optional<int64_t> OffsetOnOtherStack(Sums& sums, const Word& address) {
  const std::optional<Sum> sum = sums.Split(address);
  const bool is_there =
      sum && sum->base.tag() == Tag::kOthers && sums.SourceOf(sum->base).base == Byte(Tag::kStack);
  return is_there && std::abs(sum->number) < Word::kStackReach ? std::optional(sum->number)
                                                               : std::nullopt;
}

void SwitchStack(Run& run) {
  State& state = run.state();
  if (std::exchange(run.has_met_switch, true))
    run.Doubt("stacks are also switched elsewhere, and each switch was only held against itself");
  std::array<Word, kGeneralRegisters> generals = state.generals;
  for (Word& word : generals) word = AsOthers(run.sums, word);
  const Word controls = AsOthers(run.sums, state.controls);
  // The fiber that comes back here need not be the one that this one went to.
  state.ForgetAll(Tag::kOthers, run.sums);
  state.generals = generals;
  state.controls = controls;
  state.ForgetTest();
  state.vectors.Spoil(Vectors::kAll, Byte::Spoiled(run.line));
  state.flags.Spoil(isa::kStatusFlags, run.line);
  for (std::vector<Word>* words : {&state.x87, &state.shares, &state.outside})
    std::ranges::fill(*words, Word::Filled(Byte(Tag::kForeign)));
  state.shape.has_switched = true;
}

}  // namespace trampc::machine
