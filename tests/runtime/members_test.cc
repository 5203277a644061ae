// C++ tells a pointer to a virtual member by its low bit, so a function's address must stay even.
#include <doctest/doctest.h>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

constexpr const char* kProgram = R"(
  #include <cstdio>
  struct Counter {
    int n = 0;
    __attribute__((noinline)) void plain() { n += 1; }
    __attribute__((noinline)) virtual void overridable() { n += 10; }
  };
  int main() {
    Counter counter;
    void (Counter::*volatile members[])() = {&Counter::plain, &Counter::overridable};
    for (auto member : members) (counter.*member)();
    std::printf("%d\n", counter.n);
  })";

constexpr const char* kHooks = R"(
  #include <stdio.h>
  #include <trampc/hooks.h>
  SEC("fexit/_ZN7Counter5plainEv") int a(uint64_t *ctx) { return puts("plain"); }
  SEC("fexit/_ZN7Counter11overridableEv") int b(uint64_t *ctx) { return puts("overridable"); })";

TEST_CASE("pointers to members work under the flag that trampc recommends, hooked or not") {
  const Scratch scratch;
  scratch.Write("a.cc", kProgram);
  scratch.Write("hooks.c", kHooks);
  const std::string flag(Trim(scratch.Output(
      "sed -n 's/^| `\\(.*\\)` |.*| recommended |$/-fpatchable-function-entry=\\1/p' "
      "$ROOT/docs/reference/runtime.md")));
  REQUIRE(flag.starts_with("-fpatchable"));
  const std::string arguments = " -g a.cc " + flag;
  for (const std::string compiler :
       {"g++ -O0", "g++ -Os", "g++ -O2 -fcf-protection=full", "clang++ -Os", "clang++ -O2"}) {
    CAPTURE(compiler);
    scratch.Output(compiler + arguments);
    CHECK(scratch.Run("./a.out").out == "11\n");
    CHECK(scratch.Run("trampc run hooks.c -- ./a.out").out == "plain\noverridable\n11\n");
  }
}

}  // namespace
}  // namespace trampc::testing
