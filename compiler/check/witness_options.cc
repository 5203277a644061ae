// A case as a command line. The options are tried by binding them, and whatever then differs from
// the case is added with --set.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/cases/case_json.h"
#include "compiler/cases/case_options.h"
#include "compiler/check/witness.h"
#include "compiler/instantiate/evaluator.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

// What the code can depend on, as JSON. Addresses are left out, and so are symbols for other words.
Json Essence(Evaluator& evaluator, const Value& value, const Domain& domain) {
  const Spec& spec = evaluator.spec();
  Json essence;
  switch (value.kind) {
    case Kind::kBool: return value.number != 0;
    case Kind::kInt: return value.number;
    case Kind::kEnum: return spec.names[value.number];
    case Kind::kText: return *value.text;
    case Kind::kWord:
      if (value.symbol == 0 && (domain.is_address || value.number != 0))
        essence = fmt::format("{:#x}", static_cast<uint64_t>(value.number));
      return essence;
    case Kind::kList:
      essence = Json::array();
      for (const Value& item : value.elements())
        essence.push_back(Essence(evaluator, item, domain));
      return essence;
    default:
      essence = Json::object();
      for (uint32_t i = 0; i < value.size; ++i) {
        const Field& field = spec.records[domain.type.detail].fields[i];
        std::vector<Value> defaulted(value.elements().begin(), value.elements().end());
        defaulted[i] = {};
        Json given =
            Essence(evaluator, evaluator.FieldOf(value, domain.type.detail, i), field.domain);
        const bool is_default =
            field.fallback != kNoExpr &&
            given == Essence(evaluator,
                             evaluator.FieldOf(Value::Of(Kind::kRecord, defaulted),
                                               domain.type.detail, i),
                             field.domain);
        if (!given.is_null() && !is_default) essence[field.name] = std::move(given);
      }
      return essence;
  }
}

class OptionWriter {
 public:
  OptionWriter(const Spec& spec, const Case& input) : spec_(spec) {
    Evaluator evaluator(spec);
    evaluator.Start(input);
    for (uint32_t i = 0; i < spec.inputs.size(); ++i) wanted_.push_back(EssenceOf(evaluator, i));
  }

