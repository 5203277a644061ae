// What a spec's expressions tell about the values that are worth trying.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc::search {

struct Clues {
  explicit Clues(const Spec& of);

  const Spec& spec;
  std::vector<int64_t> numbers = {0};
  std::vector<int64_t> compared_numbers = {0};
  std::vector<std::string> texts = {"", "something_else"};
  // For each comparison of addresses or other words: the inputs and fields on either side.
  std::vector<std::array<std::set<std::string>, 2>> compared_words;
  std::set<const Field*> unread;  // Any one value stands for all.
  // An address that is a number may be encoded otherwise than a symbol, to some effect.
  bool address_values_matter = false;
  bool tries_known_addresses = false;
};

}  // namespace trampc::search
