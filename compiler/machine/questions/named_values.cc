// From the values that claims name to words.
#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

Word FrameAddress(Run& run, const Named& value) {
  Place place = MemoryPlace(kRbp, value.number);
  if (run.contract.hangs_on_entry) place.slot = value.slot;
  if (!value.is_others) return AddressOf(run, place);
  if (run.contract.hangs_on_entry && run.contract.slot(value.slot).anchor == SlotId::kNone)
    return OnOtherStack(run.sums, value.number);
  run.Fail(Check::kEvaluation,
           "`other` takes a slot at a known distance from an `--- entry ---` line");
  return Word::Reported();
}

// Returns false if nothing says what it held.
bool PeekAtEntry(Run& run, const Place& place, std::span<Byte> bytes) {
  if (place.is_register()) {
    std::copy_n(run.at_entry().Get(place.reg).begin() + place.is_high, bytes.size(), bytes.begin());
    return true;
  }
  std::optional<int64_t> offset =
      place.slot != SlotId::kNone ? StackOffsetOf(run, place) : std::nullopt;
  std::swap(run.path.state, run.workspace.at_entry);
  if (!offset) offset = StackOffsetOf(run, place);
  if (offset && *offset < Word::kStackReach) run.state().stack.Read(*offset, bytes);
  const bool is_known = offset || ReadRegions(run, place.segment, AddressOf(run, place), bytes);
  std::swap(run.path.state, run.workspace.at_entry);
  return is_known;
}

}  // namespace

void ReadAtEntry(Run& run, const Named& value, std::span<Byte> bytes) {
  std::ranges::fill(bytes, Byte());
  if (!PeekAtEntry(run, value.place, bytes) || std::ranges::any_of(bytes, &Byte::is_missing)) {
    run.Fail(Check::kEvaluation,
             "nothing says what this place held at entry; memory needs a `reads` in `on entry`");
    return std::fill(bytes.begin(), bytes.end(), Byte(Tag::kReported));
  }
  for (Byte& byte : bytes) {
    if (value.is_others && byte.tag() != Tag::kNumber && byte.tag() != Tag::kSymbol)
      byte = run.sums.Others(byte);
  }
}

Word WordOf(Run& run, const Named& value) {
  switch (value.kind) {
    case Named::Kind::kAddress: return run.sums.Make(Address{value.symbol, value.number});
    case Named::Kind::kFrameAddress: return FrameAddress(run, value);
    case Named::Kind::kArgument: return ArgumentWord(run, value.number);
    case Named::Kind::kResult: return Word::Named(Tag::kResult, value.number);
    case Named::Kind::kVerdict: return Word::Named(Tag::kVerdict);
    case Named::Kind::kToken: return Word::Named(Tag::kToken, value.number);
    case Named::Kind::kEnd:
      return run.sums.Make(run.program.origin.Plus(std::ssize(run.program.bytes)));
    case Named::Kind::kAtEntry: {
      Word word = Word::Constant(0);
      ReadAtEntry(run, value, std::span(word).first(std::min<size_t>(value.place.width, 8)));
      return word;
    }
  }
  throw std::logic_error("a claim names no value");
}

}  // namespace trampc::machine
