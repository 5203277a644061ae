// The program and the runtime see nothing of each other's.
#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

constexpr const char* kLinked =
    " -I $ROOT/runtime/include $ROOT/runtime/libtrampc.so.0 -Wl,-rpath,$ROOT/runtime";

TEST_CASE_FIXTURE(Hooked, "the library needs only glibc, and exports only its API") {
  CHECK(Output("readelf -dW $ROOT/runtime/libtrampc.so.0 | sed -n 's/.*NEEDED.*\\[\\(.*\\)]/\\1/p' "
               "| grep -v ld-linux") == "libc.so.6\n");
  CHECK(Output("nm -Dj --defined-only $ROOT/runtime/libtrampc.so.0 | sed 's/@.*//' | grep -v "
               "TRAMPC_ | sort") ==
        Output("sed -n 's/^[a-z][a-z_0-9* ]* \\(tramp_[a-z_]*\\)(.*/\\1/p' "
               "$ROOT/runtime/include/trampc/runtime.h | sort"));
}

TEST_CASE_FIXTURE(Hooked, "the program's lookups find none of the engine's libraries or symbols") {
  Build("a.c", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    __attribute__((noipa)) int work(int n) { return n; }
    int main(void) {
      const char *symbols[] = {"elf_begin", "crc32", "__cxa_throw", "_Unwind_Resume", "__gmon_start__", "__jit_debug_descriptor"};
      const char *libraries[] = {"libelf.so.1", "libz.so.1", "libdw.so.1", "libstdc++.so.6", "libgcc_s.so.1", "libm.so.6"};
      for (int i = 0; i < 6; ++i) {
        if (dlsym(RTLD_DEFAULT, symbols[i])) puts(symbols[i]);
        if (dlopen(libraries[i], RTLD_NOW | RTLD_NOLOAD)) puts(libraries[i]);
      }
      return work(7);
    })",
        std::string("gcc a.c") + kPatchable);
  CHECK(Said(Showing("fexit/work"), "./a.out", "--cflags=-Wl,--as-needed") == "7 ");
}

TEST_CASE_FIXTURE(Hooked, "the engine's lookups find none of the program's") {
  Build("a.c", R"(
    #include <trampc/runtime.h>
    #define TRAP(name) void name(void) { __builtin_trap(); }
    TRAP(elf_begin) TRAP(strlen) TRAP(memcmp) TRAP(open) TRAP(mmap) TRAP(mprotect) TRAP(syscall) TRAP(snprintf)
    TRAP(getenv) TRAP(_Znwm) TRAP(pthread_mutex_lock) TRAP(__cxa_throw) TRAP(write)
    __attribute__((noipa)) int work(int n) { return n; }
    int hook(uint64_t *ctx) { return ctx[0] = 9; }
    int main(void) {
      struct tramp_request request = {.function = "absent", .hook = hook};
      struct tramp_link *link;
      if (tramp_attach(&request, 1, &link) != TRAMP_NOT_FOUND) return 1;
      request.function = "work";
      return tramp_attach(&request, 1, &link) == TRAMP_OK ? work(2) : 3;
    })",
        std::string("gcc -w -fno-builtin -rdynamic a.c") + kPatchable + kLinked);
  Output(
      "mkdir own; for name in z.so.1 elf.so.1 dw.so.1 lzma.so.5 stdc++.so.6; do echo "
      ">own/lib$name; done");
  CHECK(Run("LD_LIBRARY_PATH=own ./a.out").status == 9);
}

TEST_CASE_FIXTURE(Hooked, "exceptions and backtraces pass a trampoline with every unwinder") {
  Write("a.cc", R"(
    extern "C" {
    int printf(const char*, ...);
    int _Unwind_Backtrace(int (*)(void*, void*), void*);
    __attribute__((noinline, weak)) int frames(int count) {
      _Unwind_Backtrace([](void*, void* it) { return ++*static_cast<int*>(it), 0; }, &count);
      return count;
    }
    __attribute__((noinline, weak)) int risky(int n) { if (n > 0) throw n; return n; }
    __attribute__((noinline, weak)) int deeper(int n) { return frames(n) - 1; }
    }
    struct Note { ~Note() { printf("cleaned "); } };
    int main(int argc, char**) {
      try { Note note; risky(argc); } catch (int) { printf("caught "); }
      printf("%d", deeper(0) - frames(0));
    })");
  const std::string hooks = "TRAMP_PROTOTYPE(int risky(int)); TRAMP_PROTOTYPE(int deeper(int));" +
                            Showing("fexit/risky") + Showing("fexit/deeper");
  for (const std::string libraries :
       {"", "-static-libstdc++ -static-libgcc -s -rdynamic",
        "-nostdlib++ -l:libc++.so.1 -l:libc++abi.so.1 -l:libunwind.so.1",
        "-nostdlib++ -l:libc++abi.a -l:libunwind.a -lpthread", "-l:libunwind.so.8"}) {
    CAPTURE(libraries);
    Output(std::string(
               "clang++ a.cc -L$(dirname $(readlink -f $(clang++ -print-file-name=libc++abi.a)))") +
           kPatchable + libraries);
    CHECK(Output("./a.out") == "cleaned caught 0");
    CHECK(Said(hooks) == "cleaned caught 0 1");
  }
}

