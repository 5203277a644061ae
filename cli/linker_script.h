// Some libraries, such as libc.so and libncurses.so, are scripts that name the real files.
#pragma once

#include <string>
#include <vector>

namespace trampc::cli {

// What the INPUT and GROUP commands of the script at `path` name, in their order. Empty if it is no
// such script. Throws UsageError.
std::vector<std::string> FilesOfLinkerScript(const std::string& path);

}  // namespace trampc::cli
