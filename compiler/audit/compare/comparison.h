// What `verify` says of one case, as text or as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/compare/differences.h"
#include "compiler/cases/case_json.h"
#include "compiler/instantiate/instance.h"

namespace trampc::audit {

struct Comparison {
  std::string side;  // Where the given code is from: "case" or "binary".
  size_t given_size = 0;
  std::optional<Refusal> refusal;
  std::vector<Difference> differences;

  bool matches() const { return !refusal && differences.empty(); }
};

// Indented lines, for one that does not match. `code` is what the spec emitted, unless it refused.
std::string DescribeComparison(const Comparison& comparison, const Instance& instance,
                               const Code& code);

// Adds its fields to `object`.
void AddComparison(const Comparison& comparison, const Instance& instance, const Code& code,
                   Json& object);

}  // namespace trampc::audit
