#include "runtime/code/shape.h"

#include <algorithm>
#include <cstring>

#include "runtime/base/address.h"
#include "runtime/base/failure.h"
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
      const uint64_t field = image.address + hole.offset;
      if (Distance(value, field) > INT32_MAX)
        throw Failure(TRAMP_SYSTEM, "a trampoline lies too far from code that it jumps to");
      const auto displacement = static_cast<int32_t>(value - field);
      std::memcpy(out + hole.offset, &displacement, sizeof displacement);
    } else {
      std::memcpy(out + hole.offset, &value, sizeof value);
    }
  }
}

bool ShapeRequest::has_exit() const {
  return std::ranges::any_of(hooks, [](const ShapeHook& it) {
    return it.kind == TRAMP_FEXIT || it.kind == TRAMP_FSESSION;
  });
}

bool ShapeRequest::Any(bool HookEffects::*effect) const {
  return std::ranges::any_of(hooks, [&](const ShapeHook& it) { return it.effects.*effect; });
}

uint32_t ShapeRequest::used_words() const {
  uint32_t words = 0;
  for (const ShapeHook& hook : hooks) words |= hook.effects.used_words;
  return words;
}

const Shape& ShapeCache::Get(const ShapeRequest& request) {
  std::string key;
  const auto add = [&](auto... numbers) {
    (key.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  };
  const RegisterSet& kept = request.kept;
  add(AddressOf(request.passing), kept.generals, kept.vectors, kept.masks, kept.x87,
      request.vector_bytes, request.pushes, request.undoes_edits,
      request.passing->is_raw ? request.used_words() : 0);
  for (const auto& [kind, is_far, effects, copy_size] : request.hooks) {
    add(static_cast<uint8_t>(kind), is_far, copy_size, effects.writes_errno, effects.uses_vectors,
        effects.reads_below_ctx, effects.writes_ctx, effects.names_replace);
  }
  if (const auto found = shapes_.find(key); found != shapes_.end()) return found->second;
  return shapes_.emplace(std::move(key), CompileShape(request)).first->second;
}

}  // namespace trampc::runtime
