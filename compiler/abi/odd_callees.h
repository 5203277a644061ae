// Functions of the C library that go wrong if a frame lies between them and their caller.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace trampc {

inline bool ReturnsTwice(std::string_view symbol) {
  constexpr std::array kNames = {"setjmp",    "_setjmp", "__sigsetjmp",
                                 "sigsetjmp", "vfork",   "getcontext"};
  return std::ranges::count(kNames, symbol) != 0;
}

// What they do depends on the file that their return address lies in.
inline bool ActsOnItsCaller(std::string_view symbol) {
  constexpr std::array kNames = {"dlopen", "dlmopen", "dlsym", "dlvsym"};
  return std::ranges::count(kNames, symbol) != 0;
}

}  // namespace trampc
