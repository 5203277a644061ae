#include "compiler/diff/frames.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <map>

#include "compiler/diff/common_subsequence.h"

namespace trampc::diff {
namespace {

int64_t OffsetOfView(const Spec& spec, const Frame& frame) {
  return spec.frame_view() != nullptr ? ComparableOffset(spec, frame, spec.frame_view()->base) : -8;
}

std::string DescribeSize(const SlotPlace& place) {
  return place.is_dynamic ? "any number of" : std::to_string(place.size);
}

std::string Enumerate(const std::vector<std::string>& names) {
  if (names.size() == 1) return "`" + names[0] + "`";
  return fmt::format("`{}` and `{}`", fmt::join(names.begin(), names.end() - 1, "`, `"),
                     names.back());
}

std::vector<std::string> OrderKeys(const Spec& spec) {
  std::vector<std::string> keys;
  keys.reserve(spec.slots.size());
  for (const Slot& slot : spec.slots)
    keys.push_back(fmt::format("{} {}", slot.name, static_cast<int>(slot.area)));
  return keys;
}

// The members of a slot and the bit fields that no view shows, by name: first bit and width.
std::map<std::string, std::pair<uint32_t, uint32_t>> PrivateParts(const Spec& spec,
                                                                  const Slot& slot) {
  std::map<std::string, std::pair<uint32_t, uint32_t>> parts;
  if (slot.type.detail != kNoIndex) {
    for (const StructMember& member : spec.structs[slot.type.detail].members)
      parts[member.name] = {8 * member.offset, 8 * member.size};
  }
  if (slot.bits == kNoIndex || std::ranges::count(spec.rows, slot.bits, &ViewRow::bits) > 0)
    return parts;
  for (const BitField& field : spec.bit_fields) {
    if (field.bits == slot.bits) parts[field.name] = {field.shift, field.width};
  }
  return parts;
}

}  // namespace

uint32_t SlotAt(const Frame& frame, std::optional<int64_t> address) {
  const auto slot = std::ranges::find_if(frame.slots, [&](const SlotPlace& place) {
    return address && place.offset <= *address && *address < place.end();
  });
  return slot != frame.slots.end() ? slot - frame.slots.begin() : kNoIndex;
}

std::string DescribeOffset(const Spec& spec, const Frame& frame, uint32_t slot) {
  if (spec.slots[slot].is_dynamic)
    return slot > 0 ? fmt::format("the bytes below `{}`", spec.slots[slot - 1].name) : "the top";
  const int64_t offset = frame.slots[slot].offset;
  const Origin origin = OriginOf(spec, frame, slot);
  const std::optional<int64_t> context = ContextOffset(spec, frame, slot);
  return fmt::format("{}{:+}", origin.name, offset - origin.offset) +
         (context ? fmt::format(" ({}{:+})", spec.frame_view()->name, offset - *context) : "");
}

FrameComparison::FrameComparison(const Spec& before, const Spec& after)
    : old_spec_(before), new_spec_(after), keeps_order_(before.slots.size()) {
  for (const Slot& slot : before.slots) namesakes_.push_back(IndexOf(after.slots, slot.name));
  for (const Slot& slot : after.slots)
    is_new_name_.push_back(IndexOf(before.slots, slot.name) == kNoIndex);
  for (const auto& [slot, twin] : CommonSubsequence(OrderKeys(before), OrderKeys(after)))
    keeps_order_[slot] = true;
}

void FrameComparison::Start(const Frame& before, const Frame& after) {
  old_ = &before;
  new_ = &after;
  causes_.clear();
  successors_.assign(before.slots.size(), kNoIndex);
  uint32_t unpaired = 0;
  for (uint32_t slot = 0; slot < before.slots.size(); ++slot) {
    if (!before.slots[slot].takes_room()) continue;
    if (const uint32_t twin = namesakes_[slot]; twin != kNoIndex) {
      if (after.slots[twin].takes_room()) successors_[slot] = twin;
      if (keeps_order_[slot]) unpaired = twin + 1;
      continue;
    }
    // A slot was renamed if a new name takes as much room between the same neighbours.
    for (uint32_t twin = unpaired; twin < after.slots.size(); ++twin) {
      if (!is_new_name_[twin] && after.slots[twin].takes_room()) break;
      if (after.slots[twin].size != before.slots[slot].size || !after.slots[twin].takes_room() ||
          new_spec_.slots[twin].area != old_spec_.slots[slot].area) {
        continue;
      }
      successors_[slot] = twin;
      unpaired = twin + 1;
      break;
    }
  }
}

bool FrameComparison::HaveSameShape() const {
  const auto shape = [](const Frame& frame) {
    std::vector<SlotPlace> places = frame.slots;
    std::erase_if(places, [](const SlotPlace& place) { return !place.takes_room(); });
    return places;
  };
  return old_->size == new_->size && shape(*old_) == shape(*new_);
}

void FrameComparison::AddCause(Difference difference, int64_t offset, Differences& differences) {
  // Slots that change only along with an earlier one are then shown under it.
  difference.cause = FirstCause();
  causes_.push_back({difference.key(), offset});
  differences.Add(std::move(difference));
}

bool FrameComparison::ChangedPlaces(uint32_t slot) const {
  if (old_spec_.slots[slot].area != new_spec_.slots[successors_[slot]].area) return true;
  for (uint32_t other = 0; !keeps_order_[slot] && other < successors_.size(); ++other) {
    if (successors_[other] != kNoIndex &&
        (other < slot) != (successors_[other] < successors_[slot]))
      return true;
  }
  return false;
}

int64_t FrameComparison::DistanceMoved(uint32_t slot) const {
  return ComparableOffset(new_spec_, *new_, successors_[slot]) -
         ComparableOffset(old_spec_, *old_, slot);
}

std::string FrameComparison::DescribeMove(uint32_t slot) const {
  const uint32_t twin = successors_[slot];
  const int64_t distance = DistanceMoved(slot);
  const bool is_known = distance != 0 && (old_spec_.slots[slot].anchor == kNoIndex) ==
                                             (new_spec_.slots[twin].anchor == kNoIndex);
  return fmt::format(
      "`{}` moves{} from {} to {}", new_spec_.slots[twin].name,
      is_known ? fmt::format(" {} {},", distance < 0 ? "down" : "up", std::abs(distance)) : "",
      DescribeOffset(old_spec_, *old_, slot), DescribeOffset(new_spec_, *new_, twin));
}

void FrameComparison::CompareParts(uint32_t slot, Differences& differences) const {
  const Slot& twin = new_spec_.slots[successors_[slot]];
  const auto parts = PrivateParts(old_spec_, old_spec_.slots[slot]);
  for (const auto& [name, place] : PrivateParts(new_spec_, twin)) {
    const auto found = parts.find(name);
    if (found == parts.end()) {
      // One that takes just the room of an old one was only renamed.
      if (std::ranges::count(parts, place, [](const auto& part) { return part.second; }) > 0)
        continue;
      differences.Add({"part added", twin.name + "." + name, Impact::kCompatible,
                       fmt::format("`{}.{}` is added at bits {}..{}", twin.name, name, place.first,
                                   place.first + place.second - 1),
                       twin.span});
    } else if (found->second != place) {
      differences.Add({"rearranged", twin.name, Impact::kCompatible,
                       fmt::format("`{}` takes another place inside `{}`", name, twin.name),
                       twin.span});
    }
  }
}

void FrameComparison::CompareSlot(uint32_t slot, Differences& differences) {
  const Slot& declared = old_spec_.slots[slot];
  const SlotPlace& place = old_->slots[slot];
  if (successors_[slot] == kNoIndex) {
    const bool is_declared = namesakes_[slot] != kNoIndex;
    return AddCause(
        {"slot removed", declared.name, Impact::kCompatible,
         fmt::format("slot `{}` is removed from {}", declared.name,
                     DescribeOffset(old_spec_, *old_, slot)),
         is_declared ? new_spec_.slots[namesakes_[slot]].span : declared.span, !is_declared},
        place.offset, differences);
  }
  const Slot& twin = new_spec_.slots[successors_[slot]];
  const SlotPlace& now = new_->slots[successors_[slot]];
  if (now.size != place.size) {
    AddCause(
        {"slot resized", twin.name, Impact::kCompatible,
         fmt::format("slot `{}` goes from {} to {} bytes, at {}", twin.name, DescribeSize(place),
                     DescribeSize(now), DescribeOffset(new_spec_, *new_, successors_[slot])),
         twin.span},
        place.offset, differences);
  } else if (declared.area != twin.area && DistanceMoved(slot) == 0) {
    constexpr std::array kAreas = {"the caller's area", "the frame",
                                   "the words pushed below the frame"};
    AddCause({"slot moved", twin.name, Impact::kCompatible,
              fmt::format("slot `{}` moves from {} into {}, at {}", twin.name,
                          kAreas[static_cast<size_t>(declared.area)],
                          kAreas[static_cast<size_t>(twin.area)],
                          DescribeOffset(new_spec_, *new_, successors_[slot])),
              twin.span},
             place.offset, differences);
  } else if (ChangedPlaces(slot)) {
    AddCause(
        {"slot moved", twin.name, Impact::kCompatible, "slot " + DescribeMove(slot), twin.span},
        place.offset, differences);
  }
  CompareParts(slot, differences);
}

void FrameComparison::FindCauses(Differences& differences) {
  // Padding is a cause only when nothing else is.
  for (const bool pads : {false, true}) {
    for (uint32_t slot = 0; slot < old_->slots.size(); ++slot) {
      if (old_->slots[slot].takes_room() && old_spec_.slots[slot].is_pad() == pads)
        CompareSlot(slot, differences);
    }
    int64_t old_offset = INT32_MAX;
    for (uint32_t twin = 0; twin < new_->slots.size(); ++twin) {
      const Slot& slot = new_spec_.slots[twin];
      const SlotPlace& place = new_->slots[twin];
      if (const auto from = std::ranges::find(successors_, twin); from != successors_.end()) {
        old_offset = old_->slots[from - successors_.begin()].offset;
      } else if (place.takes_room() && slot.is_pad() == pads) {
        AddCause({"slot added", slot.name, Impact::kCompatible,
                  fmt::format("slot `{}` is added at {}, {} bytes", slot.name,
                              DescribeOffset(new_spec_, *new_, twin), DescribeSize(place)),
                  slot.span},
                 old_offset - 1, differences);
      }
    }
    if (!causes_.empty()) return;
  }
  for (uint32_t slot = 0; slot < successors_.size(); ++slot) {
    const uint32_t twin = successors_[slot];
    if (twin == kNoIndex || DistanceMoved(slot) == 0) continue;
    return AddCause({"slot moved", new_spec_.slots[twin].name, Impact::kCompatible,
                     "slot " + DescribeMove(slot), new_spec_.slots[twin].span},
                    old_->slots[slot].offset, differences);
  }
}

std::string FrameComparison::CauseOfLoss(const Promise& promise) const {
  const uint32_t view = IndexOf(old_spec_.views, promise.position.view);
  const uint32_t slot = SlotAt(*old_, promise.address);
  if (view == kNoIndex || slot == kNoIndex) return "";
  const uint32_t base = old_spec_.views[view].base;
  const auto [low, high] = std::minmax(old_->slots[slot].offset, old_->slots[base].offset);
  for (const Cause& cause : causes_) {
    if (cause.offset >= low && cause.offset <= high) return cause.key;
  }
  return "";
}

std::string FrameComparison::CauseAt(std::optional<int64_t> address) const {
  const uint32_t slot = SlotAt(*new_, address);
  const std::string key = slot != kNoIndex ? "slot added " + new_spec_.slots[slot].name : "";
  return std::ranges::count(causes_, key, &Cause::key) > 0 ? key : "";
}

std::vector<std::string> FrameComparison::DescribeMoves(std::string_view except) const {
  const int64_t origin_moves = OffsetOfView(new_spec_, *new_) - OffsetOfView(old_spec_, *old_);
  std::vector<std::pair<int64_t, std::vector<uint32_t>>> groups;
  std::vector<std::string> staying;
  for (uint32_t slot = 0; slot < successors_.size(); ++slot) {
    const uint32_t twin = successors_[slot];
    if (twin == kNoIndex || new_spec_.slots[twin].name == except) continue;
    const int64_t distance = DistanceMoved(slot);
    const bool is_callers = old_spec_.slots[slot].area == Slot::Area::kCaller;
    if (distance == 0 && (is_callers || origin_moves == 0)) {
      if (!is_callers) staying.push_back(new_spec_.slots[twin].name);
      continue;
    }
    if (groups.empty() || groups.back().first != distance) groups.push_back({distance, {}});
    groups.back().second.push_back(slot);
  }
  std::vector<std::string> lines;
  for (const auto& [distance, slots] : groups) {
    std::vector<std::string> others;
    for (const uint32_t slot : std::span(slots).subspan(1))
      others.push_back(new_spec_.slots[successors_[slot]].name);
    lines.push_back(DescribeMove(slots[0]) + (others.empty() ? "" : ", with " + Enumerate(others)));
  }
  if (!staying.empty())
    lines.push_back(Enumerate(staying) + (staying.size() == 1 ? " stays" : " stay"));
  return lines;
}

}  // namespace trampc::diff
