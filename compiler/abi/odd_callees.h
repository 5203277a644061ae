// Functions of the C library that go wrong if a frame lies between them and their caller.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace trampc {

inline constexpr std::array kReturningTwice = {"setjmp", "_setjmp", "__sigsetjmp", "sigsetjmp",
                                               "vfork",  "__vfork", "getcontext"};
// What they do depends on the file that their return address lies in.
inline constexpr std::array kActingOnCaller = {"dlopen", "dlmopen", "dlsym", "dlvsym"};

inline bool ReturnsTwice(std::string_view symbol) {
  return std::ranges::count(kReturningTwice, symbol) != 0;
}

inline bool ActsOnItsCaller(std::string_view symbol) {
  return std::ranges::count(kActingOnCaller, symbol) != 0;
}

}  // namespace trampc
