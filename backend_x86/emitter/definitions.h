// The functions and macros that an emitter may need. Only those that it uses are printed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/isa/registers.h"

namespace trampc::emitter {

// In the order in which they are printed. Each may use those before it.
enum class Part : uint8_t { kRegisters, kTypes, kSupport, kEncodings, kValues, kCode };

struct Parameter {
  std::string type;
  std::string name;
  std::string argument;  // What a call passes.
};

struct Function {
  Part part = Part::kValues;
  std::string name;  // Without the prefix. If it is taken, a number is added.
  std::string result = "void";
  std::vector<Parameter> parameters;  // Those that the body does not mention are left out.
  std::string body;
  std::vector<std::string> comment;
};

class Definitions {
 public:
  // `fixed` is all the text that is written by hand, whose names are therefore taken.
  // `support` is definitions, with a blank line between each two.
  Definitions(std::string_view fixed, std::string_view support);

  // A name for the whole file: `wanted` begins with jit_ or JIT_.
  std::string TakeName(const std::string& wanted);
  // Each returns how to use it. What is defined twice alike is defined once.
  std::string Define(const Function& function);
  std::string Define(Part part, const std::string& wanted_name,
                     const std::function<std::string(const std::string& name)>& text_for);
  std::string RegisterText(SizedRegister reg);

  // Can running this code fail the emitter?
  bool MayFail(std::string_view code) const;
  size_t CountCallsOfValues(std::string_view code) const;

  // By part: the text of those that `code` needs.
  std::map<Part, std::string> NeededBy(std::string_view code) const;

 private:
  struct Entry {
    Part part;
    std::string text;
    bool may_fail = false;
  };

  void Add(Part part, const std::string& name, std::string text);
  const Entry* Find(std::string_view name) const;

  std::vector<Entry> entries_;
  std::map<std::string, size_t, std::less<>> by_name_;
  std::map<std::string, std::string> names_by_text_;
  std::map<std::string, int> taken_;  // With the last number that was added to each.
};

}  // namespace trampc::emitter
