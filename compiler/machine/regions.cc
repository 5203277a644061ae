#include "compiler/machine/regions.h"

#include <fmt/format.h>

#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// The position in `region` of the byte that is `index` past `at`, if it lies there.
std::optional<size_t> PositionIn(const Region& region, Segment segment, const Sum& at,
                                 size_t index) {
  const uint64_t position = static_cast<uint64_t>(at.number) + index - region.start.number;
  const bool is_inside = region.segment == segment && region.start.base == at.base &&
                         position < static_cast<uint64_t>(region.size);
  return is_inside ? std::optional(position) : std::nullopt;
}

// Where regions overlap, the first has the byte.
bool ForEachRegionByte(Run& run, Segment segment, const Word& pointer, size_t count,
                       const auto& visit) {
  const std::vector<Region>& regions = run.workspace.regions;
  const std::optional<Sum> at = regions.empty() ? std::nullopt : run.sums.Split(pointer);
  size_t found = 0;
  for (size_t index = 0; at && index < count; ++index) {
    for (const Region& region : regions) {
      const std::optional<size_t> position = PositionIn(region, segment, *at, index);
      if (!position) continue;
      visit(run.state().outside[region.first_word + *position / 8][*position % 8], index);
      ++found;
      break;
    }
  }
  return found == count;
}

}  // namespace

void AddRegion(Run& run, Region region) {
  std::vector<Word>& outside = run.state().outside;
  region.first_word = outside.size();
  for (int64_t at = 0; at < region.size; at += 8)
    outside.push_back(Word::Named(Tag::kOutside, outside.size()));
  run.workspace.regions.push_back(region);
}

void ForgetSharedRegions(Run& run) {
  for (const Region& region : run.workspace.regions) {
    const Tag base = region.start.base.tag();
    const bool is_constant = !region.is_writable && (base == Tag::kSymbol || base == Tag::kNumber);
    if (region.kind != Region::Kind::kGiven || is_constant) continue;
    WriteRegions(run, region.segment, run.sums.Make(region.start),
                 std::vector(region.size, Byte(Tag::kForeign)));
  }
}

bool ReadRegions(Run& run, Segment segment, const Word& pointer, std::span<Byte> bytes) {
  return ForEachRegionByte(run, segment, pointer, bytes.size(),
                           [&](const Byte& held, size_t index) { bytes[index] = held; });
}

bool WriteRegions(Run& run, Segment segment, const Word& pointer, std::span<const Byte> bytes) {
  return ForEachRegionByte(run, segment, pointer, bytes.size(),
                           [&](Byte& held, size_t index) { held = bytes[index]; });
}

bool ReportMisuseOfRegion(Run& run, const Place& place, const Word& pointer, bool stores) {
  const std::vector<Region>& regions = run.workspace.regions;
  const std::optional<Sum> at = regions.empty() ? std::nullopt : run.sums.Split(pointer);
  for (size_t index = 0; at && index < place.width; ++index) {
    const Region* left = nullptr;
    bool is_inside = false;
    bool is_writable = false;
    for (const Region& region : regions) {
      const bool has_it = PositionIn(region, place.segment, *at, index).has_value();
      is_inside |= has_it;
      is_writable |= has_it && region.is_writable;
      if (region.kind != Region::Kind::kGiven && region.start.base == at->base) left = &region;
    }
    if (is_inside ? is_writable || !stores : left == nullptr) continue;
    run.Fail(Check::kBounds, [&] {
      return Explanation{fmt::format(
          "this {} {}, {}", stores ? "stores to" : "loads from", DescribePlace(run, place),
          is_inside ? "which no `writes` of `on entry` allows"
                    : fmt::format("but the {} there has {} bytes",
                                  left->kind == Region::Kind::kResult ? "result" : "argument",
                                  left->size))};
    });
    return true;
  }
  return false;
}

}  // namespace trampc::machine
