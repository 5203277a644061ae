// What `trampc run` tells the library that it preloads, in one environment variable.
#pragma once

#include <string_view>

namespace trampc::runtime {

constexpr std::string_view kHandoverVariable = "TRAMPC_RUN=";
constexpr std::string_view kPreloadVariable = "LD_PRELOAD=";

// The value is a list of items. Each is one of the letters below, its text, and this.
constexpr char kHandoverSeparator = '\x1e';

enum HandoverItem : char {
  kProcess = 'i',
  kInheritedDescriptor = 'd',
  kSourceName = 's',
  kHookLibrary = 'h',
  kPrototype = 'p',
  kPerfMap = 'm',
  kJitdumpDirectory = 'j',
};

}  // namespace trampc::runtime
