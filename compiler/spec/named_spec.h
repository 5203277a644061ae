// A Spec, with the names that expanding its lets and blocks would lose.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc {

// One use of a let or a block.
struct Expansion {
  std::string name;
  Span declaration;
  std::vector<std::pair<std::string, ExprId>> arguments;  // By the parameters' names.
};

struct SpecNames {
  std::map<ExprId, Expansion> lets;  // Of two lets with one value, the inner or the first.
  std::map<BlockUseId, Expansion> blocks;
  std::map<StatementId, std::string> loop_variables;
  std::map<ExprId, std::string> sum_variables;
};

// In this Spec, a constant bool that is passed to a block is an Op::kQuote. So the uses of a block
// have the same statements, whichever they pass.
struct NamedSpec {
  Spec spec;
  SpecNames names;
};

}  // namespace trampc
