// TRAMPC_CASES, TRAMPC_SPECS and TRAMPC_SEED ask for a longer run, or another.
#include "tests/emitter/agreement.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <filesystem>

#include "specs/bundled.h"
#include "tests/prove/random_spec.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

size_t CountOfCases() { return NumberFromEnvironment("TRAMPC_CASES", IsShortRun() ? 200 : 1500); }
uint64_t Seed() { return NumberFromEnvironment("TRAMPC_SEED", 1); }

Agreement Compare(const std::string& name, const std::string& text) {
  INFO(name);
  Agreement agreement = CompareEmitter(text, CountOfCases(), Seed());
  fmt::print("{:20} {:6} emitted ({} different), {} refused, {} faults\n", name, agreement.emitted,
             agreement.different_codes, agreement.refused, agreement.faults);
  CHECK(agreement.disagreement == "");
  return agreement;
}

TEST_CASE("the emitter of each bundled spec agrees with the compiler") {
  size_t count = 0;
  for (const BundledFile& file : BundledFiles()) {
    const std::string name(file.name);
    const bool has_code = !file.packed_spec.empty() &&
                          file.path.find("/contracts/") == std::string::npos &&
                          !name.starts_with("perf-event");
    if (!has_code || (IsShortRun() && count++ % 6 != 0)) continue;
    const Agreement agreement = Compare(name, fmt::format("extends \"{}\"", name));
    CHECK_MESSAGE(agreement.emitted > CountOfCases() / 3, name);
  }
}

TEST_CASE("so does that of specs that use the rest of the language") {
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/emitter/specs")) {
    const Agreement agreement = Compare(entry.path().stem(), ReadText(entry.path()));
    CHECK_MESSAGE(agreement.different_codes > CountOfCases() / 100, entry.path().string());
    ++count;
  }
  CHECK(count >= 5);
}

TEST_CASE("so does that of random specs") {
  const uint64_t count = NumberFromEnvironment("TRAMPC_SPECS", IsShortRun() ? 4 : 30);
  size_t emitted = 0;
  for (uint64_t seed = Seed(); seed < Seed() + count; ++seed) {
    Dice dice(seed);
    const std::string text = MakeRandomSpec(dice).Text();
    INFO("seed ", seed, ":\n", text);
    const Agreement agreement = CompareEmitter(text, 200, seed);
    CHECK(agreement.disagreement == "");
    emitted += agreement.emitted;
  }
  CHECK(emitted > 40 * count);
}

}  // namespace
}  // namespace trampc::testing
