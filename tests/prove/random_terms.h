// Random expressions of the spec language, which mostly evaluate without a fault.
#pragma once

#include <vector>

#include "tests/prove/dice.h"

namespace trampc::testing {

struct IntText {
  std::string text;
  int64_t low = 0;
  int64_t high = 0;
};

struct ListText {
  enum class Of : uint8_t { kNumbers, kItems, kHooks, kArguments, kWords };

  std::string text;
  Of element = Of::kNumbers;
  int64_t most = 0;  // Of its length.
  int64_t low = 0;   // Of a number in it.
  int64_t high = 0;
};

// What an expression may name.
struct Scope {
  std::vector<IntText> ints;
  std::vector<std::string> bools;
  std::vector<ListText> lists;
};

class RandomTerms {
 public:
  explicit RandomTerms(Dice& dice) : dice_(dice) {}

  IntText Int(int depth = 2);
  std::string Between(int64_t low, int64_t high);
  std::string Bool(int depth = 2);
  // It tends to hold in few cases.
  std::string Rare();
  ListText List(int depth = 1);

  std::string NewName(std::string_view stem) {
    return std::string(stem) + std::to_string(names_++);
  }
  // Adds the variable of a loop over `list` to the scope.
  void Bind(const std::string& name, const ListText& list, bool has_position = true);

  Scope scope;

 private:
  IntText Arithmetic(int depth);
  IntText IntOfList(int depth);
  std::string BoolOfList(int depth);
  std::string Comparison(int depth, const std::string& relation);

  Dice& dice_;
  int names_ = 0;
};

}  // namespace trampc::testing
