// tests/files/check has the warnings themselves.
#include "compiler/check/warnings.h"

#include <doctest/doctest.h>

#include "specs/bundled.h"

namespace trampc::testing {
namespace {

TEST_CASE("no bundled spec has a contract that checks nothing") {
  REQUIRE_FALSE(BundledSpecNames().empty());
  for (const std::string& name : BundledSpecNames()) {
    const std::vector<Diagnostic> warnings = FindWarnings(FindBundledSpec(name).value());
    CHECK_MESSAGE(warnings.empty(), name, ": ", (warnings.empty() ? "" : warnings[0].message));
  }
}

}  // namespace
}  // namespace trampc::testing
