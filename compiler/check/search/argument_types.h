// The kinds of argument and result that the System V ABI tells apart.
#pragma once

#include <string_view>

#include "compiler/check/search/draft.h"
#include "compiler/check/search/random.h"

namespace trampc::search {

// The fields of an Argument that only make sense together.
struct ArgumentType {
  int64_t size = 0;
  std::string_view classes;  // A letter of "nisuxpcm" for each, in the order of AbiClass.
  bool is_struct = false;
  int64_t align = 0;
  bool is_union = false;
};

constexpr bool IsPartOfType(size_t field) {
  return field <= argument_field::kClasses && field != argument_field::kSigned;
}

// Most are integers, as most specs take those. `any_size` is one that the spec may care about.
ArgumentType DrawArgumentType(Random& random, int64_t any_size);

void SetType(Draft& argument, const ArgumentType& type);

}  // namespace trampc::search
