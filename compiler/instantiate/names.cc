#include "compiler/instantiate/names.h"

#include <fmt/format.h>

namespace trampc {
namespace {

std::string Selectors(const Spec& spec, Type type, int64_t offset) {
  const int64_t stride =
      type.detail == kNoIndex ? type.width : std::max(1U, spec.structs[type.detail].size);
  std::string text;
  if (type.is_array) {
    const int64_t within = (offset % stride + stride) % stride;
    text = fmt::format("[{}]", (offset - within) / stride);
    offset = within;
  }
  if (type.detail != kNoIndex) {
    for (const StructMember& member : spec.structs[type.detail].members) {
      if (offset < member.offset || offset >= member.offset + member.size) continue;
      return fmt::format("{}.{}{}", text, member.name,
                         Selectors(spec, member.type, offset - member.offset));
    }
  }
  return offset == 0 ? text : fmt::format("{}{:+}", text, offset);
}

}  // namespace

std::string PlaceName(const Instance& instance, const Value& place, bool whole) {
  const Slot& slot = instance.spec->slots[place.slot];
  const int64_t offset = place.number - instance.frame.slots[place.slot].offset;
  if (offset == 0 && (whole || place.kind == Kind::kSlotAddress)) return slot.name;
  return slot.name + Selectors(*instance.spec, slot.type, offset);
}

std::string WordName(const Case& input, const Value& word) {
  if (word.symbol != 0)
    return input.SymbolName(word.symbol) +
           (word.number != 0 ? fmt::format("{:+}", word.number) : "");
  if (word.kind == Kind::kInt) return fmt::format("{:#x}", word.number);
  return fmt::format("{:#x}", static_cast<uint64_t>(word.number));
}

}  // namespace trampc
