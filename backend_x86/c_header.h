// A frame's offsets, and typed accessors for what its views hold, as a header for C and C++.
#pragma once

#include <string>
#include <unordered_set>

#include "compiler/instantiate/instantiate.h"

namespace trampc {

// Reuse one for all the functions of a file. Its methods throw SpecFault and InputError.
class HeaderWriter {
 public:
  explicit HeaderWriter(const Spec& spec);

  static std::string Preamble();
  // Macros that begin with tramp_NAME_, for a case that the spec accepts.
  std::string Describe(const std::string& name, const Case& input);

 private:
  void Define(const std::string& suffix, const std::string& value);
  void DefineFrame();
  void DefineValue(const std::string& name, const Value& argument, int64_t word, bool is_address);

  const Spec& spec_;
  Instantiator instantiator_;
  std::unordered_set<std::string> defined_;
  std::string prefix_;
  std::string text_;
  std::string assertions_;
};

}  // namespace trampc
