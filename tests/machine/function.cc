#include "tests/machine/function.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/isa/conventions.h"

namespace trampc::testing {
namespace {

// The registers are those in which it is returned.
struct CType {
  std::string_view name;
  std::vector<Passed> parts;
};

const std::vector<CType> kIntegerTypes = {
    {"long", {{kRax, 8}}},
    {"long", {{kRax, 8}}},
    {"void *", {{.reg = kRax, .is_pointer = true}}},
    {"int", {{kRax, 4, true}}},
    {"unsigned", {{kRax, 4}}},
    {"short", {{kRax, 2, true}}},
    {"unsigned short", {{kRax, 2}}},
    {"signed char", {{kRax, 1, true}}},
    {"unsigned char", {{kRax, 1}}},
};
const std::vector<CType> kFloatingTypes = {
    {"double", {{kXmm0, 8}}},  {"double", {{kXmm0, 8}}},  {"float", {{kXmm0, 4}}},
    {"__m128", {{kXmm0, 16}}}, {"__m256", {{kXmm0, 32}}}, {"long double", {{kSt0, kX87Width}}},
};
const std::vector<CType> kResultOnlyTypes = {
    {"void", {}},
    {"__int128", {{kRax, 8}, {kRdx, 8}}},
    {"_Complex double", {{kXmm0, 8}, {VectorRegister(1), 8}}},
    {"_Complex long double", {{kSt0, kX87Width}, {kSt1, kX87Width}}},
};

}  // namespace

Function RandomFunction(Random& random) {
  const CType result = random.Pick(
      *random.Pick({&kIntegerTypes, &kIntegerTypes, &kFloatingTypes, &kResultOnlyTypes}));
  Function function = {.results = result.parts};
  std::vector<std::string_view> names;
  size_t generals = 0;
  int vectors = 0;
  int words = 0;
  const bool has_floats = random.OneIn(2);
  for (int left = random.OneIn(3) ? random.Between(7, 11) : random.Below(5); left > 0; --left) {
    const bool is_float = has_floats && vectors < kVectorArgumentRegisters && random.OneIn(2);
    const CType type = random.Pick(is_float ? kFloatingTypes : kIntegerTypes);
    Passed argument = type.parts[0];
    const int size_in_words = (argument.bytes + 7) / 8;
    argument.word = std::exchange(words, words + size_in_words);
    if (IsVector(argument.reg)) {
      argument.reg = VectorRegister(vectors++);
    } else if (IsGeneral(argument.reg) && generals < kArgumentRegisters.size()) {
      argument.reg = kArgumentRegisters[generals++];
    } else {
      argument.reg = kNoRegister;
      argument.stack_word = function.stack_words + function.stack_words % size_in_words;
      function.stack_words = argument.stack_word + size_in_words;
    }
    function.arguments.push_back(argument);
    names.push_back(type.name);
  }
  if (names.empty()) names.emplace_back("void");
  function.prototype = fmt::format("{} f({})", result.name, fmt::join(names, ", "));
  return function;
}

}  // namespace trampc::testing
