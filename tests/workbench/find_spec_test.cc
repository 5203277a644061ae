// `verify` without a SPEC. The cases are captures from real kernels.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

Outcome Verify(const std::string& producer) {
  return Scratch().Run("cd \"$ROOT/tests/golden\"; " + producer + " | trampc verify --cases -");
}

TEST_CASE("verify lists every spec that matches") {
  const Outcome old = Verify("cat 6.1.176.jsonl");
  CHECK(old.status == 0);
  CHECK(old.out == "14 of 14 cases match linux-6.1\n");
  CHECK(Verify("cat 7.0.13.jsonl").out ==
        "18 of 18 cases match linux-7.0\n18 of 18 cases match linux-7.1\n");
}

TEST_CASE("verify goes by the bytes, not by the release that a case names") {
  CHECK(Verify("sed s/6.1.176/7.3.4/g 6.1.176.jsonl").out == "14 of 14 cases match linux-6.1\n");
}

TEST_CASE("verify gives the nearest spec and its first difference") {
  // Every case differs, at the `leave` near its end.
  const Outcome outcome = Verify(R"(sed -E 's/("bytes": ?"[0-9a-f]*)c9/\190/' 6.1.176.jsonl)");
  CHECK(outcome.status == 1);
  CHECK(outcome.out.starts_with(
      "no bundled spec matches; the nearest is linux-6.1\n<stdin>:1: mismatch: "));
  CHECK(Contains(outcome.out, ": leave\n"));
  CHECK_FALSE(Contains(outcome.out, "<stdin>:2:"));
  CHECK(outcome.out.ends_with("\n0 of 14 cases match linux-6.1\n"));

  CHECK(
      Contains(Verify("cat 6.1.176.jsonl 7.0.13.jsonl").out, "\n18 of 32 cases match linux-7.0\n"));
}

TEST_CASE("verify names the fault of a case that no spec can read") {
  const Outcome no_bytes = Verify("sed s/bytes/octets/ 7.0.13.jsonl");
  CHECK(no_bytes.status == 1);
  CHECK(no_bytes.out.empty());
  CHECK(Contains(no_bytes.err, "verify needs `bytes`"));
  CHECK(Contains(Verify("true").err, "there is no case"));
  CHECK(Scratch().Run("trampc verify --cases - --hooks fentry").status == 2);
}

}  // namespace
}  // namespace trampc::testing
