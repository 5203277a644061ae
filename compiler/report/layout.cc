#include "compiler/report/layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/report/table.h"

namespace trampc {
namespace {

std::string DescribeContent(const Spec& spec, const Slot& slot) {
  std::vector<std::string> parts;
  for (const BitField& field : spec.bit_fields) {
    if (field.bits != slot.bits) continue;
    parts.push_back(fmt::format("{} {}", field.name, field.shift) +
                    (field.width > 1 ? fmt::format("..{}", field.shift + field.width - 1) : ""));
  }
  if (slot.type.detail != kNoIndex) {
    for (const StructMember& member : spec.structs[slot.type.detail].members)
      parts.push_back(fmt::format("{} +{}", member.name, member.offset));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

// What `frame_size` is counted from: a line, or a dynamic slot.
std::string TopOfFrameSize(const Spec& spec) {
  const uint32_t count = spec.slots_above_size;
  const auto line = std::ranges::find(spec.base_lines, count, &BaseLine::slots_above);
  if (line != spec.base_lines.end()) return RegisterName(line->reg);
  return spec.AnchorBelow(count) != kNoIndex ? spec.slots[count - 1].name : spec.frame_origin();
}

}  // namespace

std::string OffsetText(const Spec& spec, const Frame& frame, uint32_t slot, int64_t offset) {
  const Origin origin = OriginOf(spec, frame, slot);
  return fmt::format("{}{:+}", spec.slots[slot].anchor != kNoIndex ? origin.name : "",
                     offset - origin.offset);
}

std::string FormatLayout(const Spec& spec, const Frame& frame,
                         const std::map<uint32_t, std::string>& remarks, std::string_view indent) {
  std::vector<TableRow> rows = {{spec.frame_origin(),
                                 spec.frame_view() != nullptr ? spec.frame_view()->name : "",
                                 "size", "slot", ""}};
  const auto add_slot = [&](uint32_t i) {
    const Slot& slot = spec.slots[i];
    const SlotPlace& place = frame.slots[i];
    const auto remark = remarks.find(i);
    if (!place.takes_room() && remark == remarks.end()) return;
    std::string name = slot.name;
    if (slot.type.is_array && !slot.is_dynamic)
      name += fmt::format("[{}]", place.size / std::max(1U, slot.element_size));
    const std::optional<int64_t> context = ContextOffset(spec, frame, i);
    rows.push_back(
        {OffsetText(spec, frame, i, place.offset),
         context ? fmt::format("{:+}", place.offset - *context) : "",
         slot.is_dynamic ? "dynamic" : std::to_string(place.size), name,
         remark != remarks.end() ? "<- " + remark->second : DescribeContent(spec, slot)});
  };
  uint32_t next = 0;
  for (const Origin& line : LinesOf(spec, frame)) {
    while (next < line.slots_above) add_slot(next++);
    rows.push_back({line.name == "rsp"
                        ? fmt::format("--- rsp = {} - {} ---", TopOfFrameSize(spec), frame.size)
                        : fmt::format("--- {} ---", line.name)});
  }
  while (next < spec.slots.size()) add_slot(next++);
  return FormatTable(rows, "rrrll", indent);
}

}  // namespace trampc
