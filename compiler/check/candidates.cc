#include "compiler/check/candidates.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/abi/signature.h"

namespace trampc {
namespace {

using enum AbiClass;

constexpr size_t kMostRecords = 20'000;

struct CType {
  int64_t size = 0;
  bool is_struct = false;
  std::string spelling;  // Empty if only a case file can say it.
  std::vector<AbiClass> classes;
  int64_t align = 0;
};

std::vector<CType> CTypes(const Traits& traits) {
  const auto vector = [](size_t words) {
    std::vector<AbiClass> classes(words, kSseUp);
    classes[0] = kSse;
    return classes;
  };
  std::vector<CType> types = {
      {8, false, "long"},
      {4, false, "int"},
      {2, false, "short"},
      {1, false, "char"},
      {0, false, "void"},
      {16, false, "__int128"},
      {8, false, "double", {kSse}},
      {4, false, "float", {kSse}},
      {16, false, "long double", {kX87, kX87Up}},
      {16, false, "_Complex double", {kSse, kSse}},
      {32, false, "_Complex long double", {kComplexX87}},
      {16, false, "__m128", vector(2)},
      {32, false, "__m256", vector(4)},
      {64, false, "__m512", vector(8)},
  };
  std::set<int64_t> sizes = {72, 80, 128};
  for (int64_t size = 0; size <= kLargestSizeTried; ++size) sizes.insert(size);
  for (const int64_t compared : traits.integers) {
    if (compared > kLargestSizeTried && compared < 4096) sizes.insert({compared, compared + 1});
  }
  for (const bool is_struct : {true, false}) {
    const auto add = [&](int64_t size, const std::string& members,
                         std::vector<AbiClass> classes = {}, int64_t align = 0) {
      types.push_back(
          {size, is_struct,
           is_struct && !members.empty() ? fmt::format("struct {{ {}; }}", members) : "",
           std::move(classes), align});
    };
    for (const int64_t size : sizes) add(size, fmt::format("char c[{}]", size));
    add(16, "__int128 i", {}, is_struct ? 16 : 8);
    for (const int64_t align : {16, 32, 64})
      add(std::max<int64_t>(align, 32), fmt::format("_Alignas({}) char c[32]", align), {}, align);
    for (int64_t size = 1; size <= 16; ++size) {
      add(size, "", {kMemory});
      if (size <= 8) add(size, size == 8 ? "double d" : "", {kSse});
      if (size <= 8) continue;
      add(size, size == 16 ? "double d, e" : "", {kSse, kSse});
      add(size, size == 16 ? "long l; double d" : "", {kInteger, kSse});
      add(size, size == 16 ? "double d; long l" : "", {kSse, kInteger});
    }
    add(16, "_Alignas(16) long l", {kInteger, kNoClass}, 16);
    add(16, "_Alignas(16) double d", {kSse, kNoClass}, 16);
    add(16, "long double x", {kX87, kX87Up});
    for (const size_t words : {2, 4, 8})
      add(static_cast<int64_t>(8 * words), fmt::format("__m{} v", 64 * words), vector(words));
  }
  return types;
}

class Chooser {
 public:
  Chooser(const Spec& spec, const Traits& traits, Case& storage, Bounds& bounds)
      : spec_(spec), traits_(traits), storage_(storage), bounds_(bounds) {}

  std::vector<Value> Choose(const Field& field) {
    const Domain& domain = field.domain;
    const auto found = traits_.compared.find(&field);
    const std::set<int64_t> compared =
        found != traits_.compared.end() ? found->second : std::set<int64_t>();
    std::vector<Value> values;
    switch (domain.scalar_kind()) {
      case Kind::kRecord: return ChooseRecords(domain.type.detail);
      case Kind::kBool: values = {Value::Bool(false), Value::Bool(true)}; break;
      case Kind::kInt: values = ChooseIntegers(domain, compared); break;
      case Kind::kEnum:
        for (const uint32_t word : domain.members) values.push_back(Value::Of(Kind::kEnum, word));
        break;
      case Kind::kWord:
        values.emplace_back();
        for (const int64_t number : compared) values.push_back(Value::Of(Kind::kWord, number));
        return values;
      default:
        // A copy, as diff keeps cases longer than the spec that they were planned for.
        for (const int64_t text : compared) values.push_back(storage_.MakeText(spec_.names[text]));
        values.push_back(storage_.MakeText("something_else"));
        return values;
    }
    // A constant default is the simplest value.
    if (field.fallback != kNoExpr && spec_.exprs[field.fallback].op == Op::kConstant) {
      std::stable_partition(values.begin(), values.end(), [&](const Value& value) {
        return value.number == spec_.exprs[field.fallback].number;
      });
    }
    return values;
  }

