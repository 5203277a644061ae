// Any argument or result, and where the ABI puts the words of any signature. What one value needs
// is asked of compiler/instantiate/placement.h; only the counting of registers is done here.
#pragma once

#include <span>
#include <vector>

#include "compiler/abi/signature.h"
#include "compiler/check/prove/cases/term.h"
#include "compiler/check/prove/terms/solver.h"

namespace trampc::prove {

// Every list of classes that a value can have.
const std::vector<std::vector<AbiClass>>& ClassLists();

// A shape is a list of classes with a range of sizes that the ABI treats alike.
struct ArgumentLimits {
  Integer words = (Integer{INT32_MAX} + 7) / 8;
  std::vector<bool> lacks_shape;  // Empty if it may have any.
};

struct ArgumentTerms {
  // Tells `solver` which sizes and classes go together.
  ArgumentTerms(Solver& solver, const ArgumentLimits& limits);

  Number words;
  Number spare_bytes;  // In its last word.
  Number size;
  Number align;
  Bool is_struct = Bool::Unknown();
  Number class_list;  // Indexes ClassLists().
  std::vector<Bool> has_shape;
};

// As WordPlace.
struct WordTerms {
  Bool is_present;
  std::vector<Bool> is_of;  // For each argument.
  Number part;
  Bool in_register;
  Term reg;
  Number lane;
  Number bytes;
  Number stack;
};

// As Placement, for the arguments or for the result.
struct PlacementTerms {
  std::vector<WordTerms> words;
  Bool is_in_memory;  // The result is.
  Number general;
  Number vector;
  Number stack_words;
  Number stack_align = 16;
};

struct GivenArgument {
  Bool is_present;
  const ArgumentTerms* terms;
  Number end;  // The words of this and those before it.
};

PlacementTerms PlaceResult(const ArgumentTerms& result);
// Only the first `count` words are placed.
PlacementTerms PlaceArguments(Solver& solver, std::span<const GivenArgument> arguments,
                              size_t count, Bool has_hidden_pointer);
PlacementTerms PlaceArgumentsBySize(Solver& solver, std::span<const GivenArgument> arguments,
                                    size_t count);

}  // namespace trampc::prove
