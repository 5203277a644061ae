#include "compiler/check/search/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/instantiate/work_limit.h"

namespace trampc::search {
namespace {

constexpr size_t kStepsForAValue = 8;

// A symbol is named by its path, as in a case file.
Value MakeValue(const Draft& draft, std::string& path, Case& storage) {
  const Kind kind = draft.value.kind;
  if (kind == Kind::kText) return storage.MakeText(draft.text);
  if (kind == Kind::kWord && draft.value.symbol != 0) return storage.MakeSymbol(path);
  if (kind != Kind::kList && kind != Kind::kRecord) return draft.value;
  WorkLimit::Charge(kStepsForAValue * draft.items.size());
  std::vector<Value> items(draft.items.size());
  const size_t length = path.size();
  for (size_t i = 0; i < items.size(); ++i, path.resize(length)) {
    if (!draft.items[i].is_given()) continue;
    if (kind == Kind::kList) path.append("[").append(std::to_string(i)).append("]");
    if (kind == Kind::kRecord) path.append(".").append(draft.items[i].field->name);
    items[i] = MakeValue(draft.items[i], path, storage);
  }
  return kind == Kind::kList ? storage.MakeList(std::move(items))
                             : storage.MakeRecord(std::move(items));
}

void AddSimplest(const Spec& spec, const std::vector<Field>& fields, Draft& owner, size_t& count);

Draft Simplest(const Spec& spec, const Field& field, Kind kind, size_t& count) {
  if (++count > kMostValues)
    throw std::length_error(fmt::format("a case of more than {} values", kMostValues));
  const Domain& domain = field.domain;
  Draft draft{&field, {.kind = kind}};
  if (kind == Kind::kInt) draft.value.number = std::clamp<int64_t>(0, domain.low, domain.high);
  if (kind == Kind::kEnum) draft.value.number = domain.members[0];
  if (kind == Kind::kWord && domain.is_address) draft.value = UnknownAddress();
  if (kind == Kind::kRecord)
    AddSimplest(spec, spec.records[domain.type.detail].fields, draft, count);
  return draft;
}

void AddSimplest(const Spec& spec, const std::vector<Field>& fields, Draft& owner, size_t& count) {
  owner.items.reserve(fields.size());
  for (const Field& field : fields) {
    owner.items.push_back(field.fallback != kNoExpr || field.is_offset
                              ? Draft{&field}
                              : Simplest(spec, field, field.domain.type.kind, count));
  }
}

}  // namespace

Value UnknownAddress() {
  Value address{.kind = Kind::kWord};
  address.symbol = 1;
  return address;
}

Draft DraftOf(const Spec& spec, const Field& field, const Value& value) {
  if (value.kind == Kind::kText) return {&field, {.kind = Kind::kText}, *value.text};
  if (value.kind == Kind::kWord && value.symbol != 0) return {&field, UnknownAddress()};
  if (value.kind != Kind::kList && value.kind != Kind::kRecord) return {&field, value};
  Draft draft{&field, {.kind = value.kind}};
  for (uint32_t i = 0; i < value.size; ++i) {
    const Field& inner =
        value.kind == Kind::kList ? field : spec.records[field.domain.type.detail].fields[i];
    draft.items.push_back(DraftOf(spec, inner, value.items[i]));
  }
  return draft;
}

Draft DraftOf(const Spec& spec, const Case& input) {
  Draft whole;
  for (size_t i = 0; i < spec.inputs.size(); ++i)
    whole.items.push_back(DraftOf(spec, spec.inputs[i], input.inputs[i]));
  return whole;
}

Case MakeCase(const Spec& spec, const Draft& whole) {
  WorkLimit::Charge(kStepsForAValue * (whole.items.size() + 16));
  Case input(spec);
  std::string path;
  for (size_t i = 0; i < whole.items.size(); ++i) {
    const Draft& draft = whole.items[i];
    const bool has_its_symbol = draft.value.symbol != 0 && input.inputs[i].kind == Kind::kWord;
    if (!has_its_symbol) input.inputs[i] = MakeValue(draft, path = draft.field->name, input);
  }
  return input;
}

Draft SimplestDraft(const Spec& spec) {
  Draft whole;
  size_t count = 0;
  AddSimplest(spec, spec.inputs, whole, count);
  return whole;
}

Draft SimplestValue(const Spec& spec, const Field& field, Kind kind) {
  size_t count = 0;
  return Simplest(spec, field, kind, count);
}

size_t CountValues(const Draft& draft) {
  size_t count = 1;
  ForEachValue(draft, [&](const Draft&) { ++count; });
  return count;
}

}  // namespace trampc::search
