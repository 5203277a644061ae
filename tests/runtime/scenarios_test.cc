// Builds each program of programs/ in several ways against libtrampc.so.0, and runs its scenarios.
#include <doctest/doctest.h>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

constexpr const char* kGccPadded = "gcc -fpatchable-function-entry=8,6";
constexpr const char* kGccPaddedCet = "gcc -fpatchable-function-entry=8,6 -fcf-protection=full";
constexpr const char* kGccOdd = "gcc -fpatchable-function-entry=7,5";
constexpr const char* kGccFive = "gcc -fpatchable-function-entry=5 -no-pie -fno-pie";
constexpr const char* kGccFiveCet = "gcc -fpatchable-function-entry=5 -fcf-protection=full";
constexpr const char* kClangPadded = "clang -fpatchable-function-entry=8,6";
constexpr const char* kClangPaddedCet = "clang -fpatchable-function-entry=8,6 -fcf-protection=full";
constexpr const char* kClangOddCet = "clang -fpatchable-function-entry=7,5 -fcf-protection=full";
constexpr const char* kClangFive = "clang -fpatchable-function-entry=5";
constexpr const char* kClangFiveCet = "clang -fpatchable-function-entry=5 -fcf-protection=full";

void Build(const Scratch& scratch, const std::string& compiler, const std::string& arguments) {
  const Outcome built = scratch.Run("P=$ROOT/tests/runtime/programs; " + compiler +
                                    " -O2 -g -pthread -I $ROOT/runtime/include " + arguments);
  REQUIRE_MESSAGE(built.status == 0, built.err);
}

void RunScenarios(const Scratch& scratch, const std::string& compiler, const std::string& source) {
  CAPTURE(compiler);
  Build(scratch, compiler,
        "$P/" + source + " -o program $ROOT/runtime/libtrampc.so.0 -Wl,-rpath,$ROOT/runtime");
  const Outcome list = scratch.Run("./program");
  REQUIRE_MESSAGE(list.status == 0, list.err);
  for (const std::string_view name : Split(Trim(list.out), '\n')) {
    const Outcome outcome = scratch.Run("timeout 120 ./program " + std::string(name));
    CHECK_MESSAGE(outcome.out == "passed\n", std::string(name), ": ", outcome.status, " ",
                  outcome.err);
    if (outcome.err.starts_with("skipped")) MESSAGE(std::string(name), ": ", outcome.err);
  }
}

TEST_CASE("the API, on every kind of entry") {
  const Scratch scratch;
  for (const char* compiler :
       {kGccPadded, kGccPaddedCet, kGccOdd, kGccFive, kGccFiveCet, kClangPadded, kClangOddCet,
        kClangPaddedCet, kClangFive, kClangFiveCet}) {
    RunScenarios(scratch, compiler, "api.c");
  }
}

TEST_CASE("registers and errno") {
  const Scratch scratch;
  const std::string vectors = __builtin_cpu_supports("avx") ? " -mavx" : "";
  for (const char* compiler : {kGccPadded, kClangFiveCet}) {
    RunScenarios(scratch, compiler + vectors, "registers.c");
  }
}

TEST_CASE("control flow") {
  const Scratch scratch;
  for (const char* compiler : {kGccFive, kClangPadded})
    RunScenarios(scratch, compiler, "control.c");
}

TEST_CASE("awkward places") { RunScenarios(Scratch(), kGccPadded, "awkward.c"); }

TEST_CASE("awkward entries of functions that were not built for hooks") {
  const Scratch scratch;
  for (const char* compiler : {"gcc -fPIE -pie", "clang -fno-pie -no-pie -fno-integrated-as"})
    RunScenarios(scratch, compiler, "entries.c $P/entries.s");
}

TEST_CASE("the registers that callers rely on") {
  const Scratch scratch;
  for (const char* compiler : {"gcc", "clang -fcf-protection=full"})
    RunScenarios(scratch, compiler, "kept.c");
}

TEST_CASE("hooks with no signature") {
  const Scratch scratch;
  for (const char* compiler : {"gcc -fcf-protection=full", "clang -fno-plt"})
    RunScenarios(scratch, compiler, "raw.c -g0");
}

TEST_CASE("the C library as it is shipped") {
  // As C23, it would call strtol by another name.
  RunScenarios(Scratch(), "gcc -std=gnu17 -fno-builtin", "libc.c");
}

