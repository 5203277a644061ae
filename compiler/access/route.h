// The loads that an accepted access turns into, for the offsets of one case.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/access/flat_view.h"

namespace trampc {

// A displacement: a number, plus the offsets that the case does not give.
struct Displacement {
  int64_t known = 0;
  std::vector<std::string> missing;  // Names of inputs.

  std::string Text() const;
};

// Each displacement is from the pointer that was loaded before it; the first is from the context.
struct Route {
  std::vector<Displacement> pointers;
  Displacement value;

  std::set<std::string> Missing() const;
};

// To the first byte of a row's source, and to what an access really loads or stores.
Route FindRoute(const Spec& spec, const Case& input, const ViewRow& row);
Route FindRoute(const Spec& spec, const Case& input, const AcceptedAccess& accepted);

// Throws InputError, at `where`, unless `missing` is empty.
void RequireOffsets(const std::set<std::string>& missing, const Location& where);

}  // namespace trampc
