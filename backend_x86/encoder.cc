#include "backend_x86/encoder.h"

#include <fmt/format.h>

#include <set>

#include "backend_x86/assembler.h"
#include "backend_x86/short_jumps.h"

namespace trampc {
namespace {

constexpr size_t kLongestInstruction = 15;

size_t SizeBound(const Instruction& instruction) {
  if (instruction.action.is(DirectiveKind::kBytes)) return instruction.a.text->size();
  if (!instruction.action.is(DirectiveKind::kPad) && !instruction.action.is(DirectiveKind::kAlign))
    return kLongestInstruction;
  return std::clamp<int64_t>(instruction.a.number, 0, limits::kCodeBytes);
}

std::optional<Refusal> PassLimit(const Spec& spec, Setting key, Check check,
                                 const Statement* culprit, std::string reason) {
  const SettingValue& limit = spec.setting(key);
  if (!limit.error.empty()) return Refusal{limit.error, std::move(reason), limit.span};
  if (culprit != nullptr) throw SpecFault(spec, check, *culprit, std::move(reason));
  throw SpecFault(spec, check, limit.span, std::move(reason));
}

}  // namespace

Encoder::Encoder() = default;
Encoder::~Encoder() = default;

std::optional<Refusal> Encoder::Encode(const Instance& instance) {
  size_t bound = 0;
  bool has_choices = false;
  for (const Instruction& instruction : instance.code) {
    bound += SizeBound(instruction);
    has_choices |= ChoosesItsForm(instruction);
  }
  bound = std::min(bound, limits::kCodeBytes);
  if (assembler_ == nullptr || assembler_->capacity() < bound)
    assembler_ = std::make_unique<Assembler>(std::max<size_t>(2 * bound, 4096));

  is_short_.assign(has_choices ? instance.code.size() : 0, false);
  assembler_->Assemble(instance, is_short_, code_);
  if (has_choices && FindShortJumps(instance, code_, is_short_))
    assembler_->Assemble(instance, is_short_, code_);

  if (std::ssize(code_.bytes) > instance.encoding.max_size) {
    return PassLimit(*instance.spec, Setting::kMaxSize, Check::kCodeSize, nullptr,
                     fmt::format("the code takes {} bytes, past the limit of {}",
                                 code_.bytes.size(), instance.encoding.max_size));
  }
  if (const auto& unreachable = assembler_->unreachable()) {
    return PassLimit(*instance.spec, Setting::kMaxDistance, Check::kJumpRange,
                     unreachable->statement,
                     fmt::format("{:#x} is out of reach of code at {:#x}", unreachable->address,
                                 static_cast<uint64_t>(instance.encoding.origin.number)));
  }
  return std::nullopt;
}

std::vector<std::string> MissingAddresses(const Instance& instance, const Code& code) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  const Value& origin = instance.encoding.origin;
  for (const Relocation& relocation : code.relocations) {
    if (relocation.is_relative() && origin.kind == Kind::kNone)
      add("the code's own (the spec's `encoding` names no `origin`)");
    if (relocation.is_relative() && origin.symbol != 0)
      add(instance.input->SymbolName(origin.symbol));
    if (relocation.symbol != 0) add(instance.input->SymbolName(relocation.symbol));
  }
  return names;
}

}  // namespace trampc
