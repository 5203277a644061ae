// Lines written once for a spec and once for GNU as, which must give the same bytes.
#pragma once

#include <string>
#include <vector>

namespace trampc::testing {

// An operand or a line, in the two syntaxes.
struct Text {
  Text(std::string ours, std::string theirs) : spec(std::move(ours)), gas(std::move(theirs)) {}
  Text(const std::string& both) : Text(both, both) {}
  Text(const char* both) : Text(both, both) {}

  std::string spec;
  std::string gas;
};

inline Text operator+(const Text& a, const Text& b) { return {a.spec + b.spec, a.gas + b.gas}; }

// If there is none, it says that the test is skipped.
bool HasGnuAs();

// Compares the bytes of each piece, also after `--format asm` has been through GNU as.
void CheckAgainstGnuAs(const std::vector<Text>& pieces);

}  // namespace trampc::testing
