// .eh_frame data for images, and its registration with the unwinders of the process.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/module.h"
#include "runtime/shape.h"

namespace trampc::runtime {

struct Placement {
  uint64_t address;
  const Shape* shape;
};

// A whole .eh_frame section. Its addresses are absolute, so it may lie anywhere.
std::vector<uint8_t> BuildUnwindTable(std::span<const Placement> placements);

// libgcc's unwinder, and each copy of it that a module has linked statically.
class Unwinders {
 public:
  Unwinders();

  // The code of two tables must not interleave: libgcc 12 searches only one for an address.
  void Register(std::vector<uint8_t> table);
  void AddModule(Module& module);
  void RemoveModule(const Module& module);

 private:
  struct Unwinder {
    const Module* module;
    void (*register_frame)(void*);
  };

  std::vector<Unwinder> unwinders_;
  std::vector<std::vector<uint8_t>> tables_;
};

}  // namespace trampc::runtime
