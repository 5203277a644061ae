// Values and places in the words of a finding.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/frame.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

std::string DescribeCallerWord(const Run& run, Byte byte) {
  const auto id = static_cast<Register>(byte.name() / 8);
  std::string where = byte.tag() == Tag::kCallerStack
                          ? fmt::format("the caller's stack word {}", byte.name())
                      : byte.tag() == Tag::kOutside ? "a word of the caller's memory"
                      : id == kNoRegister           ? "the caller's control words"
                                                    : "the caller's " + RegisterName(id);
  const std::span<const WordPlace> words = run.contract.arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i].bytes != 0 && ArgumentWord(run, i).front() == byte)
      return fmt::format("{} {} ({})", kArgumentWord, i, where);
  }
  return where;
}

std::string DescribeStackAddress(const Run& run, int64_t offset) {
  const auto found = SlotInStack(run.contract, run.state(), offset);
  if (!found) return fmt::format("the entry rsp{:+}", offset);
  return fmt::format("the address of `{}`",
                     run.annotations.PlaceName(found->first, found->second, 0));
}

std::string DescribeSum(const Run& run, Sum sum) {
  if (sum.base.tag() == Tag::kOthers) {
    const Byte own = run.sums.SourceOf(sum.base).base;
    if (own.tag() == Tag::kStack)
      return DescribeStackAddress(run, sum.number) + " on the other stack";
    if (sum.number == 0) return Describe(run, Word::Named(own)) + " in the other fiber";
  }
  if (sum.base.tag() != Tag::kSymbol)
    return fmt::format("{}, plus {}", Describe(run, Word::Named(sum.base)), sum.number);
  const std::string added = sum.number != 0 ? fmt::format("{:+}", sum.number) : "";
  if (sum.base.name() == Address::kOwnCode) return "the address of the code" + added;
  return fmt::format("`{}{}`", run.annotations.SymbolName(sum.base.name()), added);
}

// The value that `byte` is a part of.
std::string DescribeSource(const Run& run, Byte byte) {
  const uint32_t name = byte.name();
  switch (byte.tag()) {
    case Tag::kUnwritten: return "nothing that was written";
    case Tag::kSpoiled: return "a value that was spoiled";
    case Tag::kReported:
    case Tag::kNumber:
    case Tag::kForeign:
    case Tag::kSignOf: return "some other value";
    case Tag::kLost: return "a value that was computed from an address in the stack";
    case Tag::kFlags: return "the saved flags";
    case Tag::kSaveMark: return "a part of a saved state";
    case Tag::kStack: return DescribeStackAddress(run, int64_t{name} - Word::kStackReach);
    case Tag::kOthers:
    case Tag::kSymbol: return DescribeSum(run, {byte});
    case Tag::kSum: return DescribeSum(run, run.sums.SourceOf(byte));
    case Tag::kPushed: return fmt::format("the caller's pushed word {}", name);
    case Tag::kOutside:
    case Tag::kEntry:
    case Tag::kCallerStack: return DescribeCallerWord(run, byte);
    case Tag::kReturnAddress:
      return name == static_cast<uint32_t>(Return::kToCaller)
                 ? "the return address into the caller"
                 : "the return address into the function";
    case Tag::kToken:
      // The upper half of the names is for results that no claim names.
      return name >= Byte::kNames / 2 ? "what a callee returned"
                                      : fmt::format("`{}`", run.annotations.TokenName(name));
    case Tag::kResult: return name == 0 ? "the result" : fmt::format("word {} of the result", name);
    case Tag::kVerdict:
    case Tag::kOverride: return "a hook's verdict";
    case Tag::kOwned: return fmt::format("the word of owner {}", run.sums.SourceOf(byte).number);
    case Tag::kShared: return "the shared thread-local word";
  }
  throw std::logic_error("a byte has no tag");
}

}  // namespace

std::string Describe(const Run& run, const Word& word, int bytes) {
  Word plain = word.Low(bytes);
  for (Byte& byte : plain) byte = byte.is_sealed() ? Byte(Tag::kSaveMark) : byte.Plain();
  const Byte first = plain.front();
  const bool is_doubtful =
      word.front().is_missing() && first.tag() != Tag::kUnwritten && first.tag() != Tag::kSpoiled;
  const char* const paths = is_doubtful ? " on some paths only" : "";
  if (const std::optional<uint64_t> number = plain.constant())
    return fmt::format("{:#x}{}", *number, paths);
  if (std::ranges::all_of(plain, [](Byte byte) { return byte.tag() == Tag::kNumber; }) &&
      (plain.bits().unknown & MaskOf(bytes)) != MaskOf(bytes))
    return fmt::format("a number of which only some bits are known{}", paths);

  std::string source = DescribeSource(run, first.Part(0)) + paths;
  if (!first.has_identity() || first.tag() == Tag::kNumber || first.tag() == Tag::kSignOf)
    return first.tag() == Tag::kNumber && plain.has(Tag::kUnwritten) ? "a number in part of it only"
                                                                     : source;
  if (first.part() != 0) return fmt::format("{}, from its byte {} on", source, first.part());
  int intact = 1;
  while (intact < bytes && word[intact] == word.front().Part(intact)) ++intact;
  if (intact == bytes) return source;
  return fmt::format("the low {} of {}",
                     intact == 4   ? "half"
                     : intact == 1 ? "byte"
                                   : fmt::format("{} bytes", intact),
                     source);
}

std::string DescribePlace(const Run& run, const Place& place) {
  if (place.is_register())
    return RegisterName({place.reg, static_cast<uint8_t>(place.width), place.is_high});
  if (place.slot != SlotId::kNone)
    return fmt::format("`{}`", run.annotations.PlaceName(place.slot, place.number, place.width));
  if (place.reg == kNoRegister && place.index == kNoRegister) return "this word of memory";
  std::string terms = place.reg != kNoRegister ? RegisterName(place.reg) : "";
  if (place.index != kNoRegister)
    terms +=
        fmt::format("{}{}*{}", terms.empty() ? "" : "+", RegisterName(place.index), place.scale);
  if (place.symbol != 0) terms += "+" + run.annotations.SymbolName(place.symbol);
  return fmt::format("[{}{:+}]", terms, place.number);
}

void NoteSlot(const Run& run, SlotId id, std::string remark, Explanation& explanation) {
  if (id == SlotId::kNone) return;
  const Slot& slot = run.contract.slot(id);
  explanation.notes.emplace_back(slot.span, fmt::format("`{}` is declared here", slot.name));
  explanation.remarks[static_cast<uint32_t>(id)] = std::move(remark);
}

void NoteSpoiler(const Run& run, LineId spoiler, Explanation& explanation) {
  const auto uses = run.annotations.UsesOf(spoiler);
  explanation.notes.emplace_back(uses.empty() ? run.annotations.SpanOf(spoiler) : uses.back().first,
                                 "this spoiled it");
}

}  // namespace trampc::machine
