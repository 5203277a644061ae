#pragma once

#include <string>

#include "compiler/check/check.h"
#include "compiler/resolve/resolve.h"
#include "specs/bundled.h"
#include "tests/support/short_run.h"

namespace trampc::testing {

inline Spec ResolveText(const std::string& text,
                        std::vector<SourceFile> bundled = BundledSources()) {
  const auto read = [&](const std::string& path) {
    return path == "test.tramp" ? std::optional(text) : std::nullopt;
  };
  return ResolveSpec("test.tramp", {read, std::move(bundled)});
}

inline CheckReport CheckToFirstFinding(const Spec& spec) {
  return CheckSpec(spec, {.stops_at_first = true, .is_quick = IsShortRun()});
}

}  // namespace trampc::testing
