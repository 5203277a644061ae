#pragma once

#include <string>

#include "compiler/resolve/resolve.h"

namespace trampc::cli {

// The SPEC of a command line: a bundled name, or else a path. Throws InputError and UsageError.
Spec LoadSpec(const std::string& name_or_path);
// The same, but never a file.
Spec LoadBundledSpec(const std::string& name);

// How to read a loaded spec again, for what its Spec has lost. The path is that of its first file.
SpecSources SourcesOf(const Spec& spec);

// Whether LoadSpec would read a file.
bool NamesSpecFile(const std::string& name_or_path);

}  // namespace trampc::cli
