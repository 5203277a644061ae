// What sets one case apart from others. A case that has a new feature is varied further.
#pragma once

#include <vector>

#include "compiler/instantiate/evaluator.h"
#include "compiler/instantiate/instance.h"

namespace trampc::search {

struct Feature {
  uint64_t topic = 0;  // Such as a statement or a slot.
  uint64_t value = 0;
};
using Features = std::vector<Feature>;

class FeatureReader {
 public:
  // The features of two readers differ if their seeds do.
  explicit FeatureReader(const Spec& spec, uint64_t seed = 0);

  // The statements that ran and roughly how often, the frame, and which conditions held.
  void Read(const Instance& instance, Evaluator& evaluator, Features& features);

 private:
  uint64_t seed_;
  std::vector<ExprId> conditions_;
  std::vector<uint32_t> runs_;
};

}  // namespace trampc::search
