// Small changes to a random spec. Most apply in only a few of its cases.
#pragma once

#include "tests/prove/random_spec.h"

namespace trampc::testing {

// It may happen to be harmless.
void PlantMistake(Dice& dice, RandomSpec& spec);

// An edit that leaves the code right: of its bytes, its frame, its contracts or the cases it takes.
// Like a mistake, it keeps the number of lines.
void EditGently(Dice& dice, RandomSpec& spec);

}  // namespace trampc::testing
