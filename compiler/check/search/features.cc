#include "compiler/check/search/features.h"

#include <bit>

#include "compiler/check/search/random.h"

namespace trampc::search {

FeatureReader::FeatureReader(const Spec& spec, uint64_t seed) : seed_(seed) {
  // What may fault is left out: an element that is not there, say.
  std::vector<bool> is_safe;
  for (const Expr& expr : spec.exprs) {
    const auto id = static_cast<ExprId>(is_safe.size());
    is_safe.push_back(expr.op != Op::kElement && std::ranges::all_of(expr.operands, [&](ExprId it) {
                        return it < id && is_safe[it];
                      }));
    if (is_safe[id] && expr.free_levels == 0 && expr.op >= Op::kAnd && expr.op <= Op::kLess)
      conditions_.push_back(id);
  }
}

void FeatureReader::Read(const Instance& instance, Evaluator& evaluator, Features& features) {
  uint64_t topic = (seed_ + 1) << 32;
  const auto add = [&](uint64_t value) { features.push_back({++topic, value}); };
  runs_.assign(instance.spec->code.size(), 0);
  for (const Instruction& instruction : instance.code) ++runs_[instruction.statement.index];
  for (const uint32_t runs : runs_) {
    if (runs == 0) ++topic;
    if (runs != 0) add(std::bit_width(runs));
  }
  const auto roughly = [](uint64_t bytes) {
    return bytes < 512 ? bytes : 512 + std::bit_width(bytes);
  };
  uint64_t present = 0;
  for (const SlotPlace& slot : instance.frame.slots) {
    add(roughly(slot.size));
    present = Mix(present, slot.size > 0);
  }
  add(present);
  add(roughly(instance.frame.size));
  try {
    for (const ExprId condition : conditions_) add(evaluator.Holds(condition));
  } catch (const InputError&) {
    return;  // The spec itself did not ask this of the case.
  }
}

}  // namespace trampc::search
