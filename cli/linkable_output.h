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

class LinkableOutput {
 public:
  static bool Handles(const std::string& format);

  LinkableOutput(const Spec& spec, const Arguments& arguments, Output& output);

  // The case, with the function's symbol as its `code(original)` unless it gives another.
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
  uint32_t original_ = kNoIndex;  // Indexes Spec::inputs.
  std::unordered_set<std::string> symbols_;
  std::vector<Routine> routines_;
  std::optional<HeaderWriter> header_;
};

}  // namespace trampc::cli