  std::string Run() && {
    if (!spec_.signature.group.empty()) WriteSignature();
    const uint32_t hooks = FindHooksInput(spec_);
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      if (spec_.inputs[i].fallback == kNoExpr && i != hooks && !IsInSignature(i) &&
          !wanted_[i].is_null())
        Set(spec_.inputs[i].name, wanted_[i]);
    }
    if (hooks != kNoIndex) WriteHooks(hooks);
    // Setting one input may change the default of an earlier one.
    for (uint32_t i = FirstDifference(); i != kNoIndex; i = FirstDifference()) {
      Set(spec_.inputs[i].name, wanted_[i]);
      wanted_[i] = nullptr;
    }
    return std::move(options_);
  }

 private:
  bool IsInSignature(uint32_t input) const {
    return input == spec_.signature.args || input == spec_.signature.result ||
           input == spec_.signature.name;
  }

  Json EssenceOf(Evaluator& evaluator, uint32_t input) const {
    try {
      return Essence(evaluator, evaluator.Input(input), spec_.inputs[input].domain);
    } catch (const InputError&) {
      return nullptr;
    }
  }

  void Set(const std::string& name, const Json& value) {
    const std::string assignment =
        name + "=" + (value.is_string() ? value.get<std::string>() : value.dump());
    ApplyAssignment(spec_, assignment, object_);
    options_ += " --set " + ShellQuote(assignment);
  }

  void WriteSignature() {
    const Json& args = wanted_[spec_.signature.args];
    const Json& result = wanted_[spec_.signature.result];
    const auto is_spelled = [](const Json& value) {
      return value.contains("type") && !value.contains("union") && !value.contains("signed");
    };
    const std::string& args_name = spec_.inputs[spec_.signature.args].name;
    if (!is_spelled(result) || !std::ranges::all_of(args, [&](const Json& arg) {
          return is_spelled(arg) && arg["size"] != 0;
        })) {
      Set(args_name, args);
      return Set(spec_.inputs[spec_.signature.result].name, result);
    }
    std::vector<std::string> types;
    for (const Json& argument : args) types.push_back(argument["type"]);
    const bool is_variadic = wanted_[spec_.signature.variadic] == true && !types.empty();
    if (is_variadic) types.emplace_back("...");
    if (types.empty()) types.emplace_back("void");
    options_ +=
        " --signature " + ShellQuote(fmt::format("{} f({})", result["type"].get<std::string>(),
                                                 fmt::join(types, ", ")));
    object_[spec_.signature.group] = {{"args", args}, {"ret", result}, {"variadic", is_variadic}};
    for (size_t i = 0; i < args.size(); ++i) {
      for (const Field& field :
           std::span(spec_.records[kArgumentRecord].fields).subspan(argument_field::kType + 1)) {
        if (args[i].contains(field.name))
          Set(fmt::format("{}[{}].{}", args_name, i, field.name), args[i][field.name]);
      }
    }
  }

  std::string SpellHook(const Json& hook, const Record& record) const {
    std::string kind;
    std::string modifiers;
    for (const Field& field : record.fields) {
      if (field.spelling == "KIND")
        kind = hook.value(field.name, field.fallback != kNoExpr
                                          ? spec_.names[spec_.exprs[field.fallback].number]
                                          : "");
      if (field.spelling.starts_with('+') && hook.value(field.name, false))
        modifiers += field.spelling;
    }
    return kind + modifiers;
  }

  // A guess: the hooks of every list of that record, once each, and attached last to first if
  // the lists are derived from them.
  void WriteHooks(uint32_t input) {
    const Type type = spec_.inputs[input].domain.type;
    std::vector<std::string> hooks;
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      if (spec_.inputs[i].domain.type != type ||
          (i != input && wanted_[input].is_array() && !wanted_[input].empty()))
        continue;
      std::vector<std::string> earlier = hooks;
      for (const Json& hook : wanted_[i]) {
        const std::string spelled = SpellHook(hook, spec_.records[type.detail]);
        if (const auto twin = std::ranges::find(earlier, spelled); twin != earlier.end()) {
          earlier.erase(twin);
        } else {
          hooks.insert(i == input ? hooks.end() : hooks.begin(), spelled);
        }
      }
    }
    if (wanted_[input].empty()) wanted_[input] = nullptr;
    std::vector<std::string> runs;
    for (auto run = hooks.begin(); run != hooks.end();) {
      const auto end =
          std::find_if(run, hooks.end(), [&](const std::string& hook) { return hook != *run; });
      runs.push_back(end - run == 1 ? *run : fmt::format("{}*{}", *run, end - run));
      run = end;
    }
    const std::string list = fmt::to_string(fmt::join(runs, ","));
    ApplyHooks(spec_, list, object_);
    options_ += " --hooks " + ShellQuote(list);
  }

  // Inputs with constant defaults come first, as the other defaults follow from them.
  uint32_t FirstDifference() const {
    const Case bound = BindCase(spec_, object_, {});
    Evaluator evaluator(spec_);
    evaluator.Start(bound);
    uint32_t first = kNoIndex;
    const auto depth = [&](uint32_t input) {
      return spec_.inputs[input].fallback == kNoExpr
                 ? 0
                 : spec_.exprs[spec_.inputs[input].fallback].depth;
    };
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      if (IsInSignature(i) || wanted_[i].is_null() || EssenceOf(evaluator, i) == wanted_[i])
        continue;
      if (first == kNoIndex || depth(i) < depth(first)) first = i;
    }
    return first;
  }

  const Spec& spec_;
  std::vector<Json> wanted_;  // By input; null for what does not matter.
  Json object_ = Json::object();
  std::string options_;
};

}  // namespace

std::string AsOptions(const Spec& spec, const Case& input) {
  return OptionWriter(spec, input).Run();
}

}  // namespace trampc
