// `--header`, with both compilers.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

constexpr const char* kChosen =
    "chosen() { trampc emit userspace --hooks fexit=on --format wrap-flags --header \"$@\" | cut "
    "-d= -f2 | xargs; }\n";

void ForEachCompiler(const auto& test) {
  for (const std::string compiler : {"gcc", "clang"}) {
    CAPTURE(compiler);
    test("export CC=" + compiler + "\n" + kChosen);
  }
}

TEST_CASE("every way to declare a function is found, and nothing else is") {
  const Scratch scratch;
  scratch.Write("other.h", "int included(void);\ntypedef int handler(int signal);\n");
  scratch.Write("a.h", R"c(
    #include "other.h"
    #define API(name, ...) extern int (name)(__VA_ARGS__) __attribute__((warn_unused_result))
    typedef unsigned long size;
    typedef struct { int (*member)(void); } table;
    struct __attribute__((packed)) tagged { int x; } *tagged(void), *variable;
    enum { kThousand = 1'000, kQuote = '"' };
    API(by_macro, int a);
    int first(void), (*pointer)(void), second(size), *array[3];
    void (*returns_function(int, void (*)(int)))(int);
    handler by_typedef, *handler_pointer;
    __typeof__(first) by_typeof;
    __typeof__(variable) other_variable;
    extern __thread int per_thread;
    _Static_assert(sizeof(size) == 8, "a brace { or a quote \" ends nothing");
    extern inline __attribute__((gnu_inline)) int defined_here(int x) { struct { int y; } z = {x}; return z.y; }
    size (bracketed)(table);
    _Complex double __long(unsigned __int128 __int);
    int labelled(void) __asm__("" "real_name");
    int shadowed(void);
    #define shadowed first
    #define index 0
    #pragma pack(4)
    int last(void);
  )c");
  ForEachCompiler([&](const std::string& start) {
    CHECK(scratch.Output(start + "chosen a.h --cflags -std=gnu2x") ==
          "tagged by_macro first second returns_function by_typedef by_typeof defined_here "
          "bracketed __long "
          "real_name shadowed last\n");
    CHECK(scratch.Output(start + "chosen a.h --cflags -std=gnu2x --function 'by_*' --function "
                                 "included --exclude '*of'") == "included by_macro by_typedef\n");
  });
}

TEST_CASE("a header with CRLF, a byte order mark and accents reads as a clean one") {
  const Scratch scratch;
  scratch.Write(
      "a.h",
      "\xef\xbb\xbf/* caf\xc3\xa9 */\r\nint\tf(int \\\r\n a);\r\n\r\nint caf\xc3\xa9(void);\r\n");
  ForEachCompiler([&](const std::string& start) {
    CHECK(scratch.Output(start + "chosen a.h") == "f caf\xc3\xa9\n");
  });
}

TEST_CASE("parameters keep their names, and types are as the flags make them") {
  const Scratch scratch;
  scratch.Write("include dir/real.h", "typedef REAL real; struct pair { real x, y; };\n");
  scratch.Write("a.h", R"c(
    #include <real.h>
    typedef long count;
    real mix(struct pair, int);
    real mix(struct pair p, int (by));
    void each(void (*visit)(int inner), count (count), const char *const names[]);
  )c");
  scratch.Write("mix.c",
                "#include \"a.h\"\nreal mix(struct pair p, int by) { return (p.x + p.y) * by; }");
  scratch.Write("main.c", R"c(
    #include <stdio.h>
    #include "a.h"
    #include "made.h"
    int on(uint64_t *ctx) { return !printf("%g %d %g\n", tramp_mix_arg_p(ctx).y, tramp_mix_arg_by(ctx), tramp_mix_result(ctx)); }
    int main(void) { return mix((struct pair){1, 2}, 3) != 9; })c");
  ForEachCompiler([&](const std::string& start) {
    CHECK(scratch.Output(start + R"sh(
      for real in float double; do
        emit() { trampc emit userspace --header a.h --hooks fexit=on --cflags "-I'include dir'" --cflags -DREAL=$real "$@"; }
        emit --format header -o made.h; emit --wrap --format object -o made.o; emit --format wrap-flags -o flags
        $CC -I'include dir' -DREAL=$real main.c mix.c made.o -Wl,@flags; ./a.out
      done
      grep -o 'each_word_arg_[a-z0-9]*' made.h | xargs)sh") ==
          "2 3 9\n2 3 9\neach_word_arg_visit each_word_arg_1 each_word_arg_names\n");
  });
}

TEST_CASE("what cannot be wrapped is skipped, and summed up by reason") {
  const Scratch scratch;
  scratch.Write("a.h", R"c(
    struct opaque;
    typedef float wide __attribute__((vector_size(32)));
    int fine(void), on(void);
    int one(int, ...), two(int, ...);
    static inline int local(void) { return 0; }
    int old();
    int by_value(struct opaque);
    int __attribute__((ms_abi)) windows(int);
    int vector(wide);
    int again(void) __attribute__((returns_twice)), vfork(void);
    int alias(void) __asm__("fine");
    int gone(void) __attribute__((unavailable));
    int versioned(void) __asm__("\"v@1\"");
  )c");
  ForEachCompiler([&](const std::string& start) {
    const Outcome outcome = scratch.Run(start + "chosen a.h");
    CHECK(outcome.out == "fine\n");
    for (const char* line :
         {"took 1 of the 14 functions of a.h", "skipped 2, because a variadic function takes only",
          "stack arguments: one, two\n", "would call itself: on\n", "has its own: local\n",
          "without its parameters: old\n", "`struct opaque`: by_value\n",
          "calling convention: windows\n", "register to be: vector\n",
          "it returns twice: again, vfork\n", "has its symbol: alias\n", "take its address: gone\n",
          "not a plain name: versioned\n"})
      CHECK_MESSAGE(Contains(outcome.err, line), line, "\n", outcome.err);
    CHECK(scratch.Output(start + "chosen a.h --function vector --cflags -mavx") == "vector\n");
    const Outcome named = scratch.Run(start +
                                      "trampc emit userspace --hooks fexit=on --format object "
                                      "--header a.h --function fine --function old");
    CHECK(named.status == 1);
    CHECK(Contains(named.err, "`old` cannot have a trampoline"));
  });
}

TEST_CASE("flags are split as a shell would, but nothing in them is run") {
  const Scratch scratch;
  scratch.Write("a.h", "int NAME(void);\n");
  CHECK(scratch.Output(std::string(kChosen) + R"sh(
    chosen a.h --cflags '-D"NAME"=a\_b -DX=$(touch\ ran);`touch\ ran` -DY=*'; test ! -e ran)sh") ==
        "a_b\n");
}

TEST_CASE("the depfile names every file that was read, and both Make and Ninja can read it") {
  const Scratch scratch;
  scratch.Write("R&D/a b/deep.h", "#include <stddef.h>\n");
  scratch.Write("R&D/a.h", "#include \"a b/deep.h\"\nint f(size_t n);\n");
  scratch.Write("R&D/hook.h", "");
  scratch.Write(
      "R&D/hook.c",
      "#include <trampc/hooks.h>\n#include \"hook.h\"\nint on(uint64_t *ctx) { return !ctx; }\n");
  scratch.Write("R&D/build.ninja",
                "rule r\n command = trampc emit userspace --header a.h --hooks fexit=on --format "
                "shared --with hook.c "
                "--cflags \"'@flags'\" -o $out --depfile d\n depfile = d\nbuild out: r\n");
  ForEachCompiler([&](const std::string& start) {
    scratch.Output(start + R"sh(
      cd 'R&D'; echo -DX > flags; rm -f out; printf 'out:\n\tfalse\n-include d\n' > Makefile
      for file in a.h 'a b/deep.h' hook.c hook.h flags; do
        ninja -d keepdepfile >&2; ninja -d keepdepfile | grep -q 'no work'; make -q
        grep -q stddef.h d; sleep 0.02; touch "$file"
        if make -q || ninja -n -d keepdepfile | grep -q 'no work'; then exit 1; fi
      done)sh");
  });
  const Outcome outside = scratch.Run(
      "trampc emit userspace --header 'R&D/a.h' --hooks fexit --format object -o o --depfile d || "
      "ls");
  CHECK(Contains(outside.err, "a depfile cannot name"));
  CHECK(outside.out == "R&D\n");
}

}  // namespace
}  // namespace trampc::testing
