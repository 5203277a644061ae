#include "compiler/check/witness.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/instantiate/instantiate.h"

namespace trampc {
namespace {

// Near one another, so that calls reach, and large, so that they take the longest encodings.
constexpr uint64_t kFirstAddress = 0x7f0000000000;

constexpr size_t kWordWeight = 64;

// The case with one element of a list replaced by any number of others.
Case Splice(Case input, size_t list, size_t position, const std::vector<Value>& others = {}) {
  const std::span<const Value> old = input.inputs[list].elements();
  std::vector<Value> elements(old.begin(), old.end());
  elements.insert(elements.erase(elements.begin() + static_cast<ptrdiff_t>(position)),
                  others.begin(), others.end());
  input.inputs[list] = input.MakeList(std::move(elements));
  return input;
}

Value Integer(const Spec& spec, Case& storage, int64_t size, const char* type) {
  std::vector<Value> fields(spec.records[kArgumentRecord].fields.size());
  fields[argument_field::kSize] = Value::Int(size);
  fields[argument_field::kType] = storage.MakeText(type);
  return storage.MakeRecord(std::move(fields));
}

// Words count most, and plain `long`s are the easiest words to read.
size_t ArgumentWeight(const Value& argument) {
  if (argument.kind == Kind::kNone) return 0;  // A diff tries cases that leave an input out.
  const Value* fields = argument.items;
  const int64_t size = fields[argument_field::kSize].number;
  const bool is_unspelled = fields[argument_field::kType].kind == Kind::kNone;
  return (size + 7) / 8 * kWordWeight + (size != 8 && size != 0 ? 8 : 0) +
         8 * fields[argument_field::kStruct].number + (is_unspelled ? 24 : 0);
}

size_t ScalarWeight(const Spec& spec, const Field& field, const Value& value) {
  const bool has_usual =
      field.fallback != kNoExpr && spec.exprs[field.fallback].op == Op::kConstant;
  const int64_t usual = has_usual                   ? spec.exprs[field.fallback].number
                        : value.kind == Kind::kEnum ? field.domain.members[0]
                                                    : 0;
  if (value.kind == Kind::kText) return *value.text != spec.names[usual] ? 4 : 0;
  if (value.kind == Kind::kEnum)
    return value.number == usual ? 0
                                 : 1 + std::ranges::find(field.domain.members, value.number) -
                                       field.domain.members.begin();
  return (value.kind == Kind::kBool || value.kind == Kind::kInt) && value.number != usual ? 4 : 0;
}

// Calls `accept` on simpler cases until it returns true.
bool FindSimpler(const Spec& spec, Case input, const std::function<bool(const Case&)>& accept) {
  std::vector<std::pair<size_t, size_t>> elements;
  for (size_t list = 0; list < input.inputs.size(); ++list) {
    for (size_t i = input.inputs[list].kind == Kind::kList ? input.inputs[list].size : 0; i-- > 0;)
      elements.emplace_back(list, i);
  }
  for (const auto& [list, i] : elements) {
    if (accept(Splice(input, list, i))) return true;
  }
  // Some elements only come in pairs, and a stack argument keeps its parity only if two go.
  for (auto first = elements.begin(); first != elements.end(); ++first) {
    for (auto second = first + 1; second != elements.end(); ++second) {
      if (accept(Splice(Splice(input, first->first, first->second), second->first, second->second)))
        return true;
    }
  }
  const size_t weight = Weight(spec, input);
  const auto try_lighter = [&](const Case& other) {
    return Weight(spec, other) < weight && accept(other);
  };
  for (size_t i = 0; i < input.inputs.size(); ++i) {
    Case other = input;
    if (spec.inputs[i].fallback != kNoExpr && spec.inputs[i].domain.type.kind != Kind::kList)
      other.inputs[i] = {};
    if (i == spec.signature.result) other.inputs[i] = Integer(spec, input, 0, "void");
    if (try_lighter(other)) return true;
  }
  const Value word = Integer(spec, input, 8, "long");
  const std::array<std::vector<Value>, 3> plainer = {
      {{word}, {word, word}, {Integer(spec, input, 16, "__int128")}}};
  for (const auto& [list, i] : elements) {
    for (const std::vector<Value>& others : plainer) {
      if (list == spec.signature.args && try_lighter(Splice(input, list, i, others))) return true;
    }
  }
  return false;
}

class Completer {
 public:
  Completer(const Spec& spec, const Case& input) : spec_(spec), whole_(input), evaluator_(spec) {
    evaluator_.Start(input);
  }

