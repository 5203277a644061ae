// Which symbols a request means.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "runtime/modules/module.h"

namespace trampc::runtime {

// "[FILE:]FUNCTION[(PARAMETERS)][@VERSION]". FILE and FUNCTION may be globs.
class Pattern {
 public:
  Pattern() = default;
  explicit Pattern(std::string_view given);

  bool is_glob() const { return literal_size_ < function.size(); }
  // A function with no symbol is named by its address in its file, as in 0x1a2b0. Only `*` and a
  // pattern that begins with 0x mean such a name.
  bool MayMeanUnnamed() const { return function == "*" || function.starts_with("0x"); }
  bool Covers(const Module& module) const;
  bool AcceptsVersion(std::string_view version) const {
    return version_.empty() || version == version_;
  }
  // As it stands. `name` ends in a NUL.
  bool Fits(std::string_view name) const;
  // Whether it is the name in the source of the function that `symbol` is the whole of.
  bool Means(std::string_view symbol) const;

  // Visits each item of a list, sorted by name, that Fits or Means may accept, with any suffix.
  template <typename T>
  void ForEachCandidate(std::span<const T> sorted, const auto& visit) const {
    const std::string_view literal = std::string_view(function).substr(0, literal_size_);
    std::ranges::for_each(Named(sorted, literal, literal.size()), visit);
    if (std::string_view("_Z").starts_with(literal) || literal.starts_with("_Z")) return;
    const std::span mangled = Named(sorted, "_Z", 2);
    if (mangled.empty()) return;
    const std::boyer_moore_horspool_searcher part(mangled_part_.data(),
                                                  mangled_part_.data() + mangled_part_.size());
    for (const T& item : mangled) {
      const char* const end = item.name.data() + item.name.size();
      if (std::search(item.name.data(), end, part) != end) visit(item);
    }
  }

  std::string file;
  std::string function;

 private:
  std::string parameters_;  // Without blanks.
  std::string version_;
  size_t literal_size_ = 0;  // Of the part of `function` before the first wildcard.
  std::string
      mangled_part_;  // Every C++ symbol that it means has this, which saves demangling the rest.
};

}  // namespace trampc::runtime
