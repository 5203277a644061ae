#include "compiler/cases/case_json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

std::string Quote(const Json& value) {
  return Clip(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::optional<uint64_t> AsUnsigned(const Json& value) {
  if (value.is_number_unsigned() || (value.is_number_integer() && value.get<int64_t>() >= 0))
    return value.get<uint64_t>();
  // Data tools write 8 as 8.0. From 2^53 on, digits may have been lost.
  if (const double real = value.is_number_float() ? value.get<double>() : -1;
      real >= 0 && real < 0x1p53 && real == std::floor(real)) {
    return static_cast<uint64_t>(real);
  }
  return value.is_string() ? ParseUnsigned(value.get_ref<const std::string&>()) : std::nullopt;
}

// Sixteen hex digits are an address that lacks its 0x, not a name.
bool IsSymbolName(const std::string& text) {
  const auto is_letter = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '$';
  };
  const bool is_bare_hex = text.size() >= 12 && std::ranges::all_of(text, [](unsigned char c) {
                             return std::isxdigit(c) != 0;
                           });
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 && !is_bare_hex &&
         std::ranges::all_of(text, is_letter);
}

class Binder {
 public:
  Binder(const Spec& spec, const CaseOrigin& origin) : spec_(spec), origin_(origin), case_(spec) {}

  Case Bind(const Json& object) && {
    if (!object.is_object()) Fail("", "a case is a JSON object, but this is " + Quote(object));
    if (const Json* version = Find(object, "case_format");
        version != nullptr && *version != kCaseFormatVersion) {
      Fail("case_format", fmt::format("this trampc reads case format {}, not {}",
                                      kCaseFormatVersion, Quote(*version)));
    }
    const uint32_t hooks = FindHooksInput(spec_);
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      const Field& input = spec_.inputs[i];
      const size_t dot = input.name.find('.');
      const std::string group = input.name.substr(0, dot);
      const Json* given = Find(object, group);
      if (given != nullptr && input.in_set && given->is_array()) {
        case_.inputs[i] = BindSetMember(*given, group, input);
        continue;
      }
      if (given != nullptr && dot != std::string::npos) {
        if (!given->is_object())
          Expected(group, input.in_set ? "a list of names" : "an object", *given);
        given = Find(*given, input.name.substr(dot + 1));
      }
      if (given != nullptr)
        case_.inputs[i] = BindValue(*given, input.domain, input.domain.type.kind, input.name);
      // Hooks are needed only by the defaults that follow from them.
      const bool is_needed = input.fallback == kNoExpr && i != hooks && !input.is_offset;
      if (case_.inputs[i].kind == Kind::kNone && is_needed) Missing(input.name);
    }
    return std::move(case_);
  }

 private:
  static const Json* Find(const Json& object, const std::string& key) {
    const auto found = object.find(key);
    return found != object.end() && !found->is_null() ? &*found : nullptr;
  }

  [[noreturn]] void Fail(std::string_view path, const std::string& message) const {
    throw InputError({"case", origin_.Locate(path), message});
  }
  [[noreturn]] void Expected(const std::string& path, std::string_view what,
                             const Json& given) const {
    Fail(path, fmt::format("`{}` must be {}, but is {}", path, what, Quote(given)));
  }
  [[noreturn]] void Missing(const std::string& path) const {
    Fail(path, fmt::format("the input `{}` is missing", path));
  }

  Value BindSetMember(const Json& list, const std::string& group, const Field& member) {
    if (group != checked_set_) {
      std::vector<std::string> known;
      for (const Field& input : spec_.inputs) {
        if (input.in_set && input.name.starts_with(group + ".")) known.push_back(input.spelling);
      }
      for (const Json& name : list) {
        if (!name.is_string()) Expected(group, "a list of names", list);
        const auto& text = name.get_ref<const std::string&>();
        if (std::ranges::count(known, text) == 0)
          Fail(group,
               fmt::format("`{}` has no member {}{}", group, Quote(name), Suggest(text, known)));
      }
      checked_set_ = group;
    }
    return Value::Bool(std::ranges::any_of(list, [&](const Json& name) {
      return name.get_ref<const std::string&>() == member.spelling;
    }));
  }

  Value BindValue(const Json& given, const Domain& domain, Kind kind, const std::string& path) {
    switch (kind) {
      case Kind::kBool:
        if (!given.is_boolean()) Expected(path, "true or false", given);
        return Value::Bool(given.get<bool>());
      case Kind::kText:
        if (!given.is_string()) Expected(path, "a string", given);
        return case_.MakeText(given.get<std::string>());
      case Kind::kInt: return BindInteger(given, domain, path);
      case Kind::kWord: return BindWord(given, domain, path);
      case Kind::kEnum: return BindEnum(given, domain, path);
      case Kind::kRecord: return BindRecord(given, domain.type.detail, path);
      default: return BindList(given, domain, path);
    }
  }

  Value BindInteger(const Json& given, const Domain& domain, const std::string& path) const {
    const std::optional<uint64_t> magnitude = AsUnsigned(given);
    if (magnitude ? *magnitude <= INT64_MAX : given.is_number_integer()) {
      const int64_t number = magnitude ? static_cast<int64_t>(*magnitude) : given.get<int64_t>();
      if (number >= domain.low && number <= domain.high) return Value::Int(number);
    }
    Expected(path, fmt::format("an integer from {} to {}", domain.low, domain.high), given);
  }

  Value BindWord(const Json& given, const Domain& domain, const std::string& path) {
    if (const std::optional<uint64_t> number = AsUnsigned(given))
      return Value::Of(Kind::kWord, static_cast<int64_t>(*number));
    if (domain.is_address && given.is_string() && IsSymbolName(given.get<std::string>()))
      return case_.MakeSymbol(given.get<std::string>());
    Expected(path,
             domain.is_address ? "\"0x\" and up to 16 hex digits, or the name of a symbol"
                               : "\"0x\" and up to 16 hex digits",
             given);
  }

  Value BindEnum(const Json& given, const Domain& domain, const std::string& path) const {
    for (const uint32_t word : domain.members) {
      if (given.is_string() &&
          strcasecmp(spec_.names[word].c_str(), given.get_ref<const std::string&>().c_str()) == 0) {
        return Value::Of(Kind::kEnum, word);
      }
    }
    std::vector<std::string> words;
    for (const uint32_t word : domain.members) words.push_back(spec_.names[word]);
    Expected(path, fmt::format("one of {}", fmt::join(words, ", ")), given);
  }

  Value BindList(const Json& given, const Domain& domain, const std::string& path) {
    if (!given.is_array()) Expected(path, "a list", given);
    // An input's own bound is a requirement, so that the spec's refusals come first.
    const bool is_input = std::ranges::count(spec_.inputs, path, &Field::name) > 0;
    const size_t limit = is_input ? limits::kListLength : domain.max_length;
    if (given.size() > limit) Fail(path, fmt::format("`{}` has more than {} items", path, limit));
    std::vector<Value> items;
    items.reserve(given.size());
    for (const Json& item : given)
      items.push_back(
          BindValue(item, domain, domain.type.element, fmt::format("{}[{}]", path, items.size())));
    return case_.MakeList(std::move(items));
  }

  Value BindRecord(const Json& given, uint32_t type, const std::string& path) {
    if (!given.is_object()) Expected(path, "an object", given);
    std::vector<Value> fields;
    fields.reserve(spec_.records[type].fields.size());
    for (const Field& field : spec_.records[type].fields) {
      const Json* value = Find(given, field.name);
      if (value != nullptr) {
        fields.push_back(
            BindValue(*value, field.domain, field.domain.type.kind, path + "." + field.name));
      } else if (field.fallback != kNoExpr) {
        fields.emplace_back();
      } else if (field.domain.is_address && field.domain.type.kind == Kind::kWord) {
        fields.push_back(case_.MakeSymbol(path + "." + field.name));
      } else {
        Missing(path + "." + field.name);
      }
    }
    if (type == kArgumentRecord) CheckArgument(fields, path);
    return case_.MakeRecord(std::move(fields));
  }

  void CheckArgument(const std::vector<Value>& fields, const std::string& path) const {
    const auto align = static_cast<uint64_t>(fields[argument_field::kAlign].number);
    if (align != 0 && !std::has_single_bit(align))
      Fail(path + ".align", fmt::format("`{}.align` must be a power of two", path));
    const int64_t size = fields[argument_field::kSize].number;
    if (!ClassesAreSound(size, fields[argument_field::kClasses].elements())) {
      Fail(path + ".classes",
           fmt::format("no value of {} bytes has the classes of `{}`", size, path));
    }
  }

  const Spec& spec_;
  const CaseOrigin& origin_;
  Case case_;
  std::string checked_set_;
};