TEST_CASE_FIXTURE(
    Hooked, "gdb names the trampolines, and the code of the program's own JIT is still its own") {
  Build("a.c", R"(
    struct { unsigned version, action; void *relevant, *first; } __jit_debug_descriptor = {1};
    __attribute__((noipa)) void __jit_debug_register_code(void) {}
    __attribute__((noipa)) int work(int n) { return n; }
    int main(void) { return work(__jit_debug_descriptor.first != 0); })",
        std::string("gcc -rdynamic a.c") + kPatchable);
  CHECK(Said(Showing("fexit/work")) == "0 ");
  CHECK(Contains(
      Output("gdb -q -nx -batch -ex 'set breakpoint pending on' -ex 'break printf' -ex run -ex bt "
             "--args trampc run --cflags=-O0 hooks.c -- ./a.out"),
      " in tramp_work ()"));
}

TEST_CASE_FIXTURE(Hooked,
                  "the report outlives the streams, and keeps no pipe of the program's open") {
  Build("a.c", R"(
    #include <fcntl.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      fclose(stdout), fclose(stderr);
      while (access("reader-is-done", F_OK) != 0) usleep(1000);
      for (int i = 1; i < argc; ++i) write(open(argv[i], O_WRONLY | O_CREAT, 0600), "data", 4);
    })",
        "cc a.c");
  const std::string report =
      R"(SEC("perfhook:record_end") void end(void *r) { fputs("err ", stderr); fflush(stderr); printf("out"); })";
  for (const std::string files : {"", "one two"}) {
    CHECK(Said(report, "./a.out " + files + " | { timeout 20 cat && touch reader-is-done; }") ==
          "err out");
    Output("rm reader-is-done");
  }
  CHECK(Read("one") + Read("two") == "datadata");
}

TEST_CASE_FIXTURE(Hooked, "a thread's first attach does not wait for one that is in dlopen") {
  Write("plug.c", "int plug(void) { return 1; }");
  Build("a.c", R"(
    #include <dlfcn.h>
    #include <pthread.h>
    #include <trampc/runtime.h>
    #include <unistd.h>
    __attribute__((noipa)) int work(int n) { return n; }
    int hook(uint64_t *ctx) { return 0; }
    void *reload(void *unused) { for (;;) dlclose(dlopen("./plug.so", RTLD_NOW)); }
    void *attach(void *name) {
      struct tramp_request request = {.function = name, .hook = hook};
      struct tramp_link *link;
      if (tramp_attach(&request, 1, &link) != TRAMP_OK || tramp_detach(&link, 1, -1) != TRAMP_OK) _exit(1);
      return 0;
    }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, reload, 0);
      for (int i = 0; i < 30; ++i) {
        pthread_create(&thread, 0, attach, "work");
        pthread_join(thread, 0);
      }
      _exit(write(1, "done", 4) != 4);
    })",
        std::string("cc -shared -fPIC plug.c -o plug.so; gcc -g a.c") + kPatchable + kLinked);
  CHECK(Output("timeout -s KILL 60 ./a.out") == "done");
}

TEST_CASE_FIXTURE(Hooked, "hooks lie beside the program that they hook, and its heap still grows") {
  Write("a.c", R"(
    #include <unistd.h>
    __attribute__((noipa)) int work(int n) { return n; }
    int main(void) { return work(sbrk(1 << 30) == (void *)-1); })");
  for (const std::string flags : {"-fPIE -pie", "-fno-pie -no-pie"}) {
    Output("gcc a.c " + flags + kPatchable);
    CHECK(Said(Showing("fentry/work") + "static int here;" +
               Showing("fentry/work", "tramp_func_ip(ctx) - (uint64_t)&here < 1 << 30")) == "0 1 ");
  }
}

TEST_CASE_FIXTURE(Hooked,
                  "a warning or a report reaches the user, and never a file of the program's") {
  Write("plug.c", "int plug(void) { return 1; }");
  Build("a.c", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <fcntl.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      closefrom(2);
      if (argc > 1) write(open(argv[1], O_WRONLY | O_CREAT, 0600), "data", 4);
      dlopen("./plug.so", RTLD_NOW);
    })",
        "cc -shared -fPIC plug.c -o plug.so; cc a.c");
  CHECK(Said(Showing("?fentry/plug"), "./a.out file 2>>said").empty());
  CHECK(Read("file") == "data");
  CHECK(Read("said").starts_with("trampc: warning: cannot hook `plug`"));
  const std::string report =
      R"(SEC("perfhook:record_end") void end(void *r) { fputs("report", stderr); })";
  for (const std::string command : {"./a.out", "bash -c 'exec 2>/dev/null; true'"}) {
    Under(report, command + " 2>said");
    CHECK(Read("said") == "report");
  }
}

}  // namespace
}  // namespace trampc::testing
