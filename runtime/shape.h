// Trampolines that differ only in addresses share one shape, which the compiler makes once.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/abi/signature.h"
#include "runtime/records.h"

namespace trampc::runtime {

struct Shape {
  // A place in the code that holds an address.
  struct Hole {
    enum class Target : uint8_t { kImage, kFunction, kBody, kCell, kHook };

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

// All that a shape depends on, beside the signature.
struct ShapeHook {
  tramp_kind kind;
  bool is_far;  // Out of reach of a direct call.
  HookEffects effects;
};

// Runs specs/userspace/runtime.tramp through the compiler. Throws Failure if it refuses.
Shape CompileShape(const Signature& signature, std::span<const ShapeHook> hooks);

class ShapeCache {
 public:
  // Signatures are told apart by address. Throws Failure.
  const Shape& Get(const Signature* signature, uint64_t function, std::span<Cell* const> cells);

 private:
  std::unordered_map<std::string, Shape> shapes_;
};

}  // namespace trampc::runtime
