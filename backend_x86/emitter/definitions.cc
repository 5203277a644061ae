#include "backend_x86/emitter/definitions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"

namespace trampc::emitter {

Definitions::Definitions(std::string_view fixed, std::string_view support) {
  for (const std::string_view name : IdentifiersIn(fixed)) taken_.emplace(name, 1);
  // The placing of arguments names these.
  for (const SizedRegister reg : {SizedRegister{}, {kSt0, kX87Width}, {kSt1, kX87Width}})
    RegisterText(reg);
  while (!support.empty()) {
    const std::string_view text =
        support.substr(0, std::min(support.find("\n\n"), support.size()) + 1);
    support.remove_prefix(std::min(text.size() + 1, support.size()));
    const std::vector<std::string_view> names = IdentifiersIn(text);
    const auto is_new = [&](std::string_view name) {
      return Lowercase(name).starts_with("jit_") && !taken_.contains(std::string(name));
    };
    const auto name = std::ranges::find_if(names, is_new);
    if (name == names.end()) continue;
    Add(names[0] == "static" ? Part::kSupport : Part::kTypes, TakeName(std::string(*name)),
        std::string(text));
  }
}

std::string Definitions::TakeName(const std::string& wanted) {
  const auto [first, is_new] = taken_.emplace(AsIdentifier(wanted), 1);
  return is_new ? first->first : TakeName(fmt::format("{}_{}", first->first, ++first->second));
}

void Definitions::Add(Part part, const std::string& name, std::string text) {
  const bool may_fail = name == "jit_fail" || MayFail(text);
  by_name_[name] = entries_.size();
  entries_.push_back({part, std::move(text), may_fail});
}

const Definitions::Entry* Definitions::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &entries_[found->second] : nullptr;
}

std::string Definitions::Define(Part part, const std::string& wanted_name,
                                const std::function<std::string(const std::string&)>& text_for) {
  std::string& name = names_by_text_[text_for(wanted_name)];
  if (name.empty()) {
    name = TakeName(wanted_name);
    Add(part, name, text_for(name));
  }
  return name;
}

std::string Definitions::Define(const Function& function) {
  std::vector<std::string> declarations;
  std::vector<std::string> arguments;
  for (const Parameter& parameter : function.parameters) {
    if (!Mentions(function.body, parameter.name)) continue;
    declarations.push_back(Declaration(parameter.type, parameter.name));
    arguments.push_back(parameter.argument);
  }
  if (declarations.empty()) declarations = {"void"};
  const std::string name = Define(function.part, "jit_" + function.name, [&](const auto& own) {
    return fmt::format("{}static inline {}({})\n{{\n{}}}\n", BlockComment(function.comment),
                       Declaration(function.result, own), fmt::join(declarations, ", "),
                       Indented(function.body));
  });
  return fmt::format("{}({})", name, fmt::join(arguments, ", "));
}

std::string Definitions::RegisterText(SizedRegister reg) {
  std::string name = RegisterName(reg);
  if (reg.id != kNoRegister && FindRegister(name) != reg) name += fmt::format("_{}", reg.width);
  return Define(Part::kRegisters, "JIT_" + Uppercase(AsIdentifier(name)), [&](const auto& own) {
    return fmt::format("#define {} {:#06x}\n", own, reg.width << 8 | reg.is_high << 7 | reg.id);
  });
}

bool Definitions::MayFail(std::string_view code) const {
  return std::ranges::any_of(IdentifiersIn(code), [&](std::string_view name) {
    const Entry* entry = Find(name);
    return entry != nullptr && entry->may_fail;
  });
}

size_t Definitions::CountCallsOfValues(std::string_view code) const {
  return std::ranges::count_if(IdentifiersIn(code), [&](std::string_view name) {
    const Entry* entry = Find(name);
    return entry != nullptr && entry->part == Part::kValues;
  });
}

std::map<Part, std::string> Definitions::NeededBy(std::string_view code) const {
  std::vector<bool> is_needed(entries_.size());
  for (std::vector<std::string_view> open = {code}; !open.empty();) {
    const std::vector<std::string_view> names = IdentifiersIn(open.back());
    open.pop_back();
    for (const std::string_view name : names) {
      const Entry* entry = Find(name);
      if (entry == nullptr || is_needed[entry - entries_.data()]) continue;
      is_needed[entry - entries_.data()] = true;
      open.emplace_back(entry->text);
    }
  }
  std::map<Part, std::string> texts;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const auto& [part, text, may_fail] = entries_[i];
    if (is_needed[i]) texts[part].append(part == Part::kRegisters ? "" : "\n").append(text);
  }
  return texts;
}

}  // namespace trampc::emitter
