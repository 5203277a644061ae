#include "compiler/diff/conditions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace trampc::diff {
namespace {

constexpr size_t kLongestCondition = 4;

int64_t CountItems(Evaluator& evaluator, const std::vector<uint32_t>& inputs, const auto& holds) {
  int64_t count = 0;
  for (const uint32_t input : inputs)
    count += std::ranges::count_if(evaluator.Input(input).elements(), holds);
  return count;
}

}  // namespace

struct TraitList::Bound {
  size_t trait = 0;
  bool is_lower = false;
  int64_t value = 0;

  bool Holds(const TraitValues* traits) const {
    return is_lower ? (*traits)[trait] >= value : (*traits)[trait] <= value;
  }
  bool is_yes_or_no() const { return value == (is_lower ? 1 : 0); }
  Bound Negated() const { return {trait, !is_lower, is_lower ? value - 1 : value + 1}; }
};

void TraitList::AddScalar(const Spec& spec, uint32_t index) {
  const Field& input = spec.inputs[index];
  const Kind kind = input.domain.type.kind;
  if (kind == Kind::kBool || kind == Kind::kInt) {
    traits_.push_back({kind == Kind::kBool ? Trait::Kind::kBool : Trait::Kind::kNumber, input.name,
                       [=](Evaluator& evaluator) { return evaluator.Input(index).number; }});
  } else if (kind == Kind::kText && index != spec.signature.name) {
    traits_.push_back({Trait::Kind::kBool, input.name + " != \"\"", [=](Evaluator& evaluator) {
                         return !evaluator.Input(index).text->empty();
                       }});
  }
  for (const uint32_t word : kind == Kind::kEnum ? input.domain.members : std::vector<uint32_t>()) {
    traits_.push_back(
        {Trait::Kind::kBool, input.name + " == " + spec.names[word],
         [=](Evaluator& evaluator) { return evaluator.Input(index).number == word; }});
  }
}

void TraitList::AddList(const Spec& spec, const std::string& name,
                        const std::vector<uint32_t>& inputs) {
  traits_.push_back({Trait::Kind::kCount, name, [=](Evaluator& evaluator) {
                       return CountItems(evaluator, inputs, [](const Value&) { return true; });
                     }});
  const uint32_t record = spec.inputs[inputs[0]].domain.type.detail;
  for (uint32_t i = 0; record != kNoIndex && i < spec.records[record].fields.size(); ++i) {
    const Field& field = spec.records[record].fields[i];
    const auto add = [&](const std::string& test, int64_t wanted) {
      traits_.push_back({Trait::Kind::kCount, std::string(name).append(" where ").append(test),
                         [=](Evaluator& evaluator) {
                           return CountItems(evaluator, inputs, [&](const Value& item) {
                             return evaluator.FieldOf(item, record, i).number == wanted;
                           });
                         }});
    };
    if (field.domain.type.kind == Kind::kBool) {
      add("." + field.name, 1);
      add("not ." + field.name, 0);
    } else if (field.domain.type.kind == Kind::kEnum) {
      for (const uint32_t word : field.domain.members)
        add(fmt::format(".{} == {}", field.name, spec.names[word]), word);
    }
  }
}

void TraitList::AddSignature(const Spec& spec) {
  const SignatureInputs signature = spec.signature;
  const auto add = [&](Trait::Kind kind, const char* member,
                       std::function<int64_t(Evaluator&)> measure) {
    traits_.push_back({kind, signature.group + member, std::move(measure)});
  };
  const auto wide = [=](bool with_structs) {
    return [=](Evaluator& evaluator) {
      return CountItems(evaluator, {signature.args}, [&](const Value& item) {
        return item.items[argument_field::kSize].number > 8 &&
               (with_structs || item.items[argument_field::kStruct].number == 0);
      });
    };
  };
  add(Trait::Kind::kCount, ".words",
      [](Evaluator& evaluator) { return std::ssize(evaluator.placement().words); });
  add(Trait::Kind::kNumber, ".stack_words",
      [](Evaluator& evaluator) { return evaluator.placement().end.stack_words; });
  add(Trait::Kind::kNumber, ".ret.size", [=](Evaluator& evaluator) {
    return evaluator.Input(signature.result).items[argument_field::kSize].number;
  });
  add(Trait::Kind::kCount, ".args where .size > 8", wide(true));
  add(Trait::Kind::kCount, ".args where .size > 8 and not .struct", wide(false));
}

