// The runtime's one way to machine code: specs/userspace/runtime.tramp, through the compiler.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "backend_x86/unwind.h"
#include "compiler/cases/case_options.h"
#include "compiler/source/diagnostic.h"
#include "runtime/address.h"
#include "runtime/failure.h"
#include "runtime/guard.h"
#include "runtime/shape.h"
#include "specs/bundled.h"

namespace trampc::runtime {
namespace {

using Target = Shape::Hole::Target;

// The spec reads these records.
static_assert(offsetof(Cell, run_ctx) == 0 && offsetof(Cell, serial) == 16 &&
              offsetof(Cell, serial_at_exit) == 24 && offsetof(Image, detour) == 0 &&
              kGuardClear == 0 && kGuardNewThread == 1);

constexpr const char* kKindNames[] = {"fentry", "fexit", "fmod_ret", "fsession"};

// A case in which every address is a symbol, and the hole that each symbol stands for.
class CaseBuilder {
 public:
  Json Describe(const Spec& spec, const Signature& signature, std::span<const ShapeHook> hooks) {
    const auto any = [&](bool HookEffects::*effect) {
      return std::ranges::any_of(hooks,
                                 [&](const ShapeHook& hook) { return hook.effects.*effect; });
    };
    Json object = {
        {"original", Symbol(Target::kBody)},
        {"ip_address", Symbol(Target::kFunction)},
        {"image", Symbol(Target::kImage)},
        {"guard_offset", GuardOffset()},
        {"errno_offset", int64_t(AddressOf(&errno) - AddressOf(__builtin_thread_pointer()))},
        {"keep_errno", any(&HookEffects::writes_errno)},
        {"keep_vectors", any(&HookEffects::uses_vectors)},
        {"describes", any(&HookEffects::reads_below_ctx)}};
    ApplySignature(spec, signature, object);
    for (size_t i = 0; i < hooks.size(); ++i) {
      object["hooks"].push_back({{"kind", kKindNames[hooks[i].kind]},
                                 {"handler", Symbol(Target::kHook, i)},
                                 {"cell", Symbol(Target::kCell, i)},
                                 {"far", hooks[i].is_far}});
    }
    return object;
  }

  Shape::Hole HoleFor(const std::string& symbol, const Relocation& relocation) const {
    const auto found = holes_.find(symbol);
    if (found == holes_.end() || relocation.kind == Relocation::Kind::kAbsolute32 ||
        relocation.kind == Relocation::Kind::kGot32) {
      throw Failure(TRAMP_SYSTEM, fmt::format("the runtime cannot fill in `{}`", symbol));
    }
    Shape::Hole hole = found->second;
    hole.offset = relocation.offset;
    hole.is_relative = relocation.is_relative();
    hole.addend = relocation.addend;
    return hole;
  }

 private:
  std::string Symbol(Target target, size_t cell = 0) {
    std::string name = fmt::format("hole{}", holes_.size());
    holes_[name] = {.target = target, .cell = static_cast<uint8_t>(cell)};
    return name;
  }

  std::unordered_map<std::string, Shape::Hole> holes_;
};

}  // namespace

Shape CompileShape(const Signature& signature, std::span<const ShapeHook> hooks) {
  // Never destroyed, since a thread may attach while the process exits.
  static const Spec& spec = *new Spec(FindBundledSpec("runtime").value());
  static Compiler& compiler = *new Compiler(spec);

  CaseBuilder builder;
  try {
    const Case input = BindCase(spec, builder.Describe(spec, signature, hooks), {});
    if (const auto refusal = compiler.Compile(input)) throw Failure(TRAMP_REFUSED, refusal->reason);
    const Code& code = compiler.code();
    const Unwind unwind = DeriveUnwind(compiler.instance(), code);
    Shape shape{.code = code.bytes, .call_frame = CallFrameInstructions(unwind.changes)};
    for (const Relocation& relocation : code.relocations) {
      shape.holes.push_back(builder.HoleFor(input.SymbolName(relocation.symbol), relocation));
    }
    return shape;
  } catch (const InputError& error) {
    throw Failure(TRAMP_REFUSED, error.what());  // Past a bound of the spec's inputs.
  }
}

}  // namespace trampc::runtime
