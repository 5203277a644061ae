// The runtime's one way to a trampoline: the specs of specs/userspace, through the compiler.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "backend_x86/unwind.h"
#include "compiler/cases/case_options.h"
#include "compiler/source/diagnostic.h"
#include "runtime/base/address.h"
#include "runtime/base/call_record.h"
#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/code/shape.h"
#include "runtime/code/unwind_rules.h"
#include "specs/bundled.h"

namespace trampc::runtime {
namespace {

using Target = Shape::Hole::Target;

// The specs read these records.
static_assert(offsetof(Cell, run_ctx) == 0 && offsetof(Cell, serial) == 16 &&
              offsetof(Cell, serial_at_exit) == 24 && kGuardClear == 0 &&
              offsetof(CallRecord, waiting_words) == 48);

constexpr const char* kKindNames[] = {"fentry", "fexit", "fmod_ret", "fsession"};

struct LoadedSpec {
  explicit LoadedSpec(const std::string& name) : spec(FindBundledSpec(name).value()) {}

  Spec spec;
  Compiler compiler{spec};
};

LoadedSpec& Load(const std::string& name) {
  // Never destroyed, since a thread may attach while the process exits.
  static auto& loaded = *new std::map<std::string, LoadedSpec>;
  return loaded.try_emplace(name, name).first->second;
}

// In the order of kept-registers.tramp.
uint32_t ScratchGeneralsAmong(uint16_t generals) {
  constexpr Register kScratch[] = {kRax, kRcx, kRdx, kRsi, kRdi, kR8, kR9, kR10, kR11};
  uint32_t bits = 0;
  for (size_t i = 0; i < std::size(kScratch); ++i) bits |= (generals >> kScratch[i] & 1) << i;
  return bits;
}

// Compiles cases in which every address is a symbol that stands for a hole, and joins their code.
class ShapeBuilder {
 public:
  explicit ShapeBuilder(const ShapeRequest& request) : request_(request) {}

  Shape Build() {
    if (request_.pushes > 0) Append("slide", {{"pushed", request_.pushes}});
    if (!request_.passing->is_raw) {
      Append("runtime", TypedCase());
      return shape_;
    }
    Json entry = RawCase(TRAMP_FEXIT);
    entry.update({{"original", Symbol(Target::kBody)}, {"has_exit", request_.has_exit()}});
    Append("raw-entry", entry);
    if (!request_.has_exit()) return shape_;
    Append("raw-call", {{"original", Symbol(Target::kBody)}}, RulesWhileRecordHoldsCaller);
    Json exit = RawCase(TRAMP_FENTRY);
    exit.update({{"admit_exit", AddressOf(front->admit_exit)},
                 {"park_x87", AddressOf(front->park_x87)},
                 {"unpark_x87", AddressOf(front->unpark_x87)},
                 {"keep_x87", request_.kept.x87}});
    Append("raw-exit", exit);
    return shape_;
  }

 private:
  std::string Symbol(Target target, size_t cell = 0) {
    std::string name = fmt::format("hole{}", holes_.size());
    holes_[name] = {.target = target, .cell = static_cast<uint8_t>(cell)};
    return name;
  }

  Json CommonCase(std::optional<tramp_kind> left_out) {
    const uint8_t width = request_.vector_bytes;
    Json object = {{"ip_address", Symbol(Target::kFunction)},
                   {"image", Symbol(Target::kImage)},
                   {"admit", AddressOf(front->admit)},
                   {"guard_offset", front->guard_offset},
                   {"errno_offset", front->errno_offset},
                   {"keep_errno", request_.Any(&HookEffects::writes_errno)},
                   {"may_edit", request_.Any(&HookEffects::writes_ctx)},
                   {"describes", request_.Any(&HookEffects::reads_below_ctx)},
                   {"generals_to_keep", ScratchGeneralsAmong(request_.kept.generals)},
                   {"vectors_to_keep", request_.kept.vectors},
                   {"vector_width", width == 64   ? "zmm"
                                    : width == 32 ? "ymm"
                                                  : "xmm"},
                   {"keep_masks", request_.kept.masks},
                   {"hooks", Json::array()}};
    for (size_t i = 0; i < request_.hooks.size(); ++i) {
      const ShapeHook& hook = request_.hooks[i];
      if (hook.kind == left_out) continue;
      object["hooks"].push_back({{"kind", kKindNames[hook.kind]},
                                 {"handler", Symbol(Target::kHook, i)},
                                 {"cell", Symbol(Target::kCell, i)},
                                 {"far", hook.is_far},
                                 {"copied", hook.copy_size}});
    }
    return object;
  }

