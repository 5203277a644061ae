// What the user should know, in a few lines however many functions it concerns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trampc::runtime {

// Demangled, and between backquotes.
std::string QuoteSymbol(std::string_view symbol);

class Warnings {
 public:
  void Add(std::string message);
  // The message is `before`, the function's name, and `after`. Those that differ only in the name
  // become one.
  void Add(std::string before, std::string_view symbol, std::string after);

  // Leaves none.
  std::vector<std::string> TakeMessages();

 private:
  struct Group {
    std::string before;
    std::string after;
    std::vector<std::string> symbols;
  };

  std::vector<Group> groups_;
};

}  // namespace trampc::runtime
