// Compiled hook files are kept, and never used once they are stale.
#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

TEST_CASE_FIXTURE(Hooked, "the compiler runs again whenever its result could differ") {
  Write("counting-cc", "#!/bin/sh\necho compiled >&2; exec gcc \"$@\"\n");
  Write("second/a/b/value.h", "#define VALUE 1");
  // A file that has only just changed is not trusted to stay as it is.
  Output("chmod +x counting-cc; mkdir first; sleep 2.1");
  std::string hooks =
      "#include <a/b/value.h>\nSEC(\"perfhook:record_start\") void s(void *r) { printf(\"%d \", "
      "VALUE "
      "MORE); }";
  const auto run = [&](const std::string& options = "", const std::string& more = "") {
    return Said(
        hooks, "true",
        "export CC=./counting-cc XDG_CACHE_HOME=$PWD/cache; --cflags='-Ifirst -I second -DMORE=" +
            more + "' " + options);
  };
  CHECK(run() == "1 compiled\n");
  CHECK(run() == "1 ");
  CHECK(run("--follow") == "1 ");
  CHECK(run("--no-cache") == "1 compiled\n");
  CHECK(run("", "+1") == "2 compiled\n");
  CHECK(run("", "+1") == "2 ");
  for (const std::string options :
       {"--cflags=-lm", "--cflags='$(true)'", "--cflags=-DWHEN=__TIME__"}) {
    CHECK(run(options) == "1 compiled\n");
    CHECK(run(options) == "1 compiled\n");
  }
  hooks += "/* again */";
  CHECK(run() == "1 compiled\n");
  Output("for entry in cache/trampc-run/*.hooks; do truncate -s -100 $entry; done");
  CHECK(run() == "1 compiled\n");
  Write("first/a/b/value.h", "#define VALUE 3");
  CHECK(run() == "3 compiled\n");
  Output("rm -r first/a");
  CHECK(run() == "1 ");
  Write("second/a/b/value.h", "#define VALUE 4");
  CHECK(run() == "4 compiled\n");
  Write("second/a/b/value.h", "#define VALUE 5");
  CHECK(run() == "5 compiled\n");
}

TEST_CASE_FIXTURE(Hooked, "a new header in a folder of the environment's hides a cached one") {
  Write("second/value.h", "#define VALUE 1");
  Output("mkdir first; sleep 2.1");
  const std::string hooks = R"(#include <value.h>
    SEC("perfhook:record_start") void start(void *r) { printf("%d", VALUE); })";
  for (const std::string variable : {"CPATH", "C_INCLUDE_PATH"}) {
    const std::string setting = "export XDG_CACHE_HOME=$PWD/cache " + variable + "=first:second;";
    CHECK(Said(hooks, "true", setting) == "1");
    Write("first/value.h", "#define VALUE 2");
    CHECK(Said(hooks, "true", setting) == "2");
    Output("rm first/value.h");
  }
}

}  // namespace
}  // namespace trampc::testing