// Of two traits that do equally well, the earlier is used.
TraitList::TraitList(const Spec& spec) {
  std::map<uint32_t, std::vector<uint32_t>> lists_by_record;
  for (uint32_t i = 0; i < spec.inputs.size(); ++i) {
    const Type type = spec.inputs[i].domain.type;
    if (!spec.inputs[i].is_offset) AddScalar(spec, i);
    if (type.kind == Kind::kList) lists_by_record[type.detail].push_back(i);
  }
  for (auto& [record, lists] : lists_by_record) {
    // Hooks may be left out for the lists that follow from them.
    if (lists.size() > 1) std::erase(lists, FindHooksInput(spec));
    const std::string& first = spec.inputs[lists[0]].name;
    const std::string group = first.substr(0, first.find('.'));
    const bool is_group =
        record != kNoIndex && lists.size() > 1 && std::ranges::all_of(lists, [&](uint32_t list) {
          return spec.inputs[list].name.starts_with(group + ".");
        });
    if (is_group) AddList(spec, group + ".*", lists);
    for (const uint32_t list : lists) AddList(spec, spec.inputs[list].name, {list});
  }
  if (!spec.signature.group.empty()) AddSignature(spec);
}

TraitValues TraitList::Measure(Evaluator& evaluator) const {
  TraitValues values(traits_.size());
  for (size_t i = 0; i < traits_.size(); ++i) {
    try {
      values[i] = traits_[i].measure(evaluator);
    } catch (const InputError&) {
      values[i] = 0;  // The spec did without it for this case.
    }
  }
  return values;
}

std::string TraitList::Describe(const Bound& bound, bool is_exact) const {
  const Trait& trait = traits_[bound.trait];
  const char* const negation = bound.is_lower ? "" : "not ";
  if (trait.kind == Trait::Kind::kBool) return negation + trait.text;
  const bool is_count = trait.kind == Trait::Kind::kCount;
  if (is_count && bound.is_yes_or_no() && !is_exact)
    return fmt::format("{}any({})", negation, trait.text);
  return fmt::format("{} {} {}", is_count ? "count(" + trait.text + ")" : trait.text,
                     is_exact         ? "=="
                     : bound.is_lower ? ">="
                                      : "<=",
                     bound.value);
}

std::string TraitList::Separate(const std::vector<const TraitValues*>& showing,
                                const std::vector<const TraitValues*>& others) const {
  if (showing.empty()) return "";
  if (others.empty()) return "always";
  // Bounds that hold of all of `inside`, each chosen to shut out most of what is left of `outside`.
  const auto fence = [&](const std::vector<const TraitValues*>& inside,
                         std::vector<const TraitValues*>& outside) {
    TraitValues lowest = *inside[0];
    TraitValues highest = lowest;
    for (const TraitValues* values : inside) {
      for (size_t i = 0; i < traits_.size(); ++i) {
        lowest[i] = std::min(lowest[i], (*values)[i]);
        highest[i] = std::max(highest[i], (*values)[i]);
      }
    }
    std::vector<Bound> candidates;
    for (const bool is_lower : {true, false}) {
      for (size_t i = 0; i < traits_.size(); ++i)
        candidates.push_back({i, is_lower, (is_lower ? lowest : highest)[i]});
    }
    std::stable_partition(candidates.begin(), candidates.end(), std::mem_fn(&Bound::is_yes_or_no));
    std::vector<Bound> bounds;
    while (!outside.empty() && !candidates.empty() && bounds.size() < kLongestCondition) {
      std::vector<size_t> admitted(candidates.size());
      for (const TraitValues* values : outside) {
        for (size_t i = 0; i < candidates.size(); ++i) admitted[i] += candidates[i].Holds(values);
      }
      const auto fewest = std::ranges::min_element(admitted);
      const Bound best = candidates[fewest - admitted.begin()];
      // One that does little is more likely an accident of the cases than a condition.
      if (5 * *fewest > 4 * outside.size()) break;
      std::erase_if(outside, [&](const TraitValues* it) { return !best.Holds(it); });
      bounds.push_back(best);
    }
    return bounds;
  };

  std::vector<const TraitValues*> let_in = others;
  std::vector<Bound> needed = fence(showing, let_in);
  std::vector<const TraitValues*> left_out = showing;
  const std::vector<Bound> alternatives = fence(others, left_out);
  std::vector<std::string> terms;
  if (left_out.empty() &&
      alternatives.size() < (let_in.empty() ? needed.size() : kLongestCondition)) {
    for (const Bound& bound : alternatives) terms.push_back(Describe(bound.Negated()));
    return fmt::to_string(fmt::join(terms, " or "));
  }
  if (!let_in.empty()) {
    // Where the cases do not confirm the whole, an upper bound may only be where they happen to
    // end.
    std::erase_if(needed, [](const Bound& bound) { return !bound.is_lower; });
    needed.resize(std::min<size_t>(needed.size(), 2));
  }
  for (const Bound& bound : needed) {
    const bool is_exact = std::ranges::any_of(needed, [&](const Bound& it) {
      return it.trait == bound.trait && it.value == bound.value && it.is_lower != bound.is_lower;
    });
    if (bound.is_lower || !is_exact) terms.push_back(Describe(bound, is_exact));
  }
  if (terms.empty()) return showing.size() > others.size() ? "in most cases" : "in some cases";
  return fmt::format("{}{}", let_in.empty() ? "" : "in some cases with ",
                     fmt::join(terms, " and "));
}

}  // namespace trampc::diff
