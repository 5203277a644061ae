// Whether a program can be given the runtime through LD_PRELOAD.
#pragma once

#include <filesystem>

namespace trampc::runtime {

bool IsLoader(const std::filesystem::path& program);

// Why the loader would ignore it, and the program run with no hooks and no word of it; or null.
const char* WhyNotPreloadable(std::filesystem::path program);

}  // namespace trampc::runtime
