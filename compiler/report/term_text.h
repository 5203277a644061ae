// A term as source text on one line, with the brackets that its place needs.
#pragma once

#include <string>

#include "compiler/syntax/tree.h"

namespace trampc {

std::string TermText(const syntax::Term& term);
std::string ConditionText(const syntax::Term& term);  // Before a `?`.
std::string FactorText(const syntax::Term& term);     // After a `*`.

}  // namespace trampc
