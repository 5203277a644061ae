// A result is written whole or not at all, and a failure to write it is reported.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

struct LongResult : Scratch {
  LongResult() {
    Write("a.tramp", "input n: 0..1\nblock main { nop 400000 * n }\n");
    Write("cases", "{\"n\": 1}\n{\"n\": 1}\n{\"n\": 1}\n");
    Write("out", "old");
  }
  const std::string emit = "trampc emit a.tramp --format hex --cases cases";
};

TEST_CASE_FIXTURE(LongResult, "a result longer than the buffer arrives whole") {
  CHECK(Run(emit + " -o out").status == 0);
  CHECK(Read("out").size() == 3 * 800001);
  CHECK(Run(emit + " | cmp - out").status == 0);
}

TEST_CASE_FIXTURE(LongResult, "a bad last case leaves no output, and the old file as it was") {
  Run("echo '{\"n\": 2}' >> cases");
  CHECK(Run(emit).out.empty());
  CHECK(Run(emit + " -o out").status == 1);
  CHECK(Read("out") == "old");
}

TEST_CASE_FIXTURE(LongResult, "a write that runs out of room leaves the old file and no other") {
  for (const std::string cases : {"head -n 1", "cat"}) {
    const Outcome outcome = Run("ulimit -f 64; " + cases +
                                " cases | trampc emit a.tramp --format hex --cases - -o out");
    CHECK(outcome.status == 2);
    CHECK(outcome.err == "trampc: cannot write out: File too large\n");
    CHECK(Read("out") == "old");
    CHECK(Run("ls").out == "a.tramp\ncases\nout\n");
  }
}

TEST_CASE_FIXTURE(LongResult, "a closed pipe is a failed write") {
  CHECK(Run("{ " + emit + "; echo $? >&2; } | true").err ==
        "trampc: cannot write the output: Broken pipe\n2\n");
}

TEST_CASE("--help and --version report a failed write") {
  for (const std::string command : {"--help", "--version", "emit --help"}) {
    const Outcome outcome = Scratch().Run("trampc " + command + " >/dev/full");
    CHECK(outcome.status == 2);
    CHECK(outcome.err == "trampc: cannot write the output: No space left on device\n");
  }
}

TEST_CASE_FIXTURE(LongResult, "-o adds to a file that the shell has opened") {
  const std::string nop = "trampc emit a.tramp --format hex --set n=0 -o ";
  Output(nop + "/dev/stdout >>out; " + nop + "/dev/fd/3 3>>out");
  CHECK(Read("out") == "old\n\n");
}

TEST_CASE_FIXTURE(LongResult, "-o keeps a file's mode and writes through a symbolic link") {
  CHECK(Run("chmod 751 out; ln -s out link; " + emit + " -o link; stat -c %a,%s out; readlink link")
            .out == "751,2400003\nout\n");
}

}  // namespace
}  // namespace trampc::testing
