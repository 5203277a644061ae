// A case as the shortest options that give the same code, addresses aside.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/check/shortest_spelling.h"
#include "compiler/check/witness.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc {
namespace {

// All that the ABI makes of an argument or result, as numbers to compare.
std::vector<int64_t> AbiShape(const Value& argument) {
  Placement placement;
  PlaceResult(argument, placement);
  // The words of a huge one would fill the memory, and its size tells it apart.
  if (argument.items[argument_field::kSize].number / 8 > int64_t{limits::kArgumentWords}) return {};
  // After an odd number of stack words, alignment shows.
  ArgumentCursor exhausted{.general = 6, .vector = 8, .stack_words = 1};
  exhausted.Place(argument, placement.words);
  std::vector<int64_t> shape = {placement.result_in_memory, exhausted.stack_words,
                                std::ssize(placement.words)};
  for (const WordPlace& word : placement.result_words)
    shape.insert(shape.end(), {word.reg, word.lane});
  return shape;
}

class CaseLikeness {
 public:
  CaseLikeness(const Spec& spec, const Case& wanted) : spec_(spec), wanted_(spec), other_(spec) {
    wanted_.Start(wanted);
  }

  bool IsAlike(const Case& other) {
    other_.Start(other);
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      const std::optional<Value> wanted = Wanted(i);
      if (wanted && !AreAlike(*wanted, other_.Input(i), spec_.inputs[i].domain.type.detail))
        return false;
    }
    return true;
  }

 private:
  // Nothing if any value will do.
  std::optional<Value> Wanted(uint32_t input) {
    if (input == spec_.signature.name) return std::nullopt;
    try {
      const Value value = wanted_.Input(input);
      if (input == FindHooksInput(spec_) && value.size == 0 && GivesSortedHooks(input))
        return std::nullopt;
      return value;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  bool GivesSortedHooks(uint32_t hooks) const {
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      if (i != hooks && spec_.inputs[i].domain.type == spec_.inputs[hooks].domain.type &&
          wanted_.input().inputs[i].kind == Kind::kList)
        return true;
    }
    return false;
  }

  bool AreAlike(const Value& wanted, const Value& other, uint32_t record) {
    if (wanted.kind == Kind::kWord && wanted.symbol != 0) return true;
    if (wanted.kind == Kind::kList) {
      return std::ranges::equal(
          wanted.elements(), other.elements(),
          [&](const Value& a, const Value& b) { return AreAlike(a, b, record); });
    }
    if (wanted.kind != Kind::kRecord) return SameScalar(wanted, other);
    if (record == kArgumentRecord && AbiShape(wanted) != AbiShape(other)) return false;
    for (uint32_t i = 0; i < wanted.size; ++i) {
      const Value a = wanted_.FieldOf(wanted, record, i);
      const Value b = other_.FieldOf(other, record, i);
      if (record == kArgumentRecord && IsOpenToPrototype(i, a)) continue;
      if (!AreAlike(a, b, spec_.records[record].fields[i].domain.type.detail)) return false;
    }
    return true;
  }

  // A prototype says these even where the case leaves them open. AbiShape judges the last two.
  static bool IsOpenToPrototype(uint32_t field, const Value& wanted) {
    return field == argument_field::kName || field == argument_field::kType ||
           (field == argument_field::kSigned && wanted.number == 0) ||
           field == argument_field::kAlign || field == argument_field::kClasses;
  }

  const Spec& spec_;
  Evaluator wanted_;
  Evaluator other_;
};

}  // namespace

std::string AsOptions(const Spec& spec, const Case& input) {
  CaseLikeness likeness(spec, input);
  const std::optional<CaseSpelling> shortest = ShortestSpelling(
      spec, input, [&](const CaseSpelling&, const Case& other) { return likeness.IsAlike(other); });
  return shortest ? shortest->Options() : "";
}

}  // namespace trampc
