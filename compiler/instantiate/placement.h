// Where a convention puts each word of the arguments and of the result.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/isa/conventions.h"
#include "compiler/spec/value.h"

namespace trampc {

// Assigns arguments one after another. They are records of the built-in type Argument.
struct ArgumentCursor {
  void Place(const Value& argument, std::vector<WordPlace>& words);
  // As Linux does it: every word counts as an integer, and the stack has no gaps.
  void PlaceBySize(const Value& argument, std::vector<WordPlace>& words);

  uint32_t arguments = 0;
  uint32_t general = 0;
  uint32_t vector = 0;
  uint32_t stack_words = 0;
  uint32_t stack_align = 16;
  const Convention* convention = &DefaultConvention();
};

struct Placement {
  std::vector<WordPlace> words;
  std::vector<WordPlace> result_words;  // For a result in memory, its address.
  bool result_in_memory = false;        // Then the first argument register brings that address.
  bool variadic = false;
  ArgumentCursor end;
};

// Fills in the result, and leaves `end` ready for the first argument.
void PlaceResult(const Value& result, Placement& placement,
                 const Convention& convention = DefaultConvention());

}  // namespace trampc
