#include "compiler/diff/examples.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "compiler/cases/case_json.h"
#include "compiler/check/search/draft.h"
#include "compiler/check/witness.h"
#include "compiler/source/text.h"

namespace trampc::diff {
namespace {

std::string Dump(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// As a list, a set would say that the members which the case leaves out are false.
Json WithOpenSets(const Spec& spec, const Case& input) {
  Json object = CaseToJson(spec, input);
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    const std::string& name = spec.inputs[i].name;
    if (!spec.inputs[i].in_set || input.inputs[i].kind == Kind::kNone) continue;
    Json& set = object[name.substr(0, name.find('.'))];
    if (!set.is_object()) set = Json::object();
    set[name.substr(name.find('.') + 1)] = input.inputs[i].number != 0;
  }
  return object;
}

Case Edited(const Spec& spec, const Case& input, const auto& edit) {
  search::Draft whole = search::DraftOf(spec, input);
  search::ForEachValue(whole, edit);
  return search::MakeCase(spec, whole);
}

// With a number for each symbol. If the case has known addresses, it may need the rest near one.
Case WithAddresses(const Spec& spec, const Case& input, const CaseTest& still_shows) {
  std::vector<uint64_t> bases = {0x7f0000000000};
  Edited(spec, input, [&](const search::Draft& part) {
    if (part.value.is_constant() && part.field->domain.is_address)
      bases.push_back(part.value.number + uint64_t{0x1000000});
  });
  for (uint64_t address : bases) {
    Case whole = Edited(spec, input, [&](search::Draft& part) {
      if (part.value.symbol == 0) return;
      part.value = Value::Of(Kind::kWord, static_cast<int64_t>(address));
      address += 0x1000;
    });
    if (bases.size() == 1 || still_shows(whole)) return whole;
  }
  return input;
}

Outcome OutcomeOf(const Side& side) {
  const std::optional<Obstacle>& obstacle = side.obstacle ? side.obstacle : side.too_large;
  if (obstacle) return {obstacle->reason};
  return {"", side.instance().frame, side.code().bytes.size()};
}

}  // namespace

Example WriteCase(const Spec& shared, const Case& input, const CaseTest& still_shows) {
  Example example{Dump(WithOpenSets(shared, WithAddresses(shared, input, still_shows)))};
  try {
    // Signedness seldom matters, and only without it is the function given as a prototype.
    const Field& sign = shared.records[kArgumentRecord].fields[argument_field::kSigned];
    const Case plain = Edited(shared, input, [&](search::Draft& part) {
      if (part.field == &sign) part.value = {};
    });
    example.options = Trim(AsOptions(shared, still_shows(plain) ? plain : input));
    const Json whole = CaseToJson(shared, Complete(shared, input));
    if (still_shows(BindCase(shared, whole, {}))) example.json = Dump(whole);
  } catch (const InputError&) {
    return example;  // It lacks an input, and that is what it is a witness of.
  }
  return example;
}

Example WriteAccess(const Spec& shared, const AccessDifference& access) {
  Case offsets(shared);
  for (size_t i = 0; i < shared.inputs.size(); ++i) {
    if (shared.inputs[i].is_offset) offsets.inputs[i] = Value::Int(static_cast<int64_t>(8 * i));
  }
  Json object = {{"offset", access.offset},
                 {"size", access.size},
                 {"access", access.is_write ? "write" : "read"}};
  object.update(CaseToJson(shared, offsets));
  return {Dump(object), fmt::format("--offset {} --size {}{}", access.offset, access.size,
                                    access.is_write ? " --write" : "")};
}

InstructionDiff ShowOutcomes(Comparer& comparer, Example& example) {
  const Side& before = comparer.before;
  const Side& after = comparer.after;
  example.before = OutcomeOf(before);
  example.after = OutcomeOf(after);
  if (before.obstacle || after.obstacle) return {};
  comparer.frames.Start(before.instance().frame, after.instance().frame);
  example.successors = comparer.frames.successors();
  InstructionDiff instructions =
      DiffInstructions(before.spec, ListCode(before.instance(), before.code()), after.spec,
                       ListCode(after.instance(), after.code()));
  example.instructions = instructions.lines;
  return instructions;
}

}  // namespace trampc::diff
