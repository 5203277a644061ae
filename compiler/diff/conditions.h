// Says when a change occurs, as the shortest condition that tells the cases that show it from the
// cases that do not.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/instantiate/evaluator.h"

namespace trampc::diff {

// A number for each entry of a TraitList.
using TraitValues = std::vector<int64_t>;

// What conditions are made of: a spec's scalar inputs, and counts over its lists.
class TraitList {
 public:
  explicit TraitList(const Spec& spec);

  TraitValues Measure(Evaluator& evaluator) const;

  // "always", or a condition in the spec's own language.
  std::string Separate(const std::vector<const TraitValues*>& showing,
                       const std::vector<const TraitValues*>& others) const;

 private:
  struct Trait {
    enum class Kind : uint8_t { kBool, kCount, kNumber };
    Kind kind;
    std::string text;
    std::function<int64_t(Evaluator&)> measure;
  };
  struct Bound;

  void AddScalar(const Spec& spec, uint32_t input);
  void AddList(const Spec& spec, const std::string& name, const std::vector<uint32_t>& inputs);
  void AddSignature(const Spec& spec);
  std::string Describe(const Bound& bound, bool is_exact = false) const;

  std::vector<Trait> traits_;
};

}  // namespace trampc::diff
