#include "compiler/report/json.h"

#include <nlohmann/json.hpp>

#include "backend_x86/disassemble.h"
#include "backend_x86/listing.h"

namespace trampc {
namespace {

Json LayoutJson(const Spec& spec, const Frame& frame) {
  constexpr std::array kAreas = {"caller", "slots", "pushed"};
  Json layout = {{"frame_size", frame.size},
                 {"slots", Json::array()},
                 {"caller", Json::array()},
                 {"pushed", Json::array()}};
  for (size_t i = 0; i < spec.slots.size(); ++i) {
    const Slot& slot = spec.slots[i];
    const SlotPlace& place = frame.slots[i];
    if (!place.present) continue;
    const std::optional<int64_t> context = ContextOffset(spec, frame, i);
    Json offsets = Json::object();
    for (const Origin& origin : OriginsOf(spec, frame, i))
      offsets[origin.name] = place.offset - origin.offset;
    Json entry = {{"name", slot.name},
                  {"rbp", offsets.value("rbp", Json())},
                  {"ctx", context ? Json(place.offset - *context) : Json()},
                  {"size", slot.is_dynamic ? Json() : Json(place.size)}};
    if (spec.hangs_on_entry) entry["offsets"] = std::move(offsets);
    for (const BitField& field : spec.bit_fields) {
      if (field.bits == slot.bits)
        entry["fields"].push_back(
            {{"name", field.name}, {"bit", field.shift}, {"width", field.width}});
    }
    layout[kAreas[static_cast<size_t>(slot.area)]].push_back(std::move(entry));
  }
  return layout;
}

}  // namespace

std::string JsonLine(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string FormatLayoutJson(const Spec& spec, const Frame& frame) {
  return JsonLine(LayoutJson(spec, frame));
}

std::string FormatCodeJson(const Instance& instance, const Code& code) {
  constexpr std::array kKinds = {"abs64", "abs32", "rel32", "branch32", "got32"};
  Json result = {{"bytes", Hex(code.bytes)},
                 {"size", code.bytes.size()},
                 {"entry", code.entry},
                 {"relocations", Json::array()}};
  for (const Relocation& relocation : code.relocations) {
    result["relocations"].push_back(
        {{"offset", relocation.offset},
         {"kind", kKinds[static_cast<size_t>(relocation.kind)]},
         {"symbol",
          relocation.symbol != 0 ? Json(instance.input->SymbolName(relocation.symbol)) : Json()},
         {"addend", relocation.addend}});
  }
  result.update(LayoutJson(*instance.spec, instance.frame));
  Json& instructions = result["instructions"] = Json::array();
  for (const ListingLine& line : ListCode(instance, code)) {
    if (line.bytes.empty()) continue;
    instructions.push_back({{"offset", line.offset},
                            {"bytes", Hex(line.bytes)},
                            {"text", line.text},
                            {"slot", line.slot.empty() ? Json() : Json(line.slot)},
                            {"file", instance.spec->files[line.span.file].path},
                            {"line", line.span.line}});
  }
  return JsonLine(result);
}

std::string FormatRefusalJson(const Refusal& refusal) {
  return JsonLine({{"refused", refusal.Text()}, {"error", refusal.error}});
}

std::string FormatSpecJson(const Spec& spec) {
  Json covers = Json::array();
  for (const auto& [first, last] : spec.covers)
    covers.push_back({{"first", first.Text()}, {"last", last.Text()}});
  return JsonLine({{"name", spec.name},
                   {"file", spec.files[0].path},
                   {"covers", covers},
                   {"confirmed", spec.confirmed}});
}

}  // namespace trampc
