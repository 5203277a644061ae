// Which trampolines a function's hooks need, and what each must keep.
#pragma once

#include <vector>

#include "runtime/code/shape.h"
#include "runtime/patch/site.h"

namespace trampc::runtime {

// The hooks of one trampoline, which all see one kind of `ctx`.
struct Layer {
  std::vector<Cell*> cells;
  ShapeRequest request;
};

// The innermost comes first, and the body of each other one is the one before it.
std::vector<Layer> LayersOf(const Site& site);

}  // namespace trampc::runtime