  Json TypedCase() {
    const Passing& passing = *request_.passing;
    bool may_replace = false;
    bool each_names_replace = true;
    for (const ShapeHook& hook : request_.hooks) {
      may_replace |= hook.kind == TRAMP_FMOD_RET && hook.effects.reads_below_ctx;
      each_names_replace &= hook.kind != TRAMP_FMOD_RET || hook.effects.names_replace;
    }
    Json object = CommonCase(std::nullopt);
    object.update({{"original", Symbol(Target::kBody)},
                   {"admit_exit", AddressOf(front->admit_exit)},
                   {"keep_vectors", request_.Any(&HookEffects::uses_vectors)},
                   {"may_replace", may_replace},
                   {"each_names_replace", each_names_replace},
                   {"undoes_edits", request_.undoes_edits},
                   {"leave_home", passing.may_be_microsoft},
                   {"first_hidden", passing.first_hidden},
                   {"hidden_words", passing.hidden_words}});
    ApplySignature(Load("runtime").spec, passing.signature, object);
    return object;
  }

  Json RawCase(tramp_kind left_out) {
    constexpr uint32_t kAllWords = (1 << (TRAMP_RAW_ARGUMENTS + TRAMP_RAW_RESULTS)) - 1;
    Json object = CommonCase(left_out);
    object["used_words"] = request_.used_words() & kAllWords;
    return object;
  }

  void Append(
      const std::string& spec_name, const Json& object,
      std::vector<uint8_t> (*write_rules)(std::span<const UnwindChange>) = CallFrameInstructions) {
    auto& [spec, compiler] = Load(spec_name);
    const Case input = BindCase(spec, object, {});
    if (const auto refusal = compiler.Compile(input)) throw Failure(TRAMP_REFUSED, refusal->reason);
    const Code& code = compiler.code();
    const auto start = static_cast<uint32_t>(shape_.code.size());
    shape_.code.insert(shape_.code.end(), code.bytes.begin(), code.bytes.end());
    shape_.parts.push_back({start, static_cast<uint32_t>(code.bytes.size()),
                            write_rules(DeriveUnwind(compiler.instance(), code).changes)});
    for (const Relocation& relocation : code.relocations)
      AddHole(input.SymbolName(relocation.symbol), relocation, start);
    for (size_t i = 0; i < compiler.instance().code.size(); ++i) {
      if (compiler.instance().code[i].action.is(DirectiveKind::kPad))
        AddCopy(start + code.offsets[i]);
    }
  }

  void AddHole(const std::string& symbol, const Relocation& relocation, uint32_t start) {
    const auto found = holes_.find(symbol);
    if (found == holes_.end() || relocation.kind == Relocation::Kind::kAbsolute32 ||
        relocation.kind == Relocation::Kind::kGot32) {
      throw Failure(TRAMP_SYSTEM, fmt::format("the runtime cannot fill in `{}`", symbol));
    }
    Shape::Hole& hole = shape_.holes.emplace_back(found->second);
    hole.offset = start + relocation.offset;
    hole.is_relative = relocation.is_relative();
    hole.addend = relocation.addend;
  }

  // The specs' only padding is the room for copies. Each is that of the hook whose cell was loaded
  // last.
  void AddCopy(uint32_t offset) {
    Shape::Hole copy{.offset = offset, .target = Target::kCopy};
    for (const Shape::Hole& hole : shape_.holes) {
      if (hole.target == Target::kCell && hole.offset < offset) copy.cell = hole.cell;
    }
    shape_.holes.push_back(copy);
  }

  const ShapeRequest& request_;
  std::unordered_map<std::string, Shape::Hole> holes_;
  Shape shape_;
};

}  // namespace

Shape CompileShape(const ShapeRequest& request) {
  try {
    return ShapeBuilder(request).Build();
  } catch (const InputError& error) {
    throw Failure(TRAMP_REFUSED, error.what());  // Past a bound of a spec's inputs.
  }
}

}  // namespace trampc::runtime
