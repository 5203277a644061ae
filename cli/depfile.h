// A rule for Make or Ninja that names the files which a command read.
#pragma once

#include <string>

#include "cli/command.h"
#include "compiler/spec/spec.h"

namespace trampc::cli {

// Its target is --output. Throws UsageError for a path that such a file cannot hold.
std::string FormatDepfile(const Spec& spec, const Arguments& arguments);

// Does nothing without --depfile. Call it before the result is committed, so that a build never
// finds a new result beside an old list of its inputs.
void WriteDepfile(const Arguments& arguments, const std::string& rule);

}  // namespace trampc::cli
