// Lays images out one after another, near their functions, and keeps their unwind tables.
#pragma once

#include <vector>

#include "runtime/code/unwind_table.h"

namespace trampc::runtime {

// Both functions throw Failure.
class CodeSpace {
 public:
  // Gives the image its address, in reach of `module`. It cannot run before the next Flush.
  void Place(Image& image, Range module);
  void Flush();

 private:
  struct Region {
    Range code;
    UnwindTable table;
    uint64_t filled;  // Up to here. `waiting` comes next.
    std::vector<uint8_t> waiting;
  };

  Region& RegionFor(const Shape& shape, Range module);

  std::vector<Region> regions_;
};

}  // namespace trampc::runtime
