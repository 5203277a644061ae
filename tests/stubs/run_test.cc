// Each bundled stub is linked into a program, whose hooks spoil all that they may.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// `make SPEC OPTIONS` writes the stub, as an object and as assembly in turn. `$CC` compiles, and $P
// is the folder of programs.
void ExpectRuns(const std::string& script) {
  const bool has_avx512 = __builtin_cpu_supports("avx512f");
  const bool has_avx = __builtin_cpu_supports("avx");
  for (const std::string format : {"object", "asm"}) {
    const char* const suffix = format == "asm" ? "S" : "o";
    INFO(format);
    CHECK(Scratch().Output(fmt::format(
              "P=$ROOT/tests/stubs/programs; CC='gcc -O2 -I. {}'; vectors={}\n"
              "make() {{ trampc emit \"$@\" --format {} -o \"made-$1.{}\"; }}\n{}\n./a.out",
              has_avx512 ? "-mavx512f -DWIDEST=64"
              : has_avx  ? "-mavx -DWIDEST=32"
                         : "-DWIDEST=16",
              has_avx512 ? "zmm"
              : has_avx  ? "ymm"
                         : "xmm",
              format, suffix, script)) == "ok\n");
  }
}

TEST_CASE("the entry stub and the return trampoline trace functions of every kind") {
  ExpectRuns(R"(
    make stub-fentry --symbol __fentry__ --set vectors=$vectors
    make stub-return --symbol stub_return
    $CC -pg -mfentry -c $P/subjects.c
    $CC $P/trace.c subjects.o made-*)");
}

TEST_CASE("the resolver binds each function once, and a backtrace passes through it") {
  ExpectRuns(R"(
    make stub-resolver --symbol stub_resolver
    $CC -shared -fPIC $P/subjects.c -o subjects.so
    $CC $P/resolve.c made-*)");
}

TEST_CASE("a handler's edits of the registers take effect, and nothing else changes") {
  ExpectRuns("make stub-regs --symbol stub_regs; $CC $P/regs.c made-*");
}

TEST_CASE("a call goes to Microsoft's convention and back, and its registers are kept") {
  ExpectRuns(R"sh(
    make stub-to-microsoft --signature 'long outer(long, double, long, long, long)'
    make stub-from-microsoft --signature 'long inner(long, double, long, long, long)'
    $CC $P/microsoft.c made-*)sh");
}

TEST_CASE("a closure gives qsort's callback a context") {
  ExpectRuns(R"sh(
    make stub-closure --signature 'int compare(const void *, const void *)'
    $CC $P/closure.c made-*)sh");
}

TEST_CASE("fibers take turns") {
  ExpectRuns(R"(
    make stub-fiber --symbol stub_fiber
    trampc emit stub-fiber --symbol stub_fiber --format header -o fiber.h
    $CC $P/fiber.c made-* -lm)");
}

}  // namespace
}  // namespace trampc::testing
