// ./trampc, in a checkout whose path has a space, with a stand-in for Bazel.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

struct Checkout : Scratch {
  Checkout() {
    Write("bazel", R"(#!/bin/sh
      case $PWD in *' '*) exit 1 ;; esac
      echo building
      [ ! -e specs/broken ] || exit 1
      mkdir -p .build/bazel-bin/cli
      cp -f "$ROOT"/cli/trampc .build/bazel-bin/cli
    )");
    Write("my spec.tramp", "block main { ret }");
    REQUIRE(Run(R"(set -e; chmod +x bazel; mkdir 'my checkout'; cd 'my checkout'
      mkdir -p tools/bazel grammar compiler backend_x86 runtime cli specs
      touch WORKSPACE .bazelrc .bazelignore
      cp "$ROOT"/trampc "$ROOT"/setup .; cp "$ROOT"/tools/bazel/run tools/bazel)")
                .status == 0);
  }

  Outcome Launch(const std::string& command) const {
    return Run("export TRAMPC_PREFIX=/usr TRAMPC_BAZEL=$PWD/bazel XDG_CACHE_HOME=$PWD/cache; " +
               command);
  }
};

TEST_CASE_FIXTURE(Checkout,
                  "it builds when it must, on standard error, and passes all else through") {
  const std::string emit = " emit 'my spec.tramp' --format hex --cases -";
  const Outcome first = Launch("echo {} | 'my checkout'/trampc" + emit);
  CHECK(first.out == "c3\n");
  CHECK(Contains(first.err, "building\n"));

  const Outcome second = Launch("ln -s 'my checkout'/trampc link; echo {} | ./link" + emit);
  CHECK(second.out == "c3\n");
  CHECK(second.err.empty());

  const Outcome third = Launch("sleep 0.05; touch 'my checkout'/cli/new; echo {} | ./link" + emit);
  CHECK(third.out == "c3\n");
  CHECK(third.err == "building\n");
  CHECK(Launch("./link emit absent.tramp").err ==
        "trampc: cannot read absent.tramp: No such file or directory\n");
}

TEST_CASE_FIXTURE(Checkout, "if the build fails, the stale program does not run") {
  REQUIRE(Launch("cd 'my checkout'; ./trampc --version").status == 0);
  const Outcome outcome =
      Launch("cd 'my checkout'; touch -d '+1 minute' specs/broken; ./trampc --version");
  CHECK(outcome.err == "building\n");
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
}

}  // namespace
}  // namespace trampc::testing
