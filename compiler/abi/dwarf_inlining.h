// Which functions the compiler put into their callers.
#pragma once

#include <unordered_set>

#include "compiler/abi/die.h"

namespace trampc::c_abi {

// A function is known by its entry from the source, so any instance of it may be asked about.
class Inlining {
 public:
  // For each entry of a function, in any order.
  void Note(const Die& function, bool has_code);

  bool WasInlined(const Die& function) const;
  // Then no symbol stands for it, unless another unit has a copy.
  bool WasOnlyInlined(const Die& function) const;

 private:
  void NoteCallsIn(const Die& scope);

  std::unordered_set<const void*> with_code_;
  std::unordered_set<const void*> inlined_at_link_time_;
};

}  // namespace trampc::c_abi
