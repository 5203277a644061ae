// tramp_set_arg, tramp_set_ret and tramp_replace, on every class of value, at run time and at build
// time.
#include <fmt/format.h>

#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

// `make` gives a value for each number N, and `read` gives the number back from such a value X.
struct Type {
  const char* name;
  const char* make;
  const char* read;
};

constexpr Type kTypes[] = {
    {"signed char", "-N", "-X"},
    {"unsigned short", "N + 60000", "X - 60000"},
    {"long", "-N", "-X"},
    {"char *", "(char *)0 + N", "X - (char *)0"},
    {"float", "N", "X"},
    {"double", "N", "X"},
    {"long double", "N", "X"},
    {"__int128", "(__int128)N << 70", "X >> 70"},
    {"WIDEST _Complex", "N * 1.0iL", "__imag__ X"},
    {"float __attribute__((vector_size(16)))", "0, 0, 0, N", "X[3]"},
    {"struct { char a[3]; }", "{0, 0, N}", "X.a[2]"},
    {"struct { double a; long b; }", "N, N", "(X.a + X.b) / 2"},
    {"struct { float a, b, c; }", "0, 0, N", "X.c"},
    {"struct { long a[9]; }", "{N, 0, 0, 0, 0, 0, 0, 0, N}", "(X.a[0] + X.a[8]) / 2"},
    {"struct __attribute__((packed)) { char a; int b; }", "0, N", "X.b"},
};

// The functions of each type, with the hooks of each. `crowded` has its value on the stack.
constexpr struct {
  const char* name;
  const char* hooks;
} kFunctions[] = {{"argument", "fentry=set_first"},
                  {"crowded", "fentry=set_last"},
                  {"session", "fsession=set_both"},
                  {"result", "fexit=set_result"},
                  {"replaced", "fmod_ret=decline,fmod_ret=replace,fmod_ret=never,fexit=look"}};

constexpr const char* kHeader = R"(
  typedef {0} t{3};
  static inline t{3} make{3}(int N) {{ t{3} X = {{{1}}}; return X; }}
  static inline int read{3}(t{3} X) {{ return (int)({2}); }}
  t{3} argument{3}(t{3}), session{3}(t{3}), result{3}(t{3}), replaced{3}(t{3}),
       crowded{3}(long, long, long, long, long, long, double, double, double, double, double, double, double, double, t{3});
)";

constexpr const char* kBodies = R"(
  t{0} argument{0}(t{0} x) {{ return make{0}(read{0}(x)); }}
  t{0} session{0}(t{0} x) {{ return x; }}
  t{0} result{0}(t{0} x) {{ return x; }}
  t{0} replaced{0}(t{0} x) {{ __builtin_trap(); }}
  t{0} crowded{0}(long a, long b, long c, long d, long e, long f, double g, double h, double i, double j,
                  double k, double l, double m, double n, t{0} x) {{ return x; }}
)";

constexpr const char* kCalls = R"(
  errno = 0;
  printf("%d ", read{0}(argument{0}(make{0}(1))));
  printf("%d ", read{0}(crowded{0}(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, make{0}(1))));
  printf("%d ", read{0}(session{0}(make{0}(1))));
  printf("%d ", read{0}(result{0}(make{0}(1))));
  printf("%d ", read{0}(replaced{0}(make{0}(1))));
  printf("%d\n", errno);
)";

constexpr const char* kHooks = R"(
  SEC("fentry/argument{0}") int set_first{0}(uint64_t *ctx) {{ tramp_set_arg(ctx, 0, make{0}(2)); return 0; }}
  SEC("fentry/crowded{0}") int set_last{0}(uint64_t *ctx) {{ tramp_set_arg(ctx, 14, make{0}(3)); return 0; }}
  SEC("fsession/session{0}") int set_both{0}(uint64_t *ctx) {{
    if (tramp_session_is_return(ctx)) tramp_set_ret(ctx, make{0}(4)); else tramp_set_arg(ctx, 99, make{0}(9));
    return 0;
  }}
  SEC("fexit/result{0}") int set_result{0}(uint64_t *ctx) {{ tramp_set_ret(ctx, make{0}(5)); return 0; }}
  SEC("fmod_ret/replaced{0}") long decline{0}(uint64_t *ctx) {{ errno = EPERM; return 0; }}
  SEC("fmod_ret/replaced{0}") long replace{0}(uint64_t *ctx) {{
    const long verdict = tramp_replace(ctx, make{0}(6), ENOSPC);
    errno = EPERM;
    return verdict;
  }}
  SEC("fmod_ret/replaced{0}") long never{0}(uint64_t *ctx) {{ __builtin_trap(); }}
  SEC("fexit/replaced{0}") int look{0}(uint64_t *ctx) {{ errno = EPERM; return printf("."); }}
)";

struct EveryType : Hooked {
  EveryType() {
    std::string header = "#include <errno.h>\n#include <stdio.h>\n";
    std::string bodies;
    std::string calls;
    for (size_t i = 0; i < std::size(kTypes); ++i) {
      header += fmt::format(kHeader, kTypes[i].name, kTypes[i].make, kTypes[i].read, i);
      bodies += fmt::format(kBodies, i);
      calls += fmt::format(kCalls, i);
      hooks += fmt::format(kHooks, i);
      expected += "2 3 4 5 .6 28\n";
    }
    Write("types.h", header);
    Write("bodies.c", "#include \"types.h\"\n" + bodies);
    Write("main.c", "#include \"types.h\"\nint main(void) {" + calls + "}");
  }

