// `--interpose`: libraries for LD_PRELOAD.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// The hook allocates, and so calls what it may be hooking.
std::string Preload(const Scratch& scratch, const std::string& script) {
  scratch.Write("hook.c", R"(
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <trampc/hooks.h>
    int seen(uint64_t *ctx) {
      char *name = strdup(tramp_func_name(ctx));
      dprintf(2, "%s %lx\n", name, (unsigned long)tramp_func_ip(ctx));
      free(name);
      return 0;
    })");
  return scratch.Output(
      "interpose() { trampc emit userspace --hooks fsession=seen --format shared --with hook.c -o "
      "pre.so \"$@\"; }\n"
      "run() { LD_PRELOAD=$PWD/pre.so \"$@\" 2> log; }\n" +
      script);
}

TEST_CASE(
    "an interposer on malloc works before any constructor, and leaves errno and dlerror alone") {
  const Scratch scratch;
  scratch.Write("early.c",
                "#include <stdlib.h>\nvoid *early; __attribute__((constructor)) void start(void) { "
                "early = calloc(1, 8); }");
  scratch.Write("main.c", R"(
    #include <dlfcn.h>
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    extern void *early;
    static void first(void) { free(malloc(1)); }
    __attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = first;
    int main(void) {
      dlopen("absent", RTLD_NOW);
      errno = 77;
      const double half = atof("0.5");
      const int kept = errno;
      fprintf(stderr, "is %lx\n", (unsigned long)atof);
      printf("%g %d %d %d\n", half, kept, dlerror() != NULL, early != NULL);
    })");
  CHECK(Preload(scratch, R"sh(
    cc -shared -fPIC early.c -o libearly.so; cc -fno-builtin main.c ./libearly.so
    interpose --header stdlib.h; run ./a.out
    head -n 1 log | cut -d' ' -f1; grep -q ^calloc log; grep -q "^atof $(sed -n 's/^is //p' log)" log
    if readelf -d pre.so | grep NEEDED | grep -v -e libc.so -e ld-linux; then exit 1; fi)sh") ==
        "0.5 77 1 1\nmalloc\n");
}

TEST_CASE("an object does the same with each linker, keeps every argument, and follows an ifunc") {
  const Scratch scratch;
  scratch.Write("main.c", R"(
    #include <stdio.h>
    #include <string.h>
    int main(int count, char **words) { printf("%zu %g %d %d %d %d %d %Lg\n", strlen(words[count - 1]), 0.25, 1, 2, 3, 4, 5, 6.5L); })");
  CHECK(Preload(scratch, R"sh(
    cc -fno-builtin main.c
    trampc emit userspace --header stdio.h --cflags '-include string.h' --function printf --function strlen \
      --hooks fentry=seen --interpose --format object -o made.o
    for linker in bfd gold lld; do
      command -v ld.$linker > /dev/null || { echo "there is no $linker, so it was skipped" >&2; continue; }
      cc -shared -fPIC -fuse-ld=$linker -I"$ROOT/runtime/include" made.o hook.c -Wl,--gc-sections,-z,text,--fatal-warnings -o pre.so
      run ./a.out four; cut -d' ' -f1 log
    done | sort -u)sh") == "4 0.25 1 2 3 4 5 6.5\nprintf\nstrlen\n");
}

TEST_CASE("a plug-in's library is found, and found again where it comes back") {
  const Scratch scratch;
  scratch.Write("plugin.c", "int which(void); int ask(void) { return which(); }");
  scratch.Write("main.c", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char **paths) {
      for (int i = 1; i < count; ++i) {
        void *plugin = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
        printf("%d ", ((int (*)(void))dlsym(plugin, "ask"))());
        dlclose(plugin);
      }
    })");
  CHECK(Preload(scratch, R"sh(
    echo 'int which(void) { return 1; }' > 1.c; echo 'int which(void) { return 2; } char room[1 << 22];' > 2.c
    for n in 1 2; do
      cc -shared -fPIC $n.c -Wl,--hash-style=$([ $n = 1 ] && echo gnu || echo sysv) -o lib$n.so
      cc -shared -fPIC plugin.c ./lib$n.so -o plugin$n.so
    done
    cc main.c -ldl; interpose --signature 'int which(void)'; run ./a.out ./plugin1.so ./plugin2.so; grep -c which log
    cc -shared -fPIC plugin.c -o alone.so; run ./a.out ./alone.so || echo $?; tail -n 1 log)sh") ==
        "1 2 4\n127\ntrampc: no library after the interposer defines which\n");
}

TEST_CASE("the first call in a child needs no lock that another thread may have held") {
  const Scratch scratch;
  scratch.Write("main.c", R"(
    #define _GNU_SOURCE
    #include <link.h>
    #include <pthread.h>
    #include <semaphore.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static sem_t is_held;
    static int hold(struct dl_phdr_info *file, size_t size, void *data) { sem_post(&is_held); return pause(); }
    static void *iterate(void *unused) { dl_iterate_phdr(hold, 0); return 0; }
    int main(void) {
      pthread_t thread;
      int status;
      sem_init(&is_held, 0, 0); pthread_create(&thread, 0, iterate, 0); sem_wait(&is_held);
      if (fork() == 0) { alarm(20); _exit(getppid() <= 0); }
      wait(&status);
      _exit(status != 0);
    })");
  Preload(scratch,
          "cc -pthread main.c; interpose --header unistd.h --function getppid; run ./a.out; grep "
          "-q getppid log");
}

