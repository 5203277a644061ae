// Code from any row of the table that changes nothing in use but the status flags.
#pragma once

#include "tests/machine/writer.h"

namespace trampc::testing {

// Often none.
void SprinkleNoise(Writer& writer);

}  // namespace trampc::testing
