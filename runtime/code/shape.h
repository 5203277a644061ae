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
  // A stretch of the code that has unwind rules of its own.
  struct Part {
    uint32_t offset = 0;
    uint32_t size = 0;
    std::vector<uint8_t> call_frame;  // DWARF instructions.
  };

  // Writes the code of `image` to `out`, which need not be where it will run.
  void Stamp(const Image& image, uint8_t* out) const;

  std::vector<uint8_t> code;
  std::vector<Hole> holes;
  std::vector<Part> parts;
};

struct ShapeHook {
  tramp_kind kind;
  bool is_far;  // Out of reach of a direct call.
  HookEffects effects;
  uint8_t copy_size = 0;  // 0 if it is called.
};

// All that a shape depends on.
struct ShapeRequest {
  bool has_exit() const;
  // What some hook may do.
  bool Any(bool HookEffects::*effect) const;
  uint32_t used_words() const;

  const Passing* passing = nullptr;  // They are told apart by address.
  std::vector<ShapeHook> hooks;
  RegisterSet kept = RegisterSet::None();
  uint8_t vector_bytes = 16;
  uint8_t pushes = 0;  // That the function has made before it jumps here.
  bool undoes_edits = false;
};

// Runs the runtime's specs through the compiler. Throws Failure if it refuses.
Shape CompileShape(const ShapeRequest& request);

class ShapeCache {
 public:
  // Throws Failure.
  const Shape& Get(const ShapeRequest& request);

 private:
  std::unordered_map<std::string, Shape> shapes_;
};

}  // namespace trampc::runtime
