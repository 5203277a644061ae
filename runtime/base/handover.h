// What `trampc run` tells the library that it preloads, in one environment variable.
#pragma once

#include <cstdint>
#include <string_view>

namespace trampc::runtime {

constexpr std::string_view kHandoverVariable = "TRAMPC_RUN=";
constexpr std::string_view kPreloadVariable = "LD_PRELOAD=";

// The value is a list of items. Each is one of the letters below, its text, and this.
constexpr char kHandoverSeparator = '\x1e';

// What all the processes of a run with --follow know together.
struct SharedNotes {
  static constexpr const char* kFileName = "trampc-notes";

  uint8_t has_matched[1 << 16];  // For each hook of the file.
  uint64_t warnings[1 << 10];    // The hashes of those that were given.
};

enum HandoverItem : char {
  kProcess = 'i',
  kStartedProcess = 'I',  // What kProcess becomes once the first program has its hooks.
  kFollow = 'f',          // The path of the SharedNotes.
  kInheritedDescriptor = 'd',
  kSourceName = 's',
  kHookLibrary = 'h',
  kRuntimeLibrary = 'r',
  kErrorStream = 'e',  // Its device and inode, and a path that may lead to it; with blanks between.
  kPrototype = 'p',
  kHookArgument = 'a',
  kPerfMap = 'm',
  kJitdumpDirectory = 'j',
};

}  // namespace trampc::runtime
