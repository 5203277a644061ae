// What the two oracle tests share: which seeds they try, and how they count what they see.
#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <optional>
#include <string>

#include "compiler/resolve/resolve.h"
#include "tests/support/short_run.h"

namespace trampc::testing {

// Each spec has a seed of its own, so TRAMPC_SEED=N TRAMPC_SPECS=1 repeats one.
inline uint64_t FirstSeed() { return NumberFromEnvironment("TRAMPC_SEED", 1); }
inline uint64_t CountOfSpecs(uint64_t usual) {
  return NumberFromEnvironment("TRAMPC_SPECS", IsShortRun() ? usual / 10 : usual);
}

inline Spec Resolve(const std::string& text) {
  return ResolveSpec("test.tramp", {[&](const std::string&) { return std::optional(text); }, {}});
}

// A mistake may be one that the resolver sees.
inline std::optional<Spec> TryToResolve(const std::string& text) {
  try {
    return Resolve(text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

class Tally {
 public:
  void Add(const std::string& what, uint64_t seed, uint64_t count = 1) {
    rows_.try_emplace(what, Row{0, seed}).first->second.count += count;
  }
  uint64_t operator[](const std::string& what) const {
    return rows_.contains(what) ? rows_.at(what).count : 0;
  }
  void Print() const {
    for (const auto& [what, row] : rows_)
      fmt::print("{:>9}  {} (first at seed {})\n", row.count, what, row.first_seed);
  }

 private:
  struct Row {
    uint64_t count;
    uint64_t first_seed;
  };
  std::map<std::string, Row> rows_;
};

}  // namespace trampc::testing