  Case Run() && {
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      const bool has_value =
          whole_.inputs[i].kind != Kind::kNone || spec_.inputs[i].fallback != kNoExpr;
      if (has_value)
        whole_.inputs[i] = Fill(evaluator_.Input(i), spec_.inputs[i].domain.type.detail);
    }
    if (spec_.signature.name != kNoIndex && whole_.inputs[spec_.signature.name].text->empty())
      whole_.inputs[spec_.signature.name] = whole_.MakeText("f");
    DropUnusedHooks();
    return std::move(whole_);
  }

 private:
  Value Fill(const Value& value, uint32_t record) {
    if (value.kind == Kind::kWord && value.symbol != 0) {
      const uint64_t address =
          addresses_.emplace(value.symbol, kFirstAddress + 0x1000 * addresses_.size())
              .first->second;
      return Value::Of(Kind::kWord, static_cast<int64_t>(address + value.number));
    }
    if (value.kind != Kind::kList && value.kind != Kind::kRecord) return value;
    std::vector<Value> items;
    for (uint32_t i = 0; i < value.size; ++i) {
      const bool is_derived = value.kind == Kind::kRecord && record == kArgumentRecord &&
                              i >= argument_field::kAlign && i <= argument_field::kType;
      items.push_back(value.kind == Kind::kList ? Fill(value.items[i], record)
                      : is_derived              ? value.items[i]
                                                : Fill(evaluator_.FieldOf(value, record, i),
                                                       spec_.records[record].fields[i].domain.type.detail));
    }
    return value.kind == Kind::kList ? whole_.MakeList(std::move(items))
                                     : whole_.MakeRecord(std::move(items));
  }

  // Where the hooks only feed defaults, and those are now written out, an empty list would mislead.
  void DropUnusedHooks() {
    const uint32_t hooks = FindHooksInput(spec_);
    if (hooks == kNoIndex || whole_.inputs[hooks].size != 0) return;
    const Value empty = std::exchange(whole_.inputs[hooks], {});
    try {
      Instantiator(spec_).Instantiate(whole_);
    } catch (const MissingInput&) {
      whole_.inputs[hooks] = empty;
    } catch (const SpecFault&) {
      // That may be just what the case is a witness of.
    }
  }

  const Spec& spec_;
  Case whole_;
  Evaluator evaluator_;
  std::map<uint32_t, uint64_t> addresses_;
};

}  // namespace

size_t Weight(const Spec& spec, const Case& input) {
  size_t weight = 0;
  for (size_t i = 0; i < input.inputs.size(); ++i) {
    const Value& value = input.inputs[i];
    const Field& field = spec.inputs[i];
    weight +=
        i == spec.signature.result ? ArgumentWeight(value) / 16 : ScalarWeight(spec, field, value);
    for (const Value& element :
         value.kind == Kind::kList ? value.elements() : std::span<const Value>()) {
      weight += i == spec.signature.args ? 1 + ArgumentWeight(element) : kWordWeight;
      for (size_t k = 0; element.kind == Kind::kRecord && k < element.size; ++k) {
        const bool is_type = i == spec.signature.args && k <= argument_field::kType;
        if (!is_type)
          weight += ScalarWeight(spec, spec.records[field.domain.type.detail].fields[k],
                                 element.items[k]);
      }
    }
  }
  return weight;
}

Case Shrink(const Spec& spec, Case input, const std::function<bool(const Case&)>& still_shows) {
  const auto keep_if_it_shows = [&](const Case& simpler) {
    if (!still_shows(simpler)) return false;
    input = simpler;
    return true;
  };
  while (FindSimpler(spec, input, keep_if_it_shows)) {
  }
  return input;
}

Case Complete(const Spec& spec, const Case& input) { return Completer(spec, input).Run(); }

}  // namespace trampc