Json ValueToJson(const Spec& spec, const Case& input, const Value& value, uint32_t record) {
  switch (value.kind) {
    case Kind::kBool: return value.number != 0;
    case Kind::kInt: return value.number;
    case Kind::kEnum: return spec.names[value.number];
    case Kind::kText: return *value.text;
    case Kind::kWord:
      if (value.symbol == 0) return fmt::format("{:#x}", static_cast<uint64_t>(value.number));
      return input.SymbolName(value.symbol).find('.') == std::string::npos
                 ? Json(input.SymbolName(value.symbol))
                 : Json();
    case Kind::kList: {
      Json list = Json::array();
      for (const Value& item : value.elements())
        list.push_back(ValueToJson(spec, input, item, record));
      return list;
    }
    case Kind::kRecord: {
      Json object = Json::object();
      for (size_t i = 0; i < value.size; ++i) {
        const Field& field = spec.records[record].fields[i];
        Json item = ValueToJson(spec, input, value.items[i], field.domain.type.detail);
        if (!item.is_null()) object[field.name] = std::move(item);
      }
      return object;
    }
    default: return nullptr;
  }
}

}  // namespace

bool ClassesAreSound(int64_t size, std::span<const Value> classes) {
  std::string shape;
  for (const Value& word : classes) shape += "nisuxpcm"[word.number];
  if (shape.empty() || shape == std::string(shape.size(), 'm')) return true;
  if (shape == "c" || shape == "cccc") return size == 32;
  if (std::ssize(shape) != (size + 7) / 8) return false;
  if (shape == "xp" || shape == "su" || shape == "suuu" || shape == "suuuuuuu") return true;
  return shape.size() <= 2 && shape.find_first_not_of("nis") == std::string::npos;
}

Case BindCase(const Spec& spec, const Json& object, const CaseOrigin& origin) {
  return Binder(spec, origin).Bind(object);
}

Json CaseToJson(const Spec& spec, const Case& input) {
  Json object = Json::object();
  for (size_t i = 0; i < spec.inputs.size(); ++i) {
    const Field& field = spec.inputs[i];
    Json value = ValueToJson(spec, input, input.inputs[i], field.domain.type.detail);
    if (value.is_null()) continue;
    const size_t dot = field.name.find('.');
    Json& group = object[field.name.substr(0, dot)];
    if (field.in_set) {
      if (group.is_null()) group = Json::array();
      if (value == true) group.push_back(field.spelling);
    } else {
      (dot == std::string::npos ? group : group[field.name.substr(dot + 1)]) = std::move(value);
    }
  }
  return object;
}

}  // namespace trampc