  std::string hooks = "#include \"types.h\"\n";
  std::string expected;
};

TEST_CASE_FIXTURE(EveryType, "at run time") {
  // clang's DWARF does not say what a complex number of 32 bytes is made of.
  for (const std::string compiler :
       {"gcc -fno-ipa-icf -DWIDEST=_Float64x", "clang -DWIDEST=double"}) {
    Output(compiler + " -w main.c bodies.c" + kPatchable);
    CHECK(Said(hooks, "./a.out", "export CC='" + compiler + " -w';") == expected);
  }
}

TEST_CASE_FIXTURE(EveryType, "at build time, with the hooks as C++") {
  Write("hooks.cc", "#include <trampc/hooks.h>\nextern \"C\" {\n" + hooks + "}");
  std::string script = R"(flags='-w -O2 -g -c -DWIDEST=double'
    clang $flags bodies.c main.c; g++ $flags -I $ROOT/runtime/include hooks.cc
  )";
  std::string wraps;
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    for (const auto& [name, of_function] : kFunctions) {
      script += fmt::format(
          "trampc emit userspace --types bodies.o --function {0}{1} --wrap --format object -o "
          "{0}{1}.wrap.o "
          "--hooks $(echo {2} | sed -E 's/,|$/{1}&/g')\n",
          name, i, of_function);
      wraps += fmt::format(" -Wl,--wrap={}{}", name, i);
    }
  }
  CHECK(Output(script + "g++ *.o" + wraps + "; ./a.out") == expected);
}

TEST_CASE_FIXTURE(Hooked,
                  "a small hook's plain store takes effect, and a result of 0 leaves errno alone") {
  Build("a.c", R"(
    #include <errno.h>
    #include <stdio.h>
    #include <stdlib.h>
    __attribute__((noipa)) float half(int unused, float x) { return x / 2; }
    __attribute__((noipa)) int three(void) { return 3; }
    int main(void) {
      errno = EINTR;
      const int replaced = three(), error = errno;
      void *volatile block = malloc(12345);
      printf("%g %d %d %p %d", half(0, 1), replaced, error, block, errno);
    })",
        std::string("gcc a.c") + kPatchable);
  CHECK(Said(R"(
    SEC("fentry/half") int five(uint64_t *ctx) { ctx[1] = 0x40a00000; return 0; }
    SEC("fmod_ret/three") long zero(uint64_t *ctx) { return tramp_replace(ctx, 0, 0); }
    SEC("fmod_ret/malloc") long fail(uint64_t *ctx) { return ctx[0] == 12345 ? tramp_replace(ctx, NULL, ENOMEM) : 0; })") ==
        "2.5 0 4 (nil) 12");
  CHECK(Contains(
      Said(
          R"(SEC("fmod_ret/half") long plain(uint64_t *ctx) { return puts(tramp_func_name(ctx)); })"),
      "needs tramp_replace"));
}

TEST_CASE_FIXTURE(Hooked, "the example fills python's disk") {
  const Outcome outcome = Run(
      R"sh(trampc run $ROOT/examples/hooks/full-disk.c -- /usr/bin/python3 -c "with open('f', 'w') as f: f.write('x')")sh");
  CHECK(outcome.status == 1);
  CHECK_MESSAGE(Contains(outcome.err, "OSError: [Errno 28] No space left on device"), outcome.err);
  CHECK(Read("f") == "");
}

TEST_CASE_FIXTURE(Hooked, "the macros take literals with commas, and enums, in strict C and C++") {
  Build("a.c", R"(
    #include <stdio.h>
    struct big { long a[4]; };
    __attribute__((noipa)) struct big get(long n) { return (struct big){{n}}; }
    int main(void) { printf("%ld", get(1).a[3]); })",
        std::string("gcc a.c") + kPatchable);
  Write("hooks.c", R"(
    #include <trampc/hooks.h>
    struct big { long a[4]; };
    enum status { kBad = -5 };
    SEC("fentry/get") int first(uint64_t *ctx) { const enum status bad = kBad; tramp_set_arg(ctx, 0, bad); return 0; }
    SEC("fmod_ret/get") long second(uint64_t *ctx) { return tramp_replace(ctx, __extension__ (struct big){{1, 2, 3, (long)ctx[0]}}, 0); })");
  for (const std::string compiler :
       {"gcc -std=c99", "clang -std=c99", "g++ -std=c++11 -x c++", "clang++ -std=c++11 -x c++"}) {
    CHECK(Output(
              compiler +
              " -O2 -Wall -Wextra -Wconversion -pedantic -Wno-newline-eof -Werror -shared -fPIC -I "
              "$ROOT/runtime/include hooks.c -o hooks.so; "
              "trampc run hooks.so -- ./a.out") == "-5");
  }
}

}  // namespace
}  // namespace trampc::testing
