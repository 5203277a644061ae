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
      printf '#!/bin/sh\nprintf "<%%s>" "$@"; cat; exit 7' > .build/bazel-bin/cli/trampc
    )");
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

TEST_CASE_FIXTURE(Checkout, "it builds once, on standard error, and passes everything through") {
  const Outcome first = Launch("echo input | 'my checkout'/trampc 'a b' ''");
  CHECK(first.out == "<a b><>input\n");
  CHECK(first.status == 7);
  CHECK(Contains(first.err, "building\n"));

  const Outcome second = Launch("ln -s 'my checkout'/trampc link; ./link c");
  CHECK(second.out == "<c>");
  CHECK(second.err.empty());
}

TEST_CASE_FIXTURE(Checkout, "after an edit it builds again, and never runs a stale program") {
  REQUIRE(Launch("cd 'my checkout'; ./trampc").status == 7);
  const Outcome outcome = Launch("cd 'my checkout'; touch -d '+1 minute' specs/broken; ./trampc");
  CHECK(outcome.err == "building\n");
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
}

}  // namespace
}  // namespace trampc::testing