 private:
  static std::vector<Value> ChooseIntegers(const Domain& domain,
                                           const std::set<int64_t>& compared) {
    std::set<int64_t> numbers = {domain.low, domain.high};
    for (int64_t number = domain.low; !IsTooWideToTry(domain) && number < domain.high; ++number)
      numbers.insert(number);
    for (const int64_t number : compared) {
      if (number <= domain.low || number >= domain.high) continue;
      numbers.insert({number - 1, number, number + 1});
    }
    if (compared.contains(domain.low) && domain.low < domain.high) numbers.insert(domain.low + 1);
    if (compared.contains(domain.high) && domain.low < domain.high) numbers.insert(domain.high - 1);
    std::vector<Value> values;
    values.reserve(numbers.size());
    for (const int64_t number : numbers) values.push_back(Value::Int(number));
    return values;
  }

  std::vector<std::vector<Value>> ArgumentStems() {
    std::vector<std::vector<Value>> stems;
    for (const CType& type : CTypes(traits_)) {
      std::vector<Value>& fields = stems.emplace_back(argument_field::kType + 1);
      std::vector<Value> classes;
      for (const AbiClass word : type.classes)
        classes.push_back(Value::Of(Kind::kEnum, static_cast<int64_t>(word)));
      fields[argument_field::kSize] = Value::Int(type.size);
      fields[argument_field::kStruct] = Value::Bool(type.is_struct);
      if (type.align != 0) fields[argument_field::kAlign] = Value::Int(type.align);
      if (!classes.empty()) fields[argument_field::kClasses] = storage_.MakeList(classes);
      if (!type.spelling.empty()) fields[argument_field::kType] = storage_.MakeText(type.spelling);
    }
    return stems;
  }

  std::vector<Value> ChooseRecords(uint32_t type) {
    const std::vector<Field>& fields = spec_.records[type].fields;
    const bool is_argument = type == kArgumentRecord;
    std::vector<std::vector<Value>> records =
        is_argument ? ArgumentStems() : std::vector<std::vector<Value>>(1);
    for (std::vector<Value>& record : records) record.resize(fields.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      const bool is_read = traits_.read_fields.contains(&field);
      const bool is_flag = i == argument_field::kUnion || i == argument_field::kSigned;
      if (is_argument && i <= argument_field::kType && !is_flag) {
        if (is_read && i >= argument_field::kName)
          bounds_.insert(fmt::format("one `{}` was tried for each type of argument", field.name));
        continue;
      }
      if (!is_read && field.fallback != kNoExpr) continue;
      std::vector<Value> values = field.domain.type.kind == Kind::kList
                                      ? std::vector{storage_.MakeList({})}
                                      : Choose(field);
      const bool is_compound =
          field.domain.type.kind == Kind::kList || field.domain.type.kind == Kind::kRecord;
      const bool is_cut = is_compound || records.size() * values.size() > kMostRecords;
      if (is_read && is_cut)
        bounds_.insert(
            fmt::format("one value of `{}.{}` was tried", spec_.records[type].name, field.name));
      if (!is_read || is_cut) values.resize(1);
      if (field.domain.type.kind == Kind::kRecord)
        values[0] = WithSymbols(values[0], field.domain.type.detail);
      std::vector<std::vector<Value>> wider;
      for (const Value& value : values) {
        for (const std::vector<Value>& record : records) wider.emplace_back(record).at(i) = value;
      }
      records = std::move(wider);
    }
    std::vector<Value> values;
    values.reserve(records.size());
    for (std::vector<Value>& record : records)
      values.push_back(storage_.MakeRecord(std::move(record)));
    return values;
  }

  Value WithSymbols(const Value& record, uint32_t type) {
    return NameUnknownWords(spec_, record, type, spec_.records[type].name, storage_);
  }

  const Spec& spec_;
  const Traits& traits_;
  Case& storage_;
  Bounds& bounds_;
};

}  // namespace

std::vector<Value> Candidates(const Spec& spec, const Traits& traits, const Field& field,
                              Case& storage, Bounds& bounds) {
  return Chooser(spec, traits, storage, bounds).Choose(field);
}

Value NameUnknownWords(const Spec& spec, const Value& value, uint32_t record,
                       const std::string& path, Case& storage) {
  if (value.kind == Kind::kNone) return storage.MakeSymbol(path);
  if (value.kind != Kind::kRecord) return value;
  std::vector<Value> fields(value.elements().begin(), value.elements().end());
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = spec.records[record].fields[i];
    if (fields[i].kind == Kind::kNone && field.domain.type.kind == Kind::kWord)
      fields[i] = storage.MakeSymbol(path + "." + field.name);
  }
  return storage.MakeRecord(std::move(fields));
}

std::vector<int64_t> AbiShape(const Value& argument) {
  Placement placement;
  PlaceResult(argument, placement);
  // After an odd number of stack words, alignment shows.
  ArgumentCursor exhausted{.general = 6, .vector = 8, .stack_words = 1};
  exhausted.Place(argument, placement.words);
  std::vector<int64_t> shape = {placement.result_in_memory, exhausted.stack_words,
                                std::ssize(placement.words)};
  for (const WordPlace& word : placement.result_words)
    shape.insert(shape.end(), {word.reg, word.lane});
  return shape;
}

bool IsMoreDemanding(const Value& argument, const Value& other) {
  return argument.items[argument_field::kSize].number > other.items[argument_field::kSize].number;
}

}  // namespace trampc
