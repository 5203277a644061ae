// Chooses where a function that was not built for it gets its jump, and what code must move for
// that.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "runtime/patch/entry.h"

namespace trampc::runtime {

struct Plan {
  Entry entry;          // Its style is kNone if there is no way.
  std::string refusal;  // Then this says why.
};

class Planner {
 public:
  // Returns an address in `window` at which there is room for a jump to anywhere, or 0.
  using FindLanding =
      std::function<uint64_t(Range window, const Module& module, uint64_t function)>;

  explicit Planner(FindLanding find_landing) : find_landing_(std::move(find_landing)) {}

  // For a function that is not patched now. `is_alone` says that no other thread can be in it. The
  // bytes that the plan needs are the function's from then on.
  Plan PlanFor(Module& module, uint64_t function, bool is_alone);
  void RemoveModule(const Module& module) { modules_.erase(&module); }

 private:
  struct Claim {
    uint64_t end;
    uint64_t function;
  };
  struct ModulePlans {
    std::unordered_map<uint64_t, Entry> entries;
    std::map<uint64_t, Claim> claims;
  };
  class Search;

  FindLanding find_landing_;
  std::unordered_map<const Module*, ModulePlans> modules_;
};

}  // namespace trampc::runtime
