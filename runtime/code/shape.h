// Trampolines that differ only in addresses share one shape, which the compiler makes once.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/base/records.h"
#include "runtime/find/signatures.h"

namespace trampc::runtime {

struct Shape {
  // A place in the code that holds an address, or the copy of a hook.
  struct Hole {
    enum class Target : uint8_t { kImage, kFunction, kBody, kCell, kHook, kCopy };

    uint32_t offset = 0;
    Target target = Target::kImage;
    uint8_t cell = 0;
    bool is_relative = false;  // Four bytes, from the hole's own address; else eight.
    int64_t addend = 0;
  };

  // Writes the code of `image` to `out`, which need not be where it will run.
  void Stamp(const Image& image, uint8_t* out) const;

  std::vector<uint8_t> code;
  std::vector<Hole> holes;
  std::vector<uint8_t> call_frame;  // DWARF instructions.
};

// All that a shape depends on, beside the way of passing.
struct ShapeHook {
  tramp_kind kind;
  bool is_far;  // Out of reach of a direct call.
  HookEffects effects;
  uint8_t copy_size = 0;  // 0 if it is called.
};

// Runs specs/userspace/runtime.tramp through the compiler. Throws Failure if it refuses.
Shape CompileShape(const Passing& passing, std::span<const ShapeHook> hooks);

class ShapeCache {
 public:
  // Ways of passing are told apart by address. Throws Failure.
  const Shape& Get(const Passing* passing, uint64_t function, std::span<Cell* const> cells);

 private:
  std::unordered_map<std::string, Shape> shapes_;
};

}  // namespace trampc::runtime
