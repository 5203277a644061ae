// From the solver's model back to a case.
#include <fmt/format.h>

#include "compiler/check/prove/cases/unknowns.h"

namespace trampc::prove {

class CaseReader {
 public:
  CaseReader(const Unknowns& unknowns, Model& model, bool gives_addresses)
      : unknowns_(unknowns), model_(model), gives_addresses_(gives_addresses) {}

  Case Read() && {
    for (size_t i = 0; i < spec_.inputs.size(); ++i) {
      if (!spec_.inputs[i].is_offset)
        case_.inputs[i] = ReadField(spec_.inputs[i], spec_.inputs[i].name);
    }
    return std::move(case_);
  }

 private:
  static constexpr size_t kMostValues = 1 << 20;

  // Has the proof asked for it, or for a field of it?
  bool IsAsked(const std::string& path) const {
    const auto has = [&](const auto& by_path) {
      const auto next = by_path.lower_bound(path + ".");
      return by_path.contains(path) ||
             (next != by_path.end() && next->first.starts_with(path + "."));
    };
    return has(unknowns_.scalars_) || has(unknowns_.lengths) || has(unknowns_.members_);
  }

  Value ReadField(const Field& field, const std::string& path) {
    const auto given = unknowns_.given_.find(path);
    if (field.fallback != kNoExpr &&
        !(given != unknowns_.given_.end() ? model_.Holds(given->second) : IsAsked(path)))
      return {};
    if (field.domain.type.kind != Kind::kList) return ReadItem(field, path);
    std::vector<Value> items;
    const auto length = unknowns_.lengths.find(path);
    const int64_t count = length != unknowns_.lengths.end() ? model_.ValueOf(length->second) : 0;
    for (int64_t i = 0; i < count; ++i)
      items.push_back(ReadItem(field, fmt::format("{}[{}]", path, i)));
    if (const auto members = unknowns_.members_.find(path); members != unknowns_.members_.end()) {
      for (const Option& member : members->second) {
        if (model_.Holds(member.when)) items.push_back(ReadScalar(member));
      }
    }
    return case_.MakeList(std::move(items));
  }

  Value ReadItem(const Field& field, const std::string& path) {
    if (++values_ > kMostValues) throw OutOfEffort();
    const Domain& domain = field.domain;
    const Kind kind = domain.scalar_kind();
    if (kind == Kind::kRecord) return ReadRecord(domain.type.detail, path);
    if (const auto asked = unknowns_.scalars_.find(path); asked != unknowns_.scalars_.end())
      return ReadScalar(asked->second.options[0]);
    if (kind == Kind::kText) return case_.MakeText("");
    if (domain.is_address) return SymbolAt(path);
    return Value::Of(kind, kind == Kind::kEnum  ? domain.members[0]
                           : kind == Kind::kInt ? std::clamp<int64_t>(0, domain.low, domain.high)
                                                : 0);
  }

  Value ReadScalar(const Option& option) {
    const int64_t number = model_.ValueOf(option.number);
    if (option.shape.kind == Kind::kText) {
      const bool is_known = number >= 0 && number < std::ssize(unknowns_.strings_);
      return case_.MakeText(is_known ? unknowns_.strings_[number] : fmt::format("text{}", number));
    }
    if (option.shape.symbol == 0) return Value::Of(option.shape.kind, number);
    Value address = ReadAddress(unknowns_.addresses_[option.shape.symbol - 1]);
    address.number = static_cast<int64_t>(static_cast<uint64_t>(address.number) + number);
    return address;
  }

  // Equal addresses are one symbol.
  Value ReadAddress(const Unknowns::Address& address) {
    const auto is = [&](std::optional<Bool> truth) {
      return !address.value && gives_addresses_ && truth && model_.Holds(*truth);
    };
    if (is(address.is_null)) return Value::Of(Kind::kWord, 0);
    if (is(address.is_far))
      return Value::Of(Kind::kWord,
                       kFarAddress + 0x1000 * (&address - unknowns_.addresses_.data()));
    if (!address.value) return SymbolAt(address.path);
    const int64_t value = model_.ValueOf(*address.value);
    if (gives_addresses_) return Value::Of(Kind::kWord, value);
    return SymbolAt(paths_by_value_.try_emplace(value, address.path).first->second);
  }

  Value SymbolAt(const std::string& path) {
    const Field& field = *unknowns_.FieldAt(path);
    const auto [known, is_new] = symbols_.try_emplace(path);
    if (is_new)
      known->second =
          case_.MakeSymbol(field.name == path && !field.spelling.empty() ? field.spelling : path);
    return known->second;
  }

  Value ReadRecord(uint32_t type, const std::string& path) {
    std::vector<Value> fields;
    for (const Field& field : spec_.records[type].fields)
      fields.push_back(ReadField(field, path + "." + field.name));
    if (const auto asked = unknowns_.arguments_.find(path); asked != unknowns_.arguments_.end()) {
      const ArgumentTerms& argument = asked->second;
      fields[argument_field::kSize] = Value::Int(model_.ValueOf(argument.size));
      fields[argument_field::kAlign] = Value::Int(model_.ValueOf(argument.align));
      fields[argument_field::kStruct] = Value::Bool(model_.Holds(argument.is_struct));
      std::vector<Value> classes;
      for (const AbiClass one : ClassLists()[model_.ValueOf(argument.class_list)])
        classes.push_back(Value::Of(Kind::kEnum, static_cast<int>(one)));
      fields[argument_field::kClasses] = case_.MakeList(std::move(classes));
    }
    return case_.MakeRecord(std::move(fields));
  }

  const Unknowns& unknowns_;
  Model& model_;
  bool gives_addresses_;
  const Spec& spec_ = unknowns_.spec;
  Case case_{spec_};
  size_t values_ = 0;
  std::map<std::string, Value> symbols_;
  std::map<int64_t, std::string> paths_by_value_;
};

Case Unknowns::Read(Model& model, bool gives_addresses) const {
  return CaseReader(*this, model, gives_addresses).Read();
}

}  // namespace trampc::prove
