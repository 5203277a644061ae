#include "compiler/cases/case_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

// The value at a path such as "hooks[0].prog", made if it is not there. Lists are never grown.
Json& Descend(Json& object, std::string_view path) {
  Json* node = &object;
  for (const std::string_view step : Split(path, '.')) {
    const size_t bracket = step.find('[');
    if (!node->is_object()) *node = Json::object();
    node = &(*node)[std::string(step.substr(0, bracket))];
    if (bracket == std::string_view::npos) continue;
    size_t index = SIZE_MAX;
    const char* stop = std::from_chars(step.begin() + bracket + 1, step.end(), index).ptr;
    if (std::string_view(stop, step.end()) != "]" || !node->is_array() || index >= node->size()) {
      throw UsageError(fmt::format("--set: the case has no `{}`", Clip(step)));
    }
    node = &(*node)[index];
  }
  return *node;
}

Json AbiValueToJson(const AbiValue& value) {
  Json classes = Json::array();
  for (const AbiClass word : value.classes)
    classes.push_back(kAbiClassNames[static_cast<size_t>(word)]);
  return {{"size", value.size},        {"struct", value.is_struct}, {"union", value.is_union},
          {"signed", value.is_signed}, {"align", value.align},      {"classes", classes},
          {"name", value.name},        {"type", value.c_type}};
}

class HookReader {
 public:
  HookReader(const Spec& spec, const Record& record, std::string_view text)
      : spec_(spec), record_(record), text_(text) {}

  Json Read() const {
    Json hooks = Json::array();
    if (Trim(text_).empty()) return hooks;
    for (const std::string_view item : Split(text_, ',')) {
      const size_t star = item.find('*');
      const size_t count =
          star == std::string_view::npos ? 1 : ReadCount(Trim(item.substr(star + 1)));
      if (hooks.size() + count > limits::kListLength)
        Fail("limit", item, fmt::format("there are more than {} hooks", limits::kListLength));
      hooks.insert(hooks.end(), count, ReadHook(item.substr(0, star)));
    }
    return hooks;
  }

 private:
  [[noreturn]] void Fail(const char* code, std::string_view part,
                         const std::string& message) const {
    throw InputError(
        {code, LocateOffset("--hooks", text_, part.data() - text_.data(), part.size()), message});
  }

  size_t ReadCount(std::string_view digits) const {
    size_t count = 0;
    const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), count);
    if (error != std::errc() || stop != digits.end() || count > limits::kListLength) {
      Fail("limit", digits,
           fmt::format("expected a count from 0 to {} after `*`", limits::kListLength));
    }
    return count;
  }

  const Field* Spelled(std::string_view spelling) const {
    const auto found = std::ranges::find(record_.fields, spelling, &Field::spelling);
    return found != record_.fields.end() ? &*found : nullptr;
  }

  Json ReadHook(std::string_view item) const {
    const size_t equals = item.find('=');
    const std::vector<std::string_view> words = Split(item.substr(0, equals), '+');
    std::vector<std::string> known;
    for (const uint32_t kind : Spelled("KIND")->domain.members) known.push_back(spec_.names[kind]);
    if (std::ranges::count(known, Trim(words[0])) == 0) {
      Fail("hooks", words[0],
           fmt::format("`{}` is not a kind of hook; {} has {}", Clip(Trim(words[0])), spec_.name,
                       fmt::join(known, ", ")));
    }
    Json hook = {{Spelled("KIND")->name, Trim(words[0])}};
    for (const std::string_view word : std::span(words).subspan(1)) {
      const Field* modifier = Spelled(fmt::format("+{}", Trim(word)));
      if (modifier == nullptr) {
        known.clear();
        for (const Field& field : record_.fields) {
          if (field.spelling.starts_with('+')) known.push_back(field.spelling);
        }
        Fail("hooks", word,
             fmt::format("`+{}` is not a modifier; {} has {}", Clip(Trim(word)), spec_.name,
                         known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "))));
      }
      hook[modifier->name] = true;
    }
    if (equals != std::string_view::npos) {
      if (Spelled("=SYMBOL") == nullptr)
        Fail("hooks", item.substr(equals), fmt::format("a hook of {} takes no symbol", spec_.name));
      hook[Spelled("=SYMBOL")->name] = Trim(item.substr(equals + 1));
    }
    return hook;
  }

  const Spec& spec_;
  const Record& record_;
  std::string_view text_;
};

// By its path, or by its last part or spelling if no other input has that.
const Field* FindInput(const Spec& spec, std::string_view name) {
  std::vector<const Field*> matches;
  for (const Field& input : spec.inputs) {
    if (input.name == name) return &input;
    if (input.name.ends_with(fmt::format(".{}", name)) || (input.in_set && input.spelling == name))
      matches.push_back(&input);
  }
  if (matches.size() > 1)
    throw UsageError(
        fmt::format("--set: `{}` could be {} or {}", name, matches[0]->name, matches[1]->name));
  return matches.empty() ? nullptr : matches[0];
}

Json ParseValue(std::string_view text, Kind kind) {
  if (kind == Kind::kText) return text == "null" ? "" : text;
  if (kind == Kind::kBool && (text == "0" || text == "1")) return text == "1";
  if (kind == Kind::kBool && (text == "true" || text == "false")) return text == "true";
  if (text.starts_with('[') || text.starts_with('{') ||
      (kind == Kind::kInt && text.starts_with('-')))
    return ParseJson(text, {"--set", 1, text});
  if (kind != Kind::kList) return text;
  Json list = Json::array();
  for (const std::string_view item : Split(text, ',')) {
    if (!Trim(item).empty()) list.push_back(Trim(item));
  }
  return list;
}

// The type of what a path such as "[0].prog" leads to inside a value of this domain.
Kind KindAt(const Spec& spec, const Domain& domain, std::string_view path) {
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos) return path.empty() ? domain.type.kind : domain.scalar_kind();
  path.remove_prefix(dot + 1);
  const std::string_view name = path.substr(0, path.find_first_of(".["));
  if (domain.scalar_kind() == Kind::kRecord) {
    for (const Field& field : spec.records[domain.type.detail].fields) {
      if (field.name == name) return KindAt(spec, field.domain, path.substr(name.size()));
    }
  }
  throw UsageError(fmt::format("--set: there is no field `{}`", Clip(name)));
}

