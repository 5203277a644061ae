// Random small specs that are meant to be right, from as much of the grammar as can be listed.
#pragma once

#include <string>
#include <vector>

#include "compiler/abi/signature.h"
#include "tests/prove/dice.h"

namespace trampc::testing {

struct Line {
  // `~` follows a number that a mistake may change, and `^` a condition.
  std::string text;
  std::string rare;  // A condition that may stand there.
  // For a whole statement: another that may stand there.
  std::string stray;
};

// Every signature that a spec allows is made of these.
struct SignatureKinds {
  std::vector<AbiValue> arguments;
  std::vector<AbiValue> results;
  size_t most_arguments = 0;
};

// The only values that a spec allows for a `u64` input.
inline constexpr int64_t kListedWords[] = {0, 0x7fffffff, 0x80000000, -1};

struct RandomSpec {
  std::vector<Line> lines;
  SignatureKinds signatures;

  std::string Text() const;
};

RandomSpec MakeRandomSpec(Dice& dice);

}  // namespace trampc::testing