TEST_CASE("with --library, each caller gets the version that it was linked with") {
  const Scratch scratch;
  scratch.Write("lib.c", R"(
    int first(void) { return 1; } int second(void) { return 2; } int plain(void) { return 3; }
    __asm__(".symver first, get@V1; .symver second, get@@V2");)");
  scratch.Write("versions", "V1 { get; }; V2 { get; } V1;");
  scratch.Write("lib.h", "int get(void), plain(void), lacking(void);");
  scratch.Write("main.c", R"(
    #include <stdio.h>
    #include "lib.h"
    int old(void), lacking(void) __attribute__((weak));
    __asm__(".symver old, get@V1");
    int main(void) { printf("%d %d %d %d\n", old(), get(), plain(), lacking != 0); })");
  CHECK(Preload(scratch, R"sh(
    cc -shared -fPIC lib.c -Wl,--version-script=versions -o libv.so; cc main.c ./libv.so
    interpose --header lib.h --library libv.so 2> notes; run ./a.out; cut -d' ' -f1 log | sort | xargs
    grep -o -e 'defines it: .*' -e 'no hooks: .*' notes; nm -D pre.so | grep -o ' get.*' | LC_ALL=C sort)sh") ==
        "1 2 3 0\nget get plain plain\ndefines it: lacking\nno hooks: get@V1\n get@@V2\n"
        " get@TRAMPC_UNVERSIONED\n");

  // One caller was linked before the library had versions, and one asks by name.
  scratch.Write("early.c", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    int get(void);
    int main(void) { printf("%d %d\n", get(), ((int (*)(void))dlsym(RTLD_DEFAULT, "get"))()); })");
  CHECK(Preload(scratch, R"sh(
    echo 'int get(void) { return 0; }' | cc -shared -fPIC -xc - -o libv.so; cc early.c ./libv.so
    cc -shared -fPIC lib.c -Wl,--version-script=versions -o libv.so
    for linker in bfd gold lld; do
      command -v ld.$linker > /dev/null || { echo "there is no $linker, so it was skipped" >&2; continue; }
      interpose --signature 'int get(void)' --library libv.so --cflags=-fuse-ld=$linker
      ./a.out; run ./a.out; grep -c get log
    done | sort -u)sh") == "1 2\n2\n");
}

TEST_CASE("--library follows a linker script, and the depfile names its files") {
  const Scratch scratch;
  scratch.Write("lib/libboth.so",
                "/* GROUP ( absent ) */ OUTPUT_FORMAT(elf64-x86-64)\r\n"
                "GROUP ( libone.so.1, AS_NEEDED ( -ltwo ) libboth.so )");
  scratch.Write("lib.h", "int one(void), two(void), three(void);");
  CHECK(Preload(scratch, R"sh(
    echo 'int one(void) { return 1; }' | cc -shared -fPIC -xc - -o lib/libone.so.1
    echo 'int two(void) { return 2; }' | cc -shared -fPIC -xc - -o lib/libtwo.so
    interpose --header lib.h --library lib/libboth.so --depfile rule
    nm -D pre.so | grep -o ' T .*' | xargs; grep '^lib/' rule | xargs
    interpose --signature 'int getppid(void)' --library "$(cc -print-file-name=libc.so)"
    nm -D pre.so | grep -o 'getppid.*')sh") ==
        "T one T two\nlib/libboth.so: lib/libone.so.1: lib/libtwo.so:\ngetppid@@GLIBC_2.2.5\n");
}

TEST_CASE("hooks go on after a jump out of one") {
  const Scratch scratch;
  scratch.Write("main.c", R"(
    #include <setjmp.h>
    #include <unistd.h>
    jmp_buf back;
    int main(void) { for (volatile int i = 0; i < 3; ++i) if (!setjmp(back)) getppid(); })");
  scratch.Write("jump.c", R"(
    #include <setjmp.h>
    #include <unistd.h>
    extern jmp_buf back __attribute__((weak));
    int jump(void) { write(1, "hook ", 5); getppid(); longjmp(back, 1); })");
  CHECK(Preload(scratch, R"sh(
    cc -rdynamic main.c
    trampc emit userspace --signature 'int getppid(void)' --hooks fentry=jump --format shared --with jump.c -o pre.so
    run ./a.out)sh") == "hook hook hook ");
}

TEST_CASE("a backtrace from a hook, and an exception, pass through an interposer") {
  const Scratch scratch;
  scratch.Write("lib.cc", R"(extern "C" void fail(void) { throw 7; })");
  scratch.Write(
      "main.cc",
      R"(extern "C" void fail(void); int main() { try { fail(); } catch (int n) { return n != 7; } return 1; })");
  scratch.Write("trace.c",
                "#include <execinfo.h>\nint trace(void) { void *at[9]; backtrace_symbols_fd(at, "
                "backtrace(at, 9), 2); return 0; }");
  Preload(scratch, R"sh(
    c++ -shared -fPIC lib.cc -o libf.so; c++ -rdynamic main.cc ./libf.so
    trampc emit userspace --signature 'void fail(void)' --hooks fsession=trace --format shared --with trace.c -o pre.so
    run ./a.out; grep -q '(main+' log)sh");
}

}  // namespace
}  // namespace trampc::testing
