// A name gets the calls that its author means, or the user is told which it does not.
#include <algorithm>
#include <regex>

#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

TEST_CASE_FIXTURE(Hooked, "a C++ name gets every overload, or the one with those parameters") {
  Build("a.cc", R"(
    #include <new>
    #define KEEP __attribute__((noipa))
    namespace geo { KEEP int area(int a) { return a; } KEEP int area(int a, const char*) { return a; }
                    template <class T> KEEP T twice(T a) { return 2 * a; } }
    KEEP int area(long a) { return a; }
    int main() { operator delete(operator new(77)); return geo::area(1) + geo::area(2, "") + area(3) + geo::twice(4) + geo::twice(5L); })",
        std::string("g++ -fno-builtin -fno-allocation-dce a.cc") + kPatchable);
  CHECK(Said(Showing("fentry/geo::area")) == "1 2 ");
  CHECK(Said(Showing("fentry/geo::area(int, char const*)")) == "2 ");
  CHECK(Said(Showing("fentry/area")) == "3 ");
  CHECK(Said(Showing("fentry/a.out:geo::twice")) == "4 5 ");
  CHECK(Said(Showing("fentry/geo::twice<long>")) == "5 ");
  CHECK(Said(Showing("fentry/operator new(unsigned long)")) == "77 ");
  CHECK(Contains(Said(Showing("fentry/geo::area(float)")),
                 "there is `geo::area(int)`, `geo::area(int, char const*)`"));
  CHECK(Contains(Said(Showing("fentry/geo::arae")), "did you mean `geo::area`"));
}

TEST_CASE_FIXTURE(
    Hooked, "the one copy that is left of a function takes an entry hook that reads nothing") {
  Build("a.c", R"(
    struct pair { long a; double b; };
    __attribute__((noinline)) static long sum(const struct pair *p) { return p->a + p->b; }
    int main(int argc, char **argv) { return sum(&(struct pair){argc, argc + 40.0}); })",
        std::string("gcc a.c") + kPatchable);
  REQUIRE(Contains(Output("nm a.out"), "sum.isra.0"));
  const Outcome blind =
      Under(R"(SEC("fentry/sum") int h(uint64_t *ctx) { return printf("%g %d", 1.5, 2); })");
  CHECK(blind.out == "1.5 2");
  CHECK(blind.status == 42);
  CHECK(Contains(Said(Showing("fentry/sum")), "all that is left of it is `sum.isra.0`"));
  CHECK(Contains(Said(Showing("fexit/sum", "1")), "all that is left of it is `sum.isra.0`"));
}

TEST_CASE_FIXTURE(
    Hooked, "every version of a function is hooked with its own signature, unless one is named") {
  Write("v.map", "V1 { global: get; local: *; }; V2 { global: get; } V1;");
  Write("get.c", R"(
    int old_get(int a) { return a; }
    int new_get(int a, int b) { return a + b; }
    __asm__(".symver old_get,get@V1\n.symver new_get,get@@V2");)");
  Write("a.c", R"(
    int get(int, int), first_get(int);
    __asm__(".symver first_get,get@V1");
    int main(void) { return first_get(1) + get(2, 3); })");
  for (const char* flags : {kPatchable, " -g "}) {
    Output(std::string("cc -shared -fPIC get.c -Wl,--version-script=v.map -o get.so") + flags +
           "; cc a.c ./get.so");
    CHECK(Said(Showing("fexit/get", "tramp_ret(ctx)")) == "1 5 ");
    CHECK(Said(Showing("fentry/get@V1")) == "1 ");
    CHECK(Said(Showing("fentry/get@@V2")) == "2 ");
  }
}

