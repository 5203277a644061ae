#include "runtime/code/shape.h"

#include <algorithm>
#include <cstring>

#include "runtime/base/address.h"
#include "runtime/code/code_memory.h"
#include "runtime/code/copied_hook.h"

namespace trampc::runtime {
namespace {

uint64_t AddressFor(const Shape::Hole& hole, const Image& image) {
  switch (hole.target) {
    case Shape::Hole::Target::kImage: return AddressOf(&image);
    case Shape::Hole::Target::kFunction: return image.function;
    case Shape::Hole::Target::kBody: return image.body;
    case Shape::Hole::Target::kCell: return AddressOf(image.cells[hole.cell]);
    case Shape::Hole::Target::kHook: return image.cells[hole.cell]->hook;
    case Shape::Hole::Target::kCopy: break;
  }
  __builtin_unreachable();
}

ShapeHook Describe(const Cell& cell, uint64_t function) {
  constexpr uint64_t kNear = uint64_t{512} << 20;
  static_assert(kCodeReach + kNear < INT32_MAX);
  const bool is_copied = cell.copy != nullptr &&
                         std::ranges::all_of(cell.copy->holes, [&](const CopiedHook::Hole& hole) {
                           return Distance(hole.target, function) < kNear;
                         });
  if (is_copied)
    return {cell.kind, false, cell.effects, static_cast<uint8_t>(cell.copy->code.size())};
  return {cell.kind, Distance(cell.hook, function) >= kNear, cell.effects};
}

}  // namespace

void Shape::Stamp(const Image& image, uint8_t* out) const {
  std::memcpy(out, code.data(), code.size());
  for (const Hole& hole : holes) {
    if (hole.target == Hole::Target::kCopy) {
      image.cells[hole.cell]->copy->Stamp(image.address + hole.offset, out + hole.offset);
      continue;
    }
    const uint64_t value = AddressFor(hole, image) + hole.addend;
    if (hole.is_relative) {
      const auto displacement = static_cast<int32_t>(value - (image.address + hole.offset));
      std::memcpy(out + hole.offset, &displacement, sizeof displacement);
    } else {
      std::memcpy(out + hole.offset, &value, sizeof value);
    }
  }
}

const Shape& ShapeCache::Get(const Passing* passing, uint64_t function,
                             std::span<Cell* const> cells) {
  const uint64_t identity = AddressOf(passing);
  std::string key(reinterpret_cast<const char*>(&identity), sizeof identity);
  for (const Cell* cell : cells) {
    const ShapeHook hook = Describe(*cell, function);
    key += static_cast<char>(hook.kind | hook.is_far << 2 | hook.effects.writes_errno << 3 |
                             hook.effects.uses_vectors << 4 | hook.effects.reads_below_ctx << 5 |
                             hook.effects.writes_ctx << 6 | hook.effects.names_replace << 7);
    key += static_cast<char>(hook.copy_size);
  }
  if (const auto found = shapes_.find(key); found != shapes_.end()) return found->second;

  std::vector<ShapeHook> hooks;
  for (const Cell* cell : cells) hooks.push_back(Describe(*cell, function));
  return shapes_.emplace(std::move(key), CompileShape(*passing, hooks)).first->second;
}

}  // namespace trampc::runtime
