// The formats of `emit` that a build uses: one file for any number of functions.
#pragma once

#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "backend_x86/c_header.h"
#include "backend_x86/encoder.h"
#include "backend_x86/routine.h"
#include "cli/case_source.h"
#include "cli/output.h"

namespace trampc::cli {

// The first of type `code(original)`, or kNoIndex.
uint32_t FindBodyInput(const Spec& spec);
// The case, with the function's symbol as that input unless it gives another.
Case WithBodyNamed(const Spec& spec, const GivenCase& given, bool is_wrapped);

class LinkableOutput {
 public:
  static bool Handles(const std::string& format);

  LinkableOutput(const Spec& spec, const Arguments& arguments, Output& output);

  // The case, with its body named if the format has symbols.
  Case Bind(const GivenCase& given) const;
  // `compiler` has just compiled that case.
  void Add(const GivenCase& given, Compiler& compiler);
  void Finish();

 private:
  const Spec& spec_;
  const std::string format_;
  const bool wraps_;
  const std::string symbol_;
  Output& output_;
  std::unordered_set<std::string> symbols_;
  std::vector<Routine> routines_;
  std::optional<HeaderWriter> header_;
};

}  // namespace trampc::cli
