#include "compiler/check/case_spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/abi/prototype.h"
#include "compiler/cases/case_options.h"
#include "compiler/check/prototype_spelling.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

// For a word that may be anything, but that no option can leave unknown.
constexpr uint64_t kFirstMadeUpWord = 0x7f0000000000;

bool IsNameLetter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

// In ASCII, so that no text of a case can command a terminal.
std::string DumpPlainly(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Json GivenWord(const Case& input, const Value& word, const Domain& domain) {
  if (word.symbol == 0) return fmt::format("{:#x}", static_cast<uint64_t>(word.number));
  if (!domain.is_address)
    return fmt::format("{:#x}", kFirstMadeUpWord + uint64_t{0x1000} * word.symbol);
  std::string name = input.SymbolName(word.symbol);
  std::ranges::replace_if(
      name, [](char letter) { return letter == '[' || letter == ']'; }, '_');
  return name;
}

// Null for what takes its default.
Json GivenValue(const Spec& spec, const Case& input, const Value& value, const Domain& domain) {
  Json given;
  if (value.kind == Kind::kBool) given = value.number != 0;
  if (value.kind == Kind::kInt) given = value.number;
  if (value.kind == Kind::kEnum) given = spec.names[value.number];
  if (value.kind == Kind::kText) given = *value.text;
  if (value.kind == Kind::kWord) given = GivenWord(input, value, domain);
  if (value.kind == Kind::kList) {
    given = Json::array();
    for (const Value& item : value.elements())
      given.push_back(GivenValue(spec, input, item, domain));
  }
  if (value.kind == Kind::kRecord) {
    given = Json::object();
    for (uint32_t i = 0; i < value.size; ++i) {
      const Field& field = spec.records[domain.type.detail].fields[i];
      Json member = GivenValue(spec, input, value.items[i], field.domain);
      if (!member.is_null()) given[field.name] = std::move(member);
    }
  }
  return given;
}

// --set trims its value, and takes `null` for no text.
bool SurvivesSet(const Json& value) {
  if (!value.is_string()) return true;
  const auto& text = value.get_ref<const std::string&>();
  return Trim(text) == text && text != "null" &&
         std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::string SpellValue(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  const auto is_bare = [](const Json& item) {
    return (item.is_string() || item.is_number()) && !SpellValue(item).empty() &&
           std::ranges::all_of(SpellValue(item), IsNameLetter);
  };
  if (!value.is_array() || !std::ranges::all_of(value, is_bare)) return DumpPlainly(value);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(SpellValue(item));
  return fmt::to_string(fmt::join(items, ","));
}

std::string WithRepeats(const std::vector<std::string>& hooks) {
  std::vector<std::string> runs;
  for (auto run = hooks.begin(); run != hooks.end();) {
    const auto end =
        std::find_if(run, hooks.end(), [&](const std::string& hook) { return hook != *run; });
    runs.push_back(end - run == 1 ? *run : fmt::format("{}*{}", *run, end - run));
    run = end;
  }
  return fmt::to_string(fmt::join(runs, ","));
}

// Each step takes what it can say out of `rest_`, so that nothing is said twice.
class CaseSpeller {
 public:
  CaseSpeller(const Spec& spec, Json given) : spec_(spec), rest_(std::move(given)) {}

  CaseSpelling Run(SignatureForm form) && {
    if (form == SignatureForm::kPrototype && !spec_.signature.group.empty()) TakeSignature();
    if (const uint32_t hooks = FindHooksInput(spec_); hooks != kNoIndex)
      TakeHooks(spec_.inputs[hooks]);
    Json piped;
    for (const auto& [name, value] : rest_.items()) {
      if (SurvivesSet(value)) {
        Assign(name, value);
      } else if (const size_t dot = name.find('.'); dot != std::string::npos) {
        piped[name.substr(0, dot)][name.substr(dot + 1)] = value;
      } else {
        piped[name] = value;
      }
    }
    if (!piped.is_null()) spelling_.piped = DumpPlainly(piped);
    return std::move(spelling_);
  }

 private:
  void Assign(const std::string& place, const Json& value) {
    spelling_.assignments.push_back(place + "=" + SpellValue(value));
  }

  Json Take(uint32_t input, Json fallback) {
    const std::string& name = spec_.inputs[input].name;
    Json value = rest_.value(name, std::move(fallback));
    rest_.erase(name);
    return value;
  }

  static bool FieldsSurviveSet(const Json& record) {
    return std::ranges::all_of(record, SurvivesSet);
  }

  // The fields that the spec adds to those of the ABI.
  void AssignAddedFields(const std::string& place, const Json& argument) {
    for (const Field& field :
         std::span(spec_.records[kArgumentRecord].fields).subspan(argument_field::kType + 1)) {
      if (argument.contains(field.name)) Assign(place + "." + field.name, argument[field.name]);
    }
  }

  void TakeSignature() {
    const SignatureInputs& inputs = spec_.signature;
    const Json arguments = rest_.value(spec_.inputs[inputs.args].name, Json::array());
    const Json result = rest_.value(spec_.inputs[inputs.result].name, Json::object());
    const std::string name = rest_.value(spec_.inputs[inputs.name].name, "f");
    const auto can_spell = [](const Json& value) {
      return value.contains("size") && FieldsSurviveSet(value);
    };
    if (!std::ranges::all_of(arguments, can_spell) || !can_spell(result) ||
        !std::ranges::all_of(name, IsNameLetter))
      return;
    for (const uint32_t input : {inputs.name, inputs.args, inputs.result}) Take(input, {});
    spelling_.prototype = SpellPrototype(name.empty() ? "f" : name, arguments, result,
                                         Take(inputs.variadic, false) == true);
    for (size_t i = 0; i < arguments.size(); ++i)
      AssignAddedFields(fmt::format("{}[{}]", spec_.inputs[inputs.args].name, i), arguments[i]);
    AssignAddedFields(spec_.inputs[inputs.result].name, result);
  }

  void TakeHooks(const Field& input) {
    if (!rest_.contains(input.name) || !std::ranges::all_of(rest_[input.name], FieldsSurviveSet))
      return;
    std::vector<std::string> hooks;
    for (const Json& hook : rest_[input.name]) {
      hooks.push_back(SpellHook(spec_.records[input.domain.type.detail], hook,
                                fmt::format("{}[{}]", input.name, hooks.size())));
    }
    spelling_.hooks = WithRepeats(hooks);
    rest_.erase(input.name);
  }

  std::string SpellHook(const Record& record, const Json& hook, const std::string& place) {
    std::string kind;
    std::string modifiers;
    std::string symbol;
    for (const Field& field : record.fields) {
      const Json value = hook.value(field.name, Json());
      if (field.spelling == "KIND") {
        kind = value.is_null() ? DefaultKind(field) : SpellValue(value);
      } else if (field.spelling.starts_with('+') && value == true) {
        modifiers += field.spelling;
      } else if (field.spelling == "=SYMBOL" && value.is_string()) {
        symbol = "=" + SpellValue(value);
      } else if (!value.is_null()) {
        Assign(place + "." + field.name, value);
      }
    }
    return kind + modifiers + symbol;
  }

  // Empty if there is no constant one, which --hooks then refuses.
  std::string DefaultKind(const Field& kind) const {
    const bool is_constant =
        kind.fallback != kNoExpr && spec_.exprs[kind.fallback].op == Op::kConstant;
    return is_constant ? spec_.names[spec_.exprs[kind.fallback].number] : "";
  }

  const Spec& spec_;
  Json rest_;
  CaseSpelling spelling_;
};

}  // namespace

std::string CaseSpelling::Options() const {
  std::string options;
  if (prototype) options += " --signature " + ShellQuote(*prototype);
  if (hooks) options += " --hooks " + ShellQuote(*hooks);
  for (const std::string& assignment : assignments) options += " --set " + ShellQuote(assignment);
  return options;
}

std::string CaseSpelling::Command(const std::string& program) const {
  if (piped.empty()) return program + Options();
  // Some shells' `echo` would read the backslashes.
  return fmt::format("printf %s {} | {}{} --cases -", ShellQuote(piped), program, Options());
}

Case CaseSpelling::Bind(const Spec& spec) const {
  Json object = piped.empty() ? Json::object() : ParseJson(piped, {"--cases", 1, piped});
  if (prototype) ApplySignature(spec, ParsePrototype(*prototype, "--signature"), object);
  if (hooks) ApplyHooks(spec, *hooks, object);
  for (const std::string& assignment : assignments) ApplyAssignment(spec, assignment, object);
  return BindCase(spec, object, {});
}

Json GivenInputs(const Spec& spec, const Case& input) {
  Json given = Json::object();
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    Json value = GivenValue(spec, input, input.inputs[i], spec.inputs[i].domain);
    if (!value.is_null()) given[spec.inputs[i].name] = std::move(value);
  }
  return given;
}

CaseSpelling SpellCase(const Spec& spec, const Json& given, SignatureForm form) {
  return CaseSpeller(spec, given).Run(form);
}

}  // namespace trampc
