// Small operations on C source.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trampc::emitter {

// With repeats. It leaves out comments, literals and the names of members.
std::vector<std::string_view> IdentifiersIn(std::string_view code);
bool Mentions(std::string_view code, std::string_view name);
// The emitter is written with names that begin with jit_ or JIT_. This gives them another start.
std::string WithPrefix(std::string_view code, const std::string& prefix);

// Gives out names that are distinct, and mean nothing to C, C++ or their standard headers.
class UniqueNames {
 public:
  std::string Take(std::string_view wanted);

 private:
  std::set<std::string> taken_;
};

// For a variable or a member. A name that may have a meaning gets a `_`.
std::string SafeName(std::string_view name);
// With `_` for each character that a name cannot have.
std::string AsIdentifier(std::string_view text);
std::string Uppercase(std::string_view name);
std::string Lowercase(std::string_view name);

std::string NumberLiteral(int64_t number);
std::string StringLiteral(std::string_view text);
std::string BytesLiteral(std::span<const uint8_t> bytes);
// `type` is as in "int64_t" or "const char *".
std::string Declaration(const std::string& type, const std::string& name);

std::string Comment(std::string_view text);
// With its line end; empty for no lines.
std::string BlockComment(const std::vector<std::string>& lines);
// After the last line of `code` if that is its only one, else above it.
std::string WithComment(const std::string& code, std::string_view text);

// Statements end in a line end, here and everywhere.
std::string Indented(std::string_view statements);

struct Branch {
  std::string condition;  // Empty for `else`.
  std::string statements;
};
std::string IfChain(const std::vector<Branch>& branches);
// With no `otherwise` there is no `else`.
std::string If(const std::string& condition, const std::string& then,
               const std::string& otherwise = "");

// Breaks long lines of code after operators and commas.
std::string Wrapped(std::string_view code);

}  // namespace trampc::emitter
