// `emit --format shared`: the user's compiler links an interposer with the files of --with.
#pragma once

#include <string>

#include "cli/command.h"

namespace trampc::cli {

// Returns the library's bytes. Throws InputError if the compiler fails, and UsageError.
std::string LinkSharedLibrary(const std::string& object, const std::string& version_script,
                              const Arguments& arguments);

}  // namespace trampc::cli