TEST_CASE_FIXTURE(Hooked, "a static function that was renamed, and the choice of an IFUNC") {
  Write("b.c",
        "__attribute__((noinline)) static int step(int n) { return n * 3; } int other(int n) { "
        "return step(n); }");
  Write("a.c", R"(
    __attribute__((noinline)) static int step(int n) { return n * 2; }
    static int wide(long a, int b) { return a + b; }
    void *choose(void) { return wide; }
    int chosen(long, int) __attribute__((ifunc("choose"))), other(int);
    int main(int argc, char **argv) { return step(argc) * other(argc + 1) + chosen(argc, 6); })");
  for (const std::string compiler : {"gcc -flto", "clang -funique-internal-linkage-names"}) {
    Output(compiler + " -g -fpatchable-function-entry=8,6 a.c b.c");
    REQUIRE(Output("nm a.out | grep -cE 'step.*(lto_priv|__uniq)'") == "2\n");
    CHECK(Said(Showing("fexit/*chosen", "tramp_ret(ctx)") +
               Showing("fexit/step", "tramp_ret(ctx)")) == "2 6 7 ");
  }
}

TEST_CASE_FIXTURE(Hooked,
                  "glibc's other spellings look to a hook like the function that was written") {
  Write("a.c", R"(
    #include <fcntl.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/socket.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      char text[32];
      int pair[2];
      socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
      send(pair[0], "hello", 5, 0);
      struct sockaddr from;
      socklen_t size = sizeof from;
      long sum = recvfrom(pair[1], text, argc + 9, MSG_PEEK, &from, &size);
      sum += fread(text, argc + 1, 3, fopen(argv[0], "r"));
      sum += pread(open(argv[0], argc - 1), text, argc + 6, 0);
      sum += snprintf(text, argc + 19, "%d %d %d %d %d %g", 1, 2, 3, 4, 5, 6.5);
      if (argc > 1) memcpy(text, argv[0], argc * 99);
      return sum + text[0];
    })");
  const std::string hooks =
      Showing("fexit/recvfrom", "ctx[3] * 100 + *(int *)ctx[5] + tramp_ret(ctx)") +
      Showing("fexit/fread", "ctx[1] * 100 + ctx[2] * 10 + tramp_ret(ctx)") +
      Showing("fentry/open", "ctx[1]") +
      Showing("fexit/pread", "tramp_arg_count(ctx) * 10 + ctx[4]") +
      Showing("fentry/snprintf", "ctx[1] + (*(char *)ctx[2] == '%')") +
      R"(SEC("fentry/memcpy") int quiet(uint64_t *ctx) { return ctx[2] == 0; })";
  for (const std::string flags :
       {"-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"}) {
    CAPTURE(flags);
    Output("gcc -w -O2 a.c " + flags);  // The first 0 is that of fopen's own call of open.
    const Outcome outcome = Under(hooks);
    CHECK(outcome.out + outcome.err == "205 0 233 0 47 21 ");
    CHECK(outcome.status == Run("./a.out").status);
  }
  CHECK(Contains(Said(hooks, "./a.out overflow"), "buffer overflow detected"));
  CHECK(Said(Showing("fentry/fopen", "1") + Showing("fentry/fopen64", "2")) == "2 ");
}

TEST_CASE_FIXTURE(
    Hooked,
    "a call through a table of the program's is seen, and the program may change the table") {
  Build("a.c", R"(
    #include <stdlib.h>
    int (*volatile table[])(int) = {abs, abs};
    int own(int n) { return 100; }
    __attribute__((constructor)) void start(void) { table[1] = own; }
    int main(void) { return table[0](-3) + table[1](-4) + (table[0] == abs); })",
        "gcc -fPIE -pie a.c");
  const Outcome outcome = Under(Showing("fentry/abs"));
  CHECK(outcome.out == "-3 ");
  CHECK(outcome.status == 104);
}