// A set that the case gives as a list is edited; otherwise its other members keep their defaults.
void AssignSetMember(const Field& member, const Json& value, Json& object) {
  Json& set = object[member.name.substr(0, member.name.find('.'))];
  if (!set.is_array() || !value.is_boolean()) {
    Descend(object, member.name) = value;
    return;
  }
  std::erase(set.get_ref<Json::array_t&>(), Json(member.spelling));
  if (value == true) set.push_back(member.spelling);
}

// The key, "STRUCT.MEMBER", has a dot of its own.
void AssignOffset(const Field& input, const Json& value, Json& object) {
  const size_t dot = input.name.find('.');
  Json& group = object[input.name.substr(0, dot)];
  if (!group.is_object()) group = Json::object();
  group[input.name.substr(dot + 1)] = value;
}

bool AssignHookSymbol(const Spec& spec, std::string_view symbol, std::string_view address,
                      Json& object) {
  const uint32_t input = FindHooksInput(spec);
  if (input == kNoIndex) return false;
  bool found = false;
  for (Json& hook : Descend(object, spec.inputs[input].name)) {
    for (const Field& field : spec.records[spec.inputs[input].domain.type.detail].fields) {
      if (!field.domain.is_address || !hook.contains(field.name) ||
          hook[field.name] != Json(symbol))
        continue;
      hook[field.name] = address;
      found = true;
    }
  }
  return found;
}

}  // namespace

void ApplySignature(const Spec& spec, const Signature& signature, Json& object) {
  if (spec.signature.group.empty())
    throw UsageError(fmt::format("{} takes no signature", spec.name));
  Json args = Json::array();
  for (const AbiValue& argument : signature.args) args.push_back(AbiValueToJson(argument));
  Descend(object, spec.inputs[spec.signature.name].name) = signature.name;
  Descend(object, spec.inputs[spec.signature.args].name) = std::move(args);
  Descend(object, spec.inputs[spec.signature.result].name) = AbiValueToJson(signature.result);
  Descend(object, spec.inputs[spec.signature.variadic].name) = signature.variadic;
}

void ApplyHooks(const Spec& spec, std::string_view hooks, Json& object) {
  const uint32_t index = FindHooksInput(spec);
  if (index == kNoIndex) throw UsageError(fmt::format("{} takes no hooks", spec.name));
  const Field& input = spec.inputs[index];
  // Such lists are what the hooks are sorted into, so the hooks would change nothing.
  for (const Field& list : spec.inputs) {
    std::string pointer = "/" + list.name;
    std::ranges::replace(pointer, '.', '/');
    if (&list != &input && list.domain.type == input.domain.type && list.fallback != kNoExpr &&
        object.contains(Json::json_pointer(pointer)))
      throw UsageError(fmt::format("--hooks cannot apply to a case that gives `{}`", list.name));
  }
  Descend(object, input.name) =
      HookReader(spec, spec.records[input.domain.type.detail], hooks).Read();
}

void ApplyAssignment(const Spec& spec, std::string_view assignment, Json& object) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    throw UsageError(fmt::format("--set takes NAME=VALUE, not `{}`", Clip(assignment)));
  const std::string_view name = Trim(assignment.substr(0, equals));
  const std::string_view value = Trim(assignment.substr(equals + 1));
  if (name.size() > limits::kAssignedNameBytes)
    throw UsageError(
        fmt::format("--set: a name may take at most {} bytes", limits::kAssignedNameBytes));

  // The input is the longest start of the name that is one.
  for (size_t end = name.size(); end != std::string_view::npos && end > 0;
       end = name.find_last_of(".[", end - 1)) {
    const Field* input = FindInput(spec, name.substr(0, end));
    if (input == nullptr) continue;
    const Json parsed = ParseValue(value, KindAt(spec, input->domain, name.substr(end)));
    if (input->in_set) return AssignSetMember(*input, parsed, object);
    if (input->is_offset) return AssignOffset(*input, parsed, object);
    Descend(object, input->name + std::string(name.substr(end))) = parsed;
    return;
  }
  std::vector<std::string> known;
  for (const Field& input : spec.inputs) {
    if (input.in_set && input.name.starts_with(fmt::format("{}.", name))) {
      Descend(object, name) = ParseValue(value, Kind::kList);
      return;
    }
    known.insert(known.end(), {input.name, input.name.substr(input.name.find('.') + 1)});
  }
  if (!AssignHookSymbol(spec, name, value, object)) {
    throw UsageError(
        fmt::format("--set: {} has no input `{}`{}", spec.name, Clip(name), Suggest(name, known)));
  }
}

}  // namespace trampc
