#include "compiler/check/search/enumerate.h"

#include <algorithm>

namespace trampc::search {
namespace {

constexpr size_t kMany = kFewCases + 1;

}  // namespace

Enumeration::Enumeration(const Clues& clues)
    : clues_(clues),
      count_(clues.compared_words.empty() && !clues.address_values_matter
                 ? CountFields(clues.spec.inputs)
                 : kMany) {}

size_t Enumeration::CountFields(const std::vector<Field>& fields) {
  size_t product = 1;
  for (const Field& field : fields) {
    if (!choices_.contains(&field)) {
      choices_[&field] = clues_.unread.contains(&field) || field.is_offset
                             ? 1
                             : HasDefault(field) + CountValuesOf(field, field.domain.type.kind);
    }
    product = std::min(product * choices_[&field], kMany);
  }
  return product;
}

size_t Enumeration::CountValuesOf(const Field& field, Kind kind) {
  const Domain& domain = field.domain;
  switch (kind) {
    case Kind::kBool: return 2;
    case Kind::kEnum: return domain.members.size();
    case Kind::kInt:
      return std::min(static_cast<uint64_t>(domain.high) - domain.low, kFewCases) + 1;
    case Kind::kWord: return domain.is_address ? 1 : kMany;
    case Kind::kRecord:
      return domain.type.detail <= kWordRecord
                 ? kMany
                 : CountFields(clues_.spec.records[domain.type.detail].fields);
    case Kind::kList: {
      const size_t elements = element_choices_[&field] = CountValuesOf(field, domain.type.element);
      size_t lists = 1;
      for (uint32_t i = 0; i < domain.max_length; ++i)
        lists = std::min(1 + lists * elements, kMany);
      return lists;
    }
    default: return kMany;
  }
}

Draft Enumeration::At(size_t index) const { return {.items = FieldsAt(clues_.spec.inputs, index)}; }

std::vector<Draft> Enumeration::FieldsAt(const std::vector<Field>& fields, size_t index) const {
  std::vector<Draft> values;
  for (const Field& field : fields) {
    const size_t choice = index % choices_.at(&field);
    index /= choices_.at(&field);
    const bool is_optional = HasDefault(field) || field.is_offset;
    const Kind kind = field.domain.type.kind;
    values.push_back(is_optional && choice == 0       ? Draft{&field}
                     : clues_.unread.contains(&field) ? SimplestValue(clues_.spec, field, kind)
                                                      : ValueAt(field, kind, choice - is_optional));
  }
  return values;
}

Draft Enumeration::ValueAt(const Field& field, Kind kind, size_t index) const {
  const Domain& domain = field.domain;
  Draft draft{&field, Value::Of(kind, 0)};
  if (kind == Kind::kBool) draft.value.number = static_cast<int64_t>(index);
  if (kind == Kind::kInt) draft.value.number = domain.low + static_cast<int64_t>(index);
  if (kind == Kind::kEnum) draft.value.number = domain.members[index];
  if (kind == Kind::kWord) draft.value = UnknownAddress();
  if (kind == Kind::kRecord)
    draft.items = FieldsAt(clues_.spec.records[domain.type.detail].fields, index);
  // The elements are the digits of the index, in a numbering that has no zero.
  for (; kind == Kind::kList && index > 0; index /= element_choices_.at(&field))
    draft.items.push_back(
        ValueAt(field, domain.type.element, --index % element_choices_.at(&field)));
  return draft;
}

}  // namespace trampc::search