TEST_CASE_FIXTURE(Hooked,
                  "a library is hooked before its constructors, by whichever route it is loaded") {
  Write("plug.c", R"(
    int getppid(void);
    __attribute__((noipa)) int plug(int n) { return n; }
    __attribute__((constructor)) static void start(void) { plug(1); }
    int use(void) { return plug(2) + getppid(); })");
  Write("a.c", R"(
    #define _GNU_SOURCE
    #include <dlfcn.h>
    int main(void) { ((int (*)(void))dlsym(LOAD, "use"))(); })");
  const std::string hooks = Showing("?fentry/plug") + Showing("?fentry/getppid", "3");
  const std::string library = std::string("gcc -shared -fPIC plug.c -o plug.so") + kPatchable;
  Output(library);
  for (const std::string route : {"'-DLOAD=dlopen(\"./plug.so\", RTLD_LAZY | RTLD_DEEPBIND)'",
                                  "'-DLOAD=dlmopen(LM_ID_NEWLM, \"./plug.so\", RTLD_LAZY)'",
                                  "-pg -rdynamic '-DLOAD=dlopen(\"./plug.so\", RTLD_NOW)'"}) {
    Output("gcc a.c " + route);
    CHECK_MESSAGE(Said(hooks) == "1 2 3 ", route);
  }
  // Newer loaders announce a library once it is relocated, which leaves nothing to warn of.
  Output(library + "-nostartfiles");
  const std::string said = Said(hooks);
  CHECK_MESSAGE(
      (said == "1 2 3 " ||
       said.starts_with("1 2 trampc: warning: calls of `getppid` from plug.so are not hooked")),
      said);
}

TEST_CASE_FIXTURE(Hooked, "warnings are demangled and grouped, and their advice works") {
  std::string many;
  for (int i = 0; i < 300; ++i) many += "int step" + std::to_string(i) + "(int n) { return n; }\n";
  Write("many.cc", "namespace job {" + many + "}");
  Write("a.cc", R"(
    namespace job { NOINLINE int small(int n) { return n + 1; } }
    int main(int argc, char**) { return job::small(argc); })");
  const std::string build = std::string("g++ many.o a.cc") + kPatchable;
  Output("g++ -c many.cc; " + build + "-DNOINLINE=");
  const std::string hook = Showing("fentry/a.out:job::*");
  const std::string said = Said(hook);
  CHECK_MESSAGE(std::ranges::count(said, '\n') == 2, said);
  CHECK(
      Contains(said, "cannot hook `job::step0(int)` in a.out: the file has its code but no DWARF"));
  CHECK(Contains(said, "`job::step3(int)` and 296 more\n"));
  CHECK(Contains(said, "some calls of `job::small(int)` in a.out may have been inlined"));
  Output(std::string("g++ -fno-ipa-icf -c many.cc") + kPatchable + "; " + build +
         "'-DNOINLINE=__attribute__((noinline))'");
  CHECK(Said(Showing("fentry/a.out:*")) == "1 1 ");
}

TEST_CASE_FIXTURE(Hooked,
                  "a plug-in's function is hooked, and calls that no hook can get are warned of") {
  Write("plug.c", "int plug(void) { return 1; }");
  Write("b.c", "static int step(int n) { return n + 1; } int other(int n) { return step(n); }");
  Build("a.c", R"(
    #include <dlfcn.h>
    __attribute__((noipa)) static int step(int n) { return n; }
    int main(void) { return step(((int (*)(void))dlsym(dlopen("./plug.so", RTLD_NOW), "plug"))()); })",
        std::string("gcc -g -shared -fPIC plug.c -o plug.so; gcc a.c b.c") + kPatchable);
  CHECK(Said(Showing("?fexit/plug", "tramp_ret(ctx)")) == "1 ");
  CHECK(Said(Showing("fentry/step"))
            .starts_with("1 trampc: warning: some calls of `step` in a.out may have been inlined"));
}

