#include "backend_x86/encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backend_x86/assembler.h"
#include "backend_x86/short_jumps.h"

namespace trampc {
namespace {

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
  if (assembler_ == nullptr) assembler_ = std::make_unique<Assembler>();
  // With jumps to choose, all are near at first, so that none is found too short too soon.
  const bool has_choices = std::ranges::any_of(instance.code, [](const Instruction& it) {
    return it.a.kind == Kind::kLabel && it.action.form == Form::kShortest && ChoosesItsForm(it);
  });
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
      add("the code's own (give --origin)");
    if (relocation.is_relative() && origin.symbol != 0)
      add(instance.input->SymbolName(origin.symbol));
    if (relocation.symbol != 0) add(instance.input->SymbolName(relocation.symbol));
  }
  return names;
}

}  // namespace trampc
