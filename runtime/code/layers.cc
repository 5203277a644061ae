#include "runtime/code/layers.h"

#include <algorithm>

#include "compiler/isa/registers.h"
#include "runtime/code/code_memory.h"
#include "runtime/code/copied_hook.h"
#include "runtime/find/exits.h"
#include "runtime/survey/step.h"
#include "runtime/survey/survey.h"

namespace trampc::runtime {
namespace {

constexpr size_t kLayerCount = 3;

// Hooks with a signature are innermost. Of the others, one that may replace the call must lie
// inside those that wait for its result.
size_t DepthOf(const Cell& cell) {
  return !cell.passing->is_raw ? 0 : cell.kind == TRAMP_FMOD_RET ? 1 : 2;
}

ShapeHook DescribeHook(const Cell& cell, uint64_t function) {
  constexpr uint64_t kNear = uint64_t{512} << 20;
  static_assert(kReachAbove + kNear < INT32_MAX);
  const bool is_copied = cell.copy != nullptr &&
                         std::ranges::all_of(cell.copy->holes, [&](const CopiedHook::Hole& hole) {
                           return Distance(hole.target, function) < kNear;
                         });
  if (is_copied)
    return {cell.kind, false, cell.effects, static_cast<uint8_t>(cell.copy->code.size())};
  return {cell.kind, Distance(cell.hook, function) >= kNear, cell.effects};
}

RegisterSet SpoiledByTrampoline(const ShapeRequest& request) {
  constexpr uint32_t kArgumentVectors = 0xff;
  RegisterSet spoiled = RegisterSet::None();
  spoiled.generals = 1 << kRax | 1 << kRdi | 1 << kR11;
  if (request.passing->is_raw) return spoiled;
  const bool may_edit = request.Any(&HookEffects::writes_ctx);
  if (may_edit) spoiled.generals |= 1 << kRsi | 1 << kRdx | 1 << kRcx | 1 << kR8 | 1 << kR9;
  // To reload a `double` clears the rest of its register.
  if (may_edit || request.Any(&HookEffects::uses_vectors)) spoiled.vectors = kArgumentVectors;
  return spoiled;
}

// No caller keeps a value in a lane that no instruction of its file names. But a function that only
// jumps on may pass along arguments of any width.
uint8_t WidestVectorAt(const Site& site, bool is_raw) {
  const uint8_t of_processor = __builtin_cpu_supports("avx512bw") ? 64
                               : __builtin_cpu_supports("avx")    ? 32
                                                                  : 16;
  if (site.module->file == nullptr) return of_processor;
  const Survey& survey = SurveyOf(*site.module);
  if (const Routine* routine = survey.RoutineAround(site.address - site.module->base)) {
    const auto first = Step::Decode(survey.file.BytesAt(survey.FirstInstructionOf(*routine)), 0);
    if (is_raw && first && first->flow == Step::Flow::kJump) return of_processor;
  }
  return std::min(of_processor, survey.vector_bytes);
}

void ChooseSaves(const Site& site, ShapeRequest& request) {
  const Passing& passing = *request.passing;
  RegisterSet spoiled = SpoiledByTrampoline(request);
  for (const ShapeHook& hook : request.hooks) spoiled = spoiled | hook.effects.spoiled;
  RegisterSet& kept = request.kept = spoiled & passing.relied_on;
  if (kept.wide_lanes || kept.masks) request.vector_bytes = WidestVectorAt(site, passing.is_raw);
  if (request.vector_bytes < 64) {
    kept.vectors &= UINT16_MAX;
    kept.masks = false;
  }
  // A prototype that was meant for entry hooks may have the wrong result, and do no harm so far.
  const auto edits =
      passing.is_given ? &HookEffects::is_seen_to_write_ctx : &HookEffects::writes_ctx;
  request.undoes_edits = !passing.is_raw && passing.relied_on == RegisterSet() &&
                         !passing.signature.variadic && !request.has_exit() && request.Any(edits) &&
                         WhyNoExit(*site.module, site.name, site.address, false) == nullptr;
}

}  // namespace

std::vector<Layer> LayersOf(const Site& site) {
  std::vector<Layer> layers(kLayerCount);
  for (Cell* cell : site.hooks) {
    Layer& layer = layers[DepthOf(*cell)];
    layer.cells.push_back(cell);
    layer.request.passing = cell->passing;
    layer.request.hooks.push_back(DescribeHook(*cell, site.address));
  }
  std::erase_if(layers, [](const Layer& it) { return it.cells.empty(); });
  for (Layer& layer : layers) ChooseSaves(site, layer.request);
  if (!layers.empty()) layers.back().request.pushes = site.entry.pushes;
  return layers;
}

}  // namespace trampc::runtime
