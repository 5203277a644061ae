// Numbers every case of a spec, if they are few.
#pragma once

#include <map>

#include "compiler/check/search/clues.h"
#include "compiler/check/search/draft.h"

namespace trampc::search {

inline constexpr size_t kFewCases = 20'000;

// An input that has a default is both left out and given at every value. Addresses are symbols.
class Enumeration {
 public:
  explicit Enumeration(const Clues& clues);

  bool are_few() const { return count_ <= kFewCases; }
  size_t count() const { return count_; }
  Draft At(size_t index) const;

 private:
  // These stop counting just past kFewCases.
  size_t CountFields(const std::vector<Field>& fields);
  size_t CountValuesOf(const Field& field, Kind kind);

  std::vector<Draft> FieldsAt(const std::vector<Field>& fields, size_t index) const;
  Draft ValueAt(const Field& field, Kind kind, size_t index) const;

  const Clues& clues_;
  std::map<const Field*, size_t> choices_;
  std::map<const Field*, size_t> element_choices_;
  size_t count_;
};

}  // namespace trampc::search
