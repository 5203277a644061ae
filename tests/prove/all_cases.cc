#include "tests/prove/all_cases.h"

#include <functional>
#include <set>

#include "compiler/instantiate/instantiate.h"

namespace trampc::testing {
namespace {

using Values = std::vector<Value>;

std::vector<Values> Product(const std::vector<Values>& choices) {
  std::vector<Values> rows(1);
  for (const Values& choice : choices) {
    std::vector<Values> longer;
    for (const Values& row : rows) {
      for (const Value& value : choice) longer.emplace_back(row).push_back(value);
    }
    rows = std::move(longer);
  }
  return rows;
}

class Lister {
 public:
  Lister(const Spec& spec, const SignatureKinds& signatures)
      : spec_(spec), signatures_(signatures) {}

  std::vector<Case> List() {
    std::vector<Values> choices;
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) choices.push_back(OfInput(i));
    std::vector<Case> cases;
    for (Values& inputs : Product(choices)) cases.emplace_back(storage_).inputs = std::move(inputs);
    return cases;
  }

 private:
  Values OfInput(uint32_t index) {
    const SignatureInputs& signature = spec_.signature;
    if (index == signature.name || index == signature.variadic) return {storage_.inputs[index]};
    if (index == signature.result) return OfTypes(signatures_.results);
    if (index == signature.args)
      return Lists(signatures_.most_arguments,
                   [&](size_t) { return OfTypes(signatures_.arguments); });
    if (spec_.inputs[index].domain.is_address) return {storage_.inputs[index]};
    return OfField(spec_.inputs[index], spec_.inputs[index].name);
  }

  Values OfTypes(const std::vector<AbiValue>& types) {
    Values values;
    for (const AbiValue& type : types) values.push_back(MakeArgument(spec_, type, storage_));
    return values;
  }

  Values Lists(size_t most, const std::function<Values(size_t)>& of_element) {
    Values lists;
    for (std::vector<Values> choices; choices.size() <= most;
         choices.push_back(of_element(choices.size()))) {
      for (Values& items : Product(choices)) lists.push_back(storage_.MakeList(std::move(items)));
    }
    return lists;
  }

  Values OfField(const Field& field, const std::string& path) {
    const Domain& domain = field.domain;
    const auto of_element = [&](size_t i) { return OfItem(domain, Fill("$[$]", {path, i})); };
    Values values = domain.type.kind == Kind::kList ? Lists(domain.max_length, of_element)
                                                    : OfItem(domain, path);
    if (field.fallback != kNoExpr && spec_.exprs[field.fallback].op != Op::kConstant)
      values.emplace_back();
    return values;
  }

  Values OfItem(const Domain& domain, const std::string& path) {
    Values values;
    switch (domain.scalar_kind()) {
      case Kind::kBool: return {Value::Bool(false), Value::Bool(true)};
      case Kind::kInt:
        for (int64_t i = domain.low; i <= domain.high; ++i) values.push_back(Value::Int(i));
        return values;
      case Kind::kEnum:
        for (const uint32_t word : domain.members) values.push_back(Value::Of(Kind::kEnum, word));
        return values;
      case Kind::kRecord: {
        std::vector<Values> choices;
        for (const Field& field : spec_.records[domain.type.detail].fields)
          choices.push_back(OfField(field, path + "." + field.name));
        for (Values& fields : Product(choices))
          values.push_back(storage_.MakeRecord(std::move(fields)));
        return values;
      }
      default:
        if (domain.is_address) return {storage_.MakeSymbol(path)};
        for (const int64_t word : kListedWords) values.push_back(Value::Of(Kind::kWord, word));
        return values;
    }
  }

  const Spec& spec_;
  const SignatureKinds& signatures_;
  Case storage_{spec_};
};

std::set<uint32_t> SymbolsMovedByGot(Instantiator& instantiator, const Case& input) {
  std::set<uint32_t> symbols;
  try {
    if (instantiator.Instantiate(input)) return {};
  } catch (const InputError&) {
    return {};
  }
  for (const Instruction& it : instantiator.instance().code) {
    if (it.action.is(isa::Operation::kMove) && it.action.form == Form::kGot)
      symbols.insert(it.b.symbol);
  }
  return symbols;
}

Value WithNumbers(const Value& value, const std::set<uint32_t>& symbols, Case& storage) {
  if (value.kind == Kind::kWord && value.symbol != 0 && symbols.contains(value.symbol))
    return Value::Of(Kind::kWord, 0x7f0000000000 + 0x1000 * int64_t{value.symbol});
  if (value.kind != Kind::kList && value.kind != Kind::kRecord) return value;
  Values items;
  for (const Value& item : value.elements()) items.push_back(WithNumbers(item, symbols, storage));
  return value.kind == Kind::kList ? storage.MakeList(std::move(items))
                                   : storage.MakeRecord(std::move(items));
}

}  // namespace

Value MakeArgument(const Spec& spec, const AbiValue& type, Case& storage) {
  Values classes;
  for (const AbiClass one : type.classes)
    classes.push_back(Value::Of(Kind::kEnum, static_cast<int>(one)));
  Values fields(spec.records[kArgumentRecord].fields.size());
  fields[argument_field::kSize] = Value::Int(type.size);
  fields[argument_field::kAlign] = Value::Int(type.align);
  fields[argument_field::kStruct] = Value::Bool(type.is_struct);
  fields[argument_field::kClasses] = storage.MakeList(std::move(classes));
  return storage.MakeRecord(std::move(fields));
}

std::vector<Case> AllCases(const Spec& spec, const SignatureKinds& signatures) {
  std::vector<Case> cases = Lister(spec, signatures).List();
  Instantiator instantiator(spec);
  for (size_t i = cases.size(); i-- > 0;) {
    const std::set<uint32_t> symbols = SymbolsMovedByGot(instantiator, cases[i]);
    if (symbols.empty()) continue;
    Case numeric = cases[i];
    for (Value& input : numeric.inputs) input = WithNumbers(input, symbols, numeric);
    cases.push_back(std::move(numeric));
  }
  return cases;
}

}  // namespace trampc::testing
