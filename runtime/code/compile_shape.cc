// The runtime's one way to machine code: specs/userspace/runtime.tramp, through the compiler.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "backend_x86/unwind.h"
#include "compiler/cases/case_options.h"
#include "compiler/source/diagnostic.h"
#include "runtime/base/address.h"
#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/code/shape.h"
#include "specs/bundled.h"

namespace trampc::runtime {
namespace {

using Target = Shape::Hole::Target;

// The spec reads these records.
static_assert(offsetof(Cell, run_ctx) == 0 && offsetof(Cell, serial) == 16 &&
              offsetof(Cell, serial_at_exit) == 24 && offsetof(Image, detour) == 0 &&
              kGuardClear == 0);

constexpr const char* kKindNames[] = {"fentry", "fexit", "fmod_ret", "fsession"};

// A case in which every address is a symbol, and the hole that each symbol stands for.
class CaseBuilder {
 public:
  Json Describe(const Spec& spec, const Passing& passing, std::span<const ShapeHook> hooks) {
    const auto any = [&](bool HookEffects::*effect) {
      return std::ranges::any_of(hooks,
                                 [&](const ShapeHook& hook) { return hook.effects.*effect; });
    };
    Json object = {{"original", Symbol(Target::kBody)},
                   {"ip_address", Symbol(Target::kFunction)},
                   {"image", Symbol(Target::kImage)},
                   {"admit", AddressOf(front->admit)},
                   {"guard_offset", front->guard_offset},
                   {"errno_offset", front->errno_offset},
                   {"keep_errno", any(&HookEffects::writes_errno)},
                   {"keep_vectors", any(&HookEffects::uses_vectors)},
                   {"may_edit", any(&HookEffects::writes_ctx)},
                   {"may_replace", std::ranges::any_of(hooks,
                                                       [](const ShapeHook& hook) {
                                                         return hook.kind == TRAMP_FMOD_RET &&
                                                                hook.effects.reads_below_ctx;
                                                       })},
                   {"each_names_replace", std::ranges::all_of(hooks,
                                                              [](const ShapeHook& hook) {
                                                                return hook.kind !=
                                                                           TRAMP_FMOD_RET ||
                                                                       hook.effects.names_replace;
                                                              })},
                   {"keep_microsoft", passing.may_be_microsoft},
                   {"first_hidden", passing.first_hidden},
                   {"hidden_words", passing.hidden_words},
                   {"describes", any(&HookEffects::reads_below_ctx)}};
    ApplySignature(spec, passing.signature, object);
    for (size_t i = 0; i < hooks.size(); ++i) {
      object["hooks"].push_back({{"kind", kKindNames[hooks[i].kind]},
                                 {"handler", Symbol(Target::kHook, i)},
                                 {"cell", Symbol(Target::kCell, i)},
                                 {"far", hooks[i].is_far},
                                 {"copied", hooks[i].copy_size}});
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

// The spec's only padding is the room for copies. Each is that of the hook whose cell was loaded
// last.
void AddCopies(const Instance& instance, const Code& code, Shape& shape) {
  const std::vector<Shape::Hole> addresses = shape.holes;
  for (size_t i = 0; i < instance.code.size(); ++i) {
    if (!instance.code[i].action.is(DirectiveKind::kPad)) continue;
    Shape::Hole copy{.offset = code.offsets[i], .target = Target::kCopy};
    for (const Shape::Hole& hole : addresses) {
      if (hole.target == Target::kCell && hole.offset < copy.offset) copy.cell = hole.cell;
    }
    shape.holes.push_back(copy);
  }
}

}  // namespace

Shape CompileShape(const Passing& passing, std::span<const ShapeHook> hooks) {
  // Never destroyed, since a thread may attach while the process exits.
  static const Spec& spec = *new Spec(FindBundledSpec("runtime").value());
  static Compiler& compiler = *new Compiler(spec);

  CaseBuilder builder;
  try {
    const Case input = BindCase(spec, builder.Describe(spec, passing, hooks), {});
    if (const auto refusal = compiler.Compile(input)) throw Failure(TRAMP_REFUSED, refusal->reason);
    const Code& code = compiler.code();
    const Unwind unwind = DeriveUnwind(compiler.instance(), code);
    Shape shape{.code = code.bytes, .call_frame = CallFrameInstructions(unwind.changes)};
    for (const Relocation& relocation : code.relocations) {
      shape.holes.push_back(builder.HoleFor(input.SymbolName(relocation.symbol), relocation));
    }
    AddCopies(compiler.instance(), code, shape);
    return shape;
  } catch (const InputError& error) {
    throw Failure(TRAMP_REFUSED, error.what());  // Past a bound of the spec's inputs.
  }
}

}  // namespace trampc::runtime
