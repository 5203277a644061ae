// A rule for Make or Ninja that names the files which a command read.
#pragma once

#include "cli/command.h"
#include "compiler/spec/spec.h"

namespace trampc::cli {

// Does nothing without --depfile. Its target is --output. Call it before the result is committed,
// so that a build never finds a new result beside an old list of its inputs. Throws UsageError for
// a path that such a file cannot hold.
void WriteDepfile(const Spec& spec, const Arguments& arguments);

}  // namespace trampc::cli
