// The formats of `emit` that a build uses: one file for any number of functions.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend_x86/c_header.h"
#include "backend_x86/encoder.h"
#include "backend_x86/interposer/interposer.h"
#include "cli/case_source.h"
#include "cli/libraries.h"
#include "cli/output.h"

namespace trampc::cli {

class LinkableOutput {
 public:
  static bool Handles(const std::string& format);
  static bool Interposes(const Arguments& arguments);

  LinkableOutput(const Spec& spec, const Arguments& arguments, Output& output);

  // The case, with its body named if the format has symbols. Both throw Unwrappable.
  Case Bind(const GivenCase& given) const;
  // `compiler` has just compiled that case.
  void Add(const GivenCase& given, Compiler& compiler);
  void Finish();

 private:
  // How calls come to a trampoline.
  enum class Route : uint8_t { kOwnName, kWrap, kInterpose };

  const char* RouteOption() const { return route_ == Route::kWrap ? "--wrap" : "--interpose"; }
  std::string SymbolFor(const GivenCase& given) const;
  std::string FindObstacle(const GivenCase& given, Compiler& compiler) const;
  bool LeadsTo(const Routine& routine, const std::string& name) const;
  std::vector<Interposed> TakeInterposed();

  const Spec& spec_;
  const Arguments& arguments_;
  const std::string format_;
  const Route route_;
  Output& output_;
  const std::map<std::string, LibraryFunction> libraries_;
  std::map<std::string, size_t> by_symbol_;  // Indexes these three.
  std::vector<Routine> routines_;
  std::vector<std::string> functions_;
  std::vector<std::string> assembly_;
  std::optional<HeaderWriter> header_;
};

}  // namespace trampc::cli
