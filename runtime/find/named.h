// The functions of one file that a pattern means.
#pragma once

#include <vector>

#include "runtime/find/pattern.h"
#include "runtime/modules/module.h"

namespace trampc::runtime {

template <typename T>
void ForEachNamed(std::span<const T> sorted, const Pattern& pattern, const auto& visit) {
  pattern.ForEachCandidate(sorted, [&](const T& item) {
    if (pattern.AcceptsVersion(item.version) &&
        (pattern.Fits(item.name) || pattern.Means(item.name)))
      visit(item);
  });
}

// In the order of their addresses. Of several names for one, the most usual comes first.
std::vector<ElfFunction> FunctionsNamed(const Pattern& pattern, Module& module);

// Its most usual name, or else its address. Nothing if no routine starts there.
std::optional<ElfFunction> FunctionStartingAt(Module& module, uint64_t address_in_file);

// Whether the optimiser made it from a function, and may have changed its arguments.
bool IsCopy(std::string_view symbol);
// Those of the functions that the pattern means, unless it means the copy too.
std::vector<const ElfFunction*> FindCopies(const Pattern& pattern, Module& module);

// The linker adds these to every program.
bool IsStartUpCode(std::string_view symbol);

}  // namespace trampc::runtime
