// Runs what `trampc emit` makes, in this process.
#pragma once

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "tests/support/shell.h"

namespace trampc::testing {

// Part of the program's own image, so that a 32-bit call reaches the test's functions.
alignas(4096) inline std::array<char, 8192> code_pages;

inline void LoadCode(size_t offset, const std::string& bytes) {
  REQUIRE(offset + bytes.size() <= code_pages.size());
  REQUIRE(mprotect(code_pages.data(), code_pages.size(), PROT_READ | PROT_WRITE) == 0);
  std::memcpy(&code_pages[offset], bytes.data(), bytes.size());
  REQUIRE(mprotect(code_pages.data(), code_pages.size(), PROT_READ | PROT_EXEC) == 0);
}

inline std::string Emit(const std::string& arguments) {
  const Outcome outcome = Scratch().Run("trampc emit --format bin " + arguments);
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return outcome.out;
}

template <typename Pointer>
std::string Set(const std::string& input, Pointer* address) {
  return " --set '" + input + "=" + std::to_string(reinterpret_cast<uintptr_t>(address)) + "'";
}

}  // namespace trampc::testing
