// Has what is read been written, and has nothing spoiled it since?
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

Explanation ExplainUnwritten(const Run& run, const Place& place, std::span<const Byte> bytes) {
  const auto missing = std::ranges::count_if(bytes, &Byte::is_missing);
  const bool is_certain =
      std::ranges::any_of(bytes, [](Byte byte) { return byte.tag() == Tag::kUnwritten; });
  Explanation explanation{fmt::format(
      "{} is read, but {}nothing has written {}", DescribePlace(run, place),
      is_certain ? "" : "on some path ",
      missing == std::ssize(bytes) ? "it"
                                   : fmt::format("{} of its {} bytes", missing, bytes.size()))};
  explanation.is_of_some_paths = !is_certain;
  NoteSlot(run, place.slot, "unwritten", explanation);
  return explanation;
}

}  // namespace

void ReportMissing(Run& run, const Place& place, std::span<Byte> bytes) {
  std::ranges::replace_if(bytes, &Byte::is_sealed, Byte::Opaque());
  const auto is_spoiled = [](Byte byte) { return byte.tag() == Tag::kSpoiled; };
  if (const auto spoiled = std::ranges::find_if(bytes, is_spoiled); spoiled != bytes.end()) {
    const bool is_waived = run.Fail(Check::kSpoiled, [&] {
      Explanation explanation{DescribePlace(run, place) +
                              " is read, but no longer holds its value"};
      NoteSpoiler(run, LineId{spoiled->name()}, explanation);
      return explanation;
    });
    std::ranges::replace_if(bytes, is_spoiled, is_waived ? Byte::Opaque() : Byte(Tag::kReported));
  }
  if (std::ranges::none_of(bytes, &Byte::is_missing)) return;
  run.Fail(Check::kUnwritten, [&] { return ExplainUnwritten(run, place, bytes); });
  // The paths on which it has been written are still checked.
  for (Byte& byte : bytes) byte = byte.tag() == Tag::kUnwritten ? Byte::Opaque() : byte.Plain();
}

void CheckFlagsAreLive(Run& run, isa::FlagSet read) {
  Flags& flags = run.state().flags;
  const isa::FlagSet spoiled = flags.spoiled & read;
  if (spoiled == 0) return;
  run.Fail(Check::kSpoiled, [&] {
    const auto named = std::ranges::find_if(
        isa::kFlagNames, [&](const isa::NamedFlag& it) { return (it.flag & spoiled) != 0; });
    Explanation explanation{fmt::format("the {} flag is read, but no longer holds its value",
                                        named != isa::kFlagNames.end() ? named->name : "system")};
    NoteSpoiler(run, flags.spoiler, explanation);
    return explanation;
  });
  flags.Write(spoiled);
  if ((spoiled & isa::kZero) != 0) run.state().ForgetTest();
}

}  // namespace trampc::machine