// The function that the only warning names, if that is of inlining; else all that was said.
std::string WarnedAsInlined(const std::string& said) {
  std::smatch match;
  const std::regex warning(
      "[0-9 ]*trampc: warning: some calls of `([^`]*)` in a.out may have been inlined[^`]*");
  return std::regex_match(said, match, warning) ? match.str(1) : said;
}

TEST_CASE_FIXTURE(Hooked, "the function that was inlined is named, though it may have no symbol") {
  Write("b.c", "int price(int n) { return 3 * n + 1; }");
  Write("a.c", R"(
    int price(int), (*volatile pointer)(int) = price;
    static int parse_name(int n) { return pointer(n) + 1; }
    __attribute__((noinline)) int parse_price(int n) { return pointer(n) + 2; }
    int main(int argc, char **argv) { return price(argc) + parse_name(argc) + parse_price(argc); })");
  Write("a.cc", R"(
    struct Cart {
      int total(int n) { return count * n; }
      __attribute__((noinline, noipa)) int total(const char* name) { return count * *name; }
      volatile int count;
    } cart;
    int main(int argc, char** argv) { return cart.total(argc) + cart.total(*argv); })");
  for (const std::string compiler : {"gcc", "gcc -flto", "clang"}) {
    CAPTURE(compiler);
    const std::string build = compiler + kPatchable;
    Output(build + "a.c b.c");
    CHECK(WarnedAsInlined(Said(Showing("fentry/a.out:parse_*"))) == "parse_name");
    if (compiler == "gcc -flto") CHECK(WarnedAsInlined(Said(Showing("fentry/price"))) == "price");
    Output(build + "a.c b.c -fno-inline");
    CHECK(Said(Showing("fentry/a.out:parse_*")) == "1 1 ");
    Output(build + "a.cc -w");
    CHECK(WarnedAsInlined(Said(Showing("fentry/Cart::total", "1"))) == "Cart::total(int)");
    CHECK(Said(Showing("fentry/Cart::total(char const*)", "1")) == "1 ");
  }
}

TEST_CASE_FIXTURE(Hooked, "a function that was folded with another is warned of, and no alias is") {
  Write("a.c", R"(
    __attribute__((noinline)) static int can_read(int n) { return 3 * n + 1; }
    __attribute__((noinline)) static int can_write(int n) { return 3 * n + 1; }
    int may_write(int) __attribute__((alias("can_write")));
    int main(int argc, char **argv) { return can_read(argc) + can_write(argc + 1); })");
  for (const std::string compiler : {"gcc", "g++ -Dalias(name)=cold"}) {
    const std::string build = "set -- '" + compiler + "'; $1 a.c" + kPatchable;
    Output(build);
    const std::string said = Said(Showing("fentry/can_write"));
    CHECK_MESSAGE(said.starts_with("1 2 trampc: warning: calls of `can_read"), said);
    CHECK(Contains(said, "in a.out run the hooks of another function"));
    CHECK_FALSE(Contains(said, "may_write"));
    Output(build + "-fno-ipa-icf");
    CHECK(Said(Showing("fentry/can_write")) == "2 ");
  }
}

TEST_CASE_FIXTURE(Hooked, "what glibc inlines or leaves to the kernel keeps its name") {
  Build("a.c", R"(
    #define _GNU_SOURCE
    #include <setjmp.h>
    #include <stdio.h>
    #include <time.h>
    int main(void) {
      static sigjmp_buf back;
      char *line = 0;
      size_t size = 0;
      if (sigsetjmp(back, 0) == 0) siglongjmp(back, 9);
      return getline(&line, &size, stdin) + !time(0);
    })",
        "gcc -O2 -D_FORTIFY_SOURCE=2 a.c");
  Write("input", "abc\nd");
  CHECK(Said(Showing("fentry/siglongjmp", "ctx[1]") + Showing("fexit/getline", "ctx[3]") +
                 Showing("fentry/libc.so*:time"),
             "./a.out <input") == "9 4 0 ");
}

}  // namespace
}  // namespace trampc::testing
