#include "compiler/report/frame_rows.h"

#include <fmt/format.h>

#include <algorithm>

namespace trampc {
namespace {

void AddElement(const Spec& spec, FrameRow row, std::vector<FrameRow>& rows) {
  const Slot& slot = spec.slots[row.slot];
  if (slot.type.detail != kNoIndex) {
    const std::vector<StructMember>& members = spec.structs[slot.type.detail].members;
    for (size_t i = members.size(); i-- > 0;) {
      const StructMember& member = members[i];
      if (member.size == 0) continue;
      rows.push_back(
          {row.slot, row.offset + member.offset, member.size, row.label + "." + member.name});
    }
    return;
  }
  for (const BitField& field : spec.bit_fields) {
    if (field.bits == slot.bits) row.fields.push_back(&field);
  }
  std::ranges::stable_sort(row.fields, std::greater(), &BitField::shift);
  rows.push_back(std::move(row));
}

}  // namespace

std::vector<FrameRow> FrameRows(const Spec& spec, const Frame& frame, int64_t longest) {
  std::vector<FrameRow> rows;
  for (uint32_t i = 0; i < spec.slots.size(); ++i) {
    const Slot& slot = spec.slots[i];
    const SlotPlace& place = frame.slots[i];
    if (slot.is_dynamic) rows.push_back({i, place.offset, 0, slot.name});
    if (place.size == 0) continue;
    const int64_t count = place.size / std::max(1U, slot.element_size);
    if (!slot.type.is_array || slot.is_pad()) {
      AddElement(spec, {i, place.offset, place.size, slot.name}, rows);
    } else if (count > (slot.element_size < 8 ? 1 : longest)) {
      rows.push_back({i, place.offset, place.size, fmt::format("{}[0..{}]", slot.name, count - 1)});
    } else {
      for (int64_t k = count; k-- > 0;) {
        AddElement(spec,
                   {i, place.offset + k * slot.element_size, slot.element_size,
                    fmt::format("{}[{}]", slot.name, k)},
                   rows);
      }
    }
  }
  return rows;
}

std::string SizeText(const FrameRow& row) {
  return row.size == 8   ? ""
         : row.size == 0 ? "dynamic"
         : row.size == 1 ? "1 byte"
                         : fmt::format("{} bytes", row.size);
}

std::string BitRange(const BitField& field) {
  return field.width == 1 ? std::to_string(field.shift)
                          : fmt::format("{}..{}", field.shift, field.shift + field.width - 1);
}

}  // namespace trampc
