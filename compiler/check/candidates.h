// The values worth trying for an input, or for an element of a list.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/check/traits.h"
#include "compiler/instantiate/case.h"
#include "compiler/instantiate/placement.h"

namespace trampc {

// Each way in which a check falls short of every allowed input, in words.
using Bounds = std::set<std::string>;

// Every size up to this is tried. Larger values all travel in memory, and a few sizes are tried.
inline constexpr int64_t kLargestSizeTried = 64;

// The simplest comes first. In a record, a word that may be anything is left as Kind::kNone.
// The values point into `storage`.
std::vector<Value> Candidates(const Spec& spec, const Traits& traits, const Field& field,
                              Case& storage, Bounds& bounds);

// The candidate with a symbol, named from `path`, for each word that may be anything.
Value NameUnknownWords(const Spec& spec, const Value& value, uint32_t record,
                       const std::string& path, Case& storage);

// All that the ABI makes of an argument or result, as numbers to compare.
std::vector<int64_t> AbiShape(const Value& argument);

// Of two that a spec cannot tell apart, the better one to try has more bytes that matter.
bool IsMoreDemanding(const Value& argument, const Value& other);

}  // namespace trampc