TEST_CASE("in programs that have a sanitizer") {
  const Scratch scratch;
  for (const std::string sanitizer :
       {"gcc -fsanitize=address,undefined", "clang -fsanitize=address", "gcc -fsanitize=thread"}) {
    scratch.Write("empty.c", "int main(void) { return 0; }");
    if (scratch.Run(sanitizer + " empty.c && ./a.out").status != 0) {
      MESSAGE("skipped, since no program runs here under ", sanitizer);
      continue;
    }
    RunScenarios(scratch, sanitizer + " -fpatchable-function-entry=8,6", "api.c");
  }
}

TEST_CASE("a runtime that dlopen has loaded, on a small stack, hooks the libraries after it") {
  const Scratch scratch;
  scratch.Write("late.c", R"(
    #include <dlfcn.h>
    #include <pthread.h>
    #include <trampc/runtime.h>
    int calls;
    int hook(uint64_t *ctx) { return ++calls; }
    void *start(void *path) {
      struct tramp_request request = {.flags = TRAMP_OPTIONAL, .function = "plugin_step", .hook = hook};
      struct tramp_link *link;
      void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
      ((__typeof__(&tramp_attach))dlsym(library, "tramp_attach"))(&request, 1, &link);
      return dlclose(library), path;
    }
    int main(int argc, char **argv) {
      pthread_attr_t small;
      pthread_t thread;
      pthread_attr_init(&small), pthread_attr_setstacksize(&small, 16384);
      pthread_create(&thread, &small, start, argv[1]), pthread_join(thread, 0);
      ((long (*)(long))dlsym(dlopen("./first.so", RTLD_LAZY), "plugin_step"))(1);
      return calls;
    })");
  Build(scratch, kGccFiveCet, "-shared -fPIC $P/plugin.c -DSTEP=1 -o first.so");
  Build(scratch, "gcc", "late.c");
  CHECK(scratch.Run("./a.out $ROOT/runtime/libtrampc.so.0").status == 2);
}

TEST_CASE("exceptions") {
  const Scratch scratch;
  for (const char* compiler :
       {"clang++ -fpatchable-function-entry=5", "g++", "clang++ -stdlib=libc++ -DTWO_UNWINDERS",
        "g++ -fpatchable-function-entry=8,6 -static-libstdc++ -static-libgcc -DTWO_UNWINDERS"}) {
    RunScenarios(scratch, compiler, "exceptions.cpp");
  }
}

TEST_CASE("libraries") {
  const Scratch scratch;
  for (const std::string compiler : {"gcc -fpatchable-function-entry=5 -Wl,-z,lazy", "gcc",
                                     "clang -fpatchable-function-entry=8,6 -fno-plt -Wl,-z,now"}) {
    // As C23, the plug-in would call strtol by another name.
    Build(scratch, compiler, "-std=gnu17 -shared -fPIC $P/plugin.c -DSTEP=1 -o first.so");
    Build(scratch, compiler, "-std=gnu17 -shared -fPIC $P/plugin.c -DSTEP=2 -o second.so");
    RunScenarios(scratch, compiler, "libraries.c");
  }
}

TEST_CASE("attach and detach under three calling threads") {
  const Scratch scratch;
  for (const char* compiler : {kGccPadded, kGccOdd, kGccFiveCet, kClangPaddedCet, kClangFive}) {
    RunScenarios(scratch, compiler, "stress.c");
  }
}

TEST_CASE("split nops are refused once threads may be between them") {
  const Scratch scratch;
  scratch.Write("late.c", R"(
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <trampc/runtime.h>
    int hook(uint64_t *ctx) { return 0; }
    void *idle(void *p) { return p; }
    int main(int argc, char **argv) {
      pthread_t thread;
      pthread_create(&thread, 0, idle, 0);
      void *library = dlopen(argv[1], RTLD_NOW);
      struct tramp_request request = {.function = "idle", .hook = hook};
      struct tramp_link *link;
      int status = ((__typeof__(&tramp_attach))dlsym(library, "tramp_attach"))(&request, 1, &link);
      puts(((__typeof__(&tramp_error))dlsym(library, "tramp_error"))());
      return status;
    })");
  Build(scratch, kGccFive, "late.c -o five");
  Build(scratch, kGccPadded, "late.c -o padded");
  const Outcome refused = scratch.Run("./five $ROOT/runtime/libtrampc.so.0");
  CHECK(refused.status == 3);
  CHECK(Contains(refused.out, "one-byte nops at its entry; compile it with -fpatchable"));
  CHECK(scratch.Run("./padded $ROOT/runtime/libtrampc.so.0").status == 0);
}

}  // namespace
}  // namespace trampc::testing
