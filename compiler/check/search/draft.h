// A case in a form that is easy to edit.
#pragma once

#include <string>
#include <vector>

#include "compiler/instantiate/case.h"

namespace trampc::search {

// No case is made that has more values than this.
inline constexpr size_t kMostValues = 100'000;

// A whole case, whose items are its inputs, or one value in it.
struct Draft {
  const Field* field = nullptr;  // For an element, that of its list.
  Value value;                   // Only the kind, of a list, a record or a text.
  std::string text;
  std::vector<Draft> items;

  bool is_given() const { return value.kind != Kind::kNone; }
  Kind kind() const { return is_given() ? value.kind : field->domain.type.kind; }
  bool is_argument() const {
    return kind() == Kind::kRecord && field->domain.type.detail == kArgumentRecord;
  }
};

inline bool HasDefault(const Field& field) { return field.fallback != kNoExpr; }

// An address that is not known. Each becomes a symbol of its own, so equal addresses are numbers.
Value UnknownAddress();

Draft DraftOf(const Spec& spec, const Case& input);
Draft DraftOf(const Spec& spec, const Field& field, const Value& value);
Case MakeCase(const Spec& spec, const Draft& whole);

// It leaves out all that has a default. Throws std::length_error past kMostValues.
Draft SimplestDraft(const Spec& spec);
// `kind` is that of the field, or of its elements.
Draft SimplestValue(const Spec& spec, const Field& field, Kind kind);

// Visits all the values inside `draft`, each before its own.
void ForEachValue(auto& draft, const auto& visit) {
  for (auto& item : draft.items) {
    visit(item);
    ForEachValue(item, visit);
  }
}

size_t CountValues(const Draft& draft);

}  // namespace trampc::search
