// The functions of --header: which are chosen, and what is said of those that are skipped.
#pragma once

#include <functional>
#include <string>

#include "cli/command.h"
#include "compiler/abi/signature.h"
#include "compiler/source/diagnostic.h"

namespace trampc::cli {

// There can be no trampoline for one function. That is an error if it was asked for by name.
class Unwrappable : public InputError {
 public:
  Unwrappable(Diagnostic diagnostic, std::string why)
      : InputError(std::move(diagnostic)), reason(std::move(why)) {}
  Unwrappable(const Location& location, const std::string& function, const std::string& why);

  std::string reason;  // It does not name the function.
};

// The compiler to run unless $CC names one: that of --compiler, or else `cc`.
std::string UsualCompiler(const Arguments& arguments);
// All of --cflags.
std::string CompilerFlags(const Arguments& arguments);

// Skips a function for which `visit` throws Unwrappable, and sums those up on standard error.
void ForEachFunctionOfHeader(const Arguments& arguments,
                             const std::function<void(const Signature&)>& visit);

}  // namespace trampc::cli
