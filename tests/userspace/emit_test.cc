// The files that `emit` makes for a build, put through the real tools.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

std::string Succeed(const Scratch& scratch, const std::string& script) {
  return scratch.Output(
      "export CPATH=$ROOT/runtime/include; wrap() { trampc emit userspace --wrap \"$@\"; }\n" +
      script);
}

void ExpectFailure(const std::string& arguments, int status, const std::string& message) {
  const Scratch scratch;
  scratch.Write("out", "old");
  const Outcome outcome = scratch.Run("trampc emit -o out --format object " + arguments);
  CHECK_MESSAGE(outcome.status == status, arguments);
  CHECK_MESSAGE(Contains(outcome.err, message), outcome.err);
  CHECK(scratch.Read("out") == "old");
}

constexpr const char* kVaried =
    "long add(long a, long b)\n"
    "struct w { _Alignas(64) long x[9]; }; long double wide(struct w w, long double x)\n"
    "_Complex long double vectors(__m128 a, __m256 b, __m512 c, float d)\n"
    "struct m { long x[3]; }; struct m rax(double first, ...)\n"
    "void offset(void)\n";

TEST_CASE("a backtrace at every instruction reaches main, and an exception passes") {
  const Scratch scratch;
  scratch.Write("lib.cc", R"(
    #include <cstdarg>
    #include <stdexcept>
    struct alignas(64) Wide { long words[9]; };
    extern "C" {
    long add(long a, long b) { if (a < 0) throw std::range_error("a"); return a + b; }
    long double widest(Wide wide, long double x) { return wide.words[0] + x; }
    double total(int count, ...) {
      va_list rest; va_start(rest, count);
      double sum = 0;
      while (count-- > 0) sum += va_arg(rest, double);
      return sum;
    }
    int guarded(int x) { return x; }
    })");
  Succeed(scratch, R"(
    g++ -g -c lib.cc
    g++ -c $ROOT/tests/userspace/programs/unwind.cc
    for format in object asm; do
      emit() { out=$1; shift; wrap --types lib.o --format $format -o $out.$format "$@"; }
      emit a --function add --function widest --hooks fentry=on_enter,fexit=on_exit_hook
      emit b --function total --hooks fentry=on_enter
      emit c --function guarded --hooks fmod_ret=on_modify,fsession=on_enter
      [ $format = object ] || set -- -x assembler
      g++ -no-pie -rdynamic unwind.o lib.o "$@" ?.$format -o run \
        -Wl,--wrap=add,--wrap=widest,--wrap=total,--wrap=guarded
      ./run > steps
      for f in add widest total guarded; do objdump --disassemble=__wrap_$f --no-show-raw-insn run; done |
        sed -n 's/^ *\([0-9a-f]*\):\t.*/\1/p' | sort > all
      test $(wc -l < all) -gt 150
      sort -u steps | diff - all
    done)");
}

TEST_CASE("assembly gives the object's bytes, relocations, symbols and unwind rules") {
  const Scratch scratch;
  scratch.Write("varied", kVaried);
  Succeed(scratch, R"sh(
    facts() {
      objdump -s -j '.text' -j .rodata $(printf -- '-j .text.__wrap_%s ' add wide vectors rax offset) $1 2>/dev/null |
        grep '^ ' | sort | grep .
      objdump -dr $1 | grep R_X86 | sort; nm -S $1 | grep -v GLOBAL_OFFSET
      readelf -n $1 | grep feature; readelf -wF $1 | grep -v -e CIE -e FDE
    }
    compare() {
      trampc emit "$@" --format object -o made.o; trampc emit "$@" --format asm -o made.S
      facts made.o > expected
      for cc in gcc clang; do $cc -c made.S -o $cc.o; facts $cc.o | diff expected -; done
    }
    for hooks in fentry=on 'fsession=rip*12,fexit'; do
      compare userspace --wrap --signatures varied --hooks "$hooks" --set variadic_words=3 \
        --set 'hooks[0].attach_cookie=0x123456789'
    done
    f='int f(char a, long b, long c, long d, long e, long f, int g)'
    compare userspace --signature "$f" --hooks 'fmod_ret=m*9' --set original=0x1000
    for spec in linux-6.12 linux-7.3; do
      compare $spec --signature "$f" --hooks fentry+ip,fmod_ret,fexit --set tail_call_ctx=1
      compare $spec --signature "$f" --hooks fentry --set call_depth_tracking=1
      compare $spec --signature "$f" --hooks struct_ops --set cfi=kcfi
    done)sh");
}

TEST_CASE("an object is fit for a shared library, and says only what is true of CET") {
  const Scratch scratch;
  scratch.Write("lib.c", "long add(long a, long b) { return a + b; }\n");
  scratch.Write("use.c", R"(
    #include <trampc/hooks.h>
    long add(long, long), __real_add(long, long), seen;
    int on(uint64_t *ctx) {
      if (tramp_func_ip(ctx) == (uintptr_t)__real_add) seen += tramp_attach_cookie(ctx);
      return 0;
    }
    long twice(long x) { long sum = add(x, x); return sum + seen; })");
  scratch.Write("main.c", "long twice(long); int main(void) { return twice(1) != 2 + 30 + 30; }");
  const bool has_gold = scratch.Run("command -v ld.gold").status == 0;
  if (!has_gold) MESSAGE("there is no gold, so that linker was skipped");
  scratch.Write("linkers", has_gold ? "bfd gold" : "bfd");
  const std::string facts = Succeed(scratch, R"(
    wrap --signature 'long add(long, long)' --hooks fsession=on,fexit=on --format object -o add.o \
      --set 'hooks[0].attach_cookie=30'
    for linker in $(cat linkers); do
      gcc -fuse-ld=$linker -shared -fPIC lib.c use.c add.o -o libadd.so \
        -Wl,--wrap=add,-z,text,-z,defs,--fatal-warnings
      gcc main.c ./libadd.so -o run; ./run
    done
    gcc -static main.c lib.c use.c add.o -Wl,--wrap=add -o run; ./run
    readelf -n add.o; readelf -lW libadd.so; nm -u add.o)");
  CHECK(Contains(facts, "x86 feature: IBT, SHSTK"));
  CHECK_FALSE(Contains(facts, "RWE"));
  CHECK(facts.ends_with(
      "U __errno_location\n                 U __real_add\n                 U on\n"));
  CHECK_FALSE(Contains(Succeed(scratch, R"(
    trampc emit linux-6.1 --signature 'int f(int)' --hooks fexit --format object -o k.o; readelf -n k.o)"),
                       "SHSTK"));
}

TEST_CASE("a header's accessors are typed, in C and C++") {
  const Scratch scratch;
  scratch.Write("use.c", R"(
    #include "f.h"
    #include "f.h"
    struct big { long x[3]; };
    typedef struct stream STREAM;
    #ifdef __cplusplus
    extern "C" {
    #endif
    struct big f(bool on, const float by, struct big big, int, void (*done)(int, long), STREAM *s);
    static int seen;
    int hook(uint64_t *ctx) {
      seen = tramp_f_arg_on(ctx) && tramp_f_arg_by(ctx) == 1.5 && tramp_f_arg_big(ctx).x[2] == 3 &&
             tramp_f_arg_3(ctx) == -4 && !tramp_f_arg_done(ctx) && !tramp_f_arg_s(ctx) &&
             tramp_f_result(ctx)->x[1] == 2 && tramp_f_word_arg_3 == 5 && tramp_f_ctx_ip == -16 &&
             (ctx[tramp_f_ctx_func_meta / 8] & tramp_f_mask_func_meta_count) == 8;
      return 0;
    }
    #ifdef __cplusplus
    }
    #endif
    int main(void) { struct big big = {{1, 2, 3}}; f(true, 1.5, big, -4, NULL, NULL); return !seen; }
)");
  scratch.Write(
      "f.c",
      "struct big { long x[3]; }; struct big f(_Bool a, float b, struct big c) { return c; }");
  Succeed(scratch, R"(
    set -- --hooks fexit=hook --signature 'struct big { long x[3]; };
      struct big f(_Bool on, const float by, struct big big, int, void (*done)(int, long), STREAM *restrict s)'
    wrap "$@" --format header -o f.h; wrap "$@" --format object -o wrap.o; gcc -c f.c
    for cc in 'gcc -std=c99' 'clang -std=c11' 'g++ -std=c++11' 'clang -xc++ -std=c++20'; do
      $cc -Wall -Wextra -Wpedantic -Werror -c use.c; gcc use.o f.o wrap.o -Wl,--wrap=f -o run; ./run
    done
    gcc -c -x assembler-with-cpp f.h -o empty.o
    sed -i 's/x\[3\]/x[4]/' use.c)");
  CHECK(Contains(scratch.Run("gcc -c use.c").err, "size is not the one"));
}

TEST_CASE("a macro that would have two meanings has none, and the rest of the header serves") {
  CHECK(Succeed(Scratch(), R"(
    wrap --hooks fentry=hook --signature 'int get(int fd)' --signature 'int get_word(int fd)' --format header -o f.h
    echo 'tramp_get_word_arg_fd(ctx) tramp_get_word_word_arg_fd' | gcc -E -P -Werror -include f.h - | tail -n 1)") ==
        "tramp_get_word_arg_fd(ctx) (0)\n");
}

TEST_CASE("a header's masks are 64 bits wide, in C and in assembly") {
  const Scratch scratch;
  scratch.Write("a.tramp", R"(
    bits Meta { middle: 16..31 }
    struct context { count: u64 }
    view seen at context { class: u64 reads 8 from count }
    frame { meta: Meta }
    block main { ret })");
  scratch.Write("main.c", R"(#include "a.h"
    int main(void) { return (-1UL & ~tramp_f_mask_meta_middle) != 0xffffffff0000ffff; })");
  scratch.Write("use.S", "#include \"a.h\"\nmovabs $tramp_f_mask_meta_middle, %rax\n");
  CHECK(Contains(Succeed(scratch, R"(
    trampc emit a.tramp --symbol f --format header -o a.h
    cc main.c; ./a.out; clang -c use.S; gcc -c use.S; objdump -d use.o)"),
                 "$0xffff0000,%rax"));
}

TEST_CASE("a symbol that the preprocessor knows stays a symbol") {
  CHECK(Contains(Succeed(Scratch(), R"(
    wrap --signature 'void f(void)' --hooks fentry=linux --format asm -o a.S; cc -c a.S; nm a.o)"),
                 "U linux\n"));
}

TEST_CASE("text from a case file stays out of the code") {
  const Scratch scratch;
  scratch.Write("case",
                R"({"function": {"name": "f", "ret": {"size": 0}, "args": [)"
                R"({"size": 4, "signed": true, "name": "a*/\n", "type": "int); evil(/*"}]}})");
  const std::string header =
      Succeed(scratch, "wrap --cases case --hooks fentry --format header | tee f.h; gcc -c f.h");
  CHECK_FALSE(Contains(header, "evil"));
  CHECK(Contains(header, "int32_t"));
}

TEST_CASE("output does not depend on the directory, and the depfile names what was read") {
  const Scratch scratch;
  for (const std::string directory : {"one", "the other"}) {
    scratch.Write(directory + "/my spec.tramp", "extends \"userspace\"\nimport \"part\"\n");
    scratch.Write(directory + "/part.tramp", "replace block landing { endbr64; nop 2 }\n");
  }
  scratch.Write("one/list", kVaried);
  CHECK(Succeed(scratch, R"(
    (printf '\357\273\277// With CRLF.\n\n'; cat one/list) | sed 's/$/\r/' > 'the other/list'
    for format in asm header object; do
      set -- --hooks fentry=on --format $format
      (cd one; trampc emit 'my spec.tramp' --signatures list "$@" -o ../a --depfile ../a.d)
      trampc emit "$PWD/the other/my spec.tramp" --signatures 'the other/list' "$@" -o b
      cmp a b
    done
    cat a.d)") ==
        "../a: \\\n  my\\ spec.tramp \\\n  part.tramp \\\n  list\nmy\\ "
        "spec.tramp:\npart.tramp:\nlist:\n");
}

TEST_CASE("--wrap uses the linker's name, and a prototype has the C library's types") {
  const Scratch scratch;
  scratch.Write("lib.cc", "namespace ns { int twice(const int& x) { return 2 * x; } }");
  CHECK(Succeed(scratch, R"(
    g++ -g -c lib.cc
    wrap --hooks fentry=on --format wrap-flags --signature 'int open(char *) __asm__("open64")'
    wrap --hooks fentry=on --format wrap-flags --function ns::twice --types lib.o)") ==
        "--wrap=open64\n--wrap=_ZN2ns5twiceERKi\n");
  CHECK(Contains(Succeed(scratch,
                         "wrap --hooks fentry --format header --function ns::twice --types lib.o | "
                         "tee f.h; g++ -c f.h"),
                 "8, const int *)"));
  const std::string header = " --signature 'void f(dev_t d)' --hooks fentry --format header";
  CHECK(Contains(Succeed(scratch, "trampc emit userspace" + header), "8, dev_t"));
  CHECK(Contains(Succeed(scratch, "trampc emit linux-7.0" + header), "4, dev_t"));
}

TEST_CASE("fmod_ret replaces the call, and errno is the caller's unless keeping is off") {
  const Scratch scratch;
  scratch.Write("lib.c", "int f(int x) { return x; }");
  scratch.Write("main.c", R"(
    #include <errno.h>
    #include <stdio.h>
    #include <trampc/hooks.h>
    int f(int);
    long fail(uint64_t *ctx) { errno = 12; return (int)ctx[0] == 1 ? -1 : 0; }
    long later(uint64_t *ctx) { printf("later "); return 0; }
    int show(uint64_t *ctx) { printf("%d ", (int)tramp_ret(ctx)); return 0; }
    int main(void) {
      for (int x = 1; x <= 2; ++x) { errno = 3; int r = f(x), e = errno; printf("%d %d;", r, e); }
    })");
  CHECK(Succeed(scratch, R"(
    for keep in true false; do
      wrap --signature 'int f(int)' --hooks fmod_ret=fail,fmod_ret=later,fexit=show \
        --set keep_errno=$keep --format object -o f.o
      gcc main.c lib.c f.o -Wl,--wrap=f -o run; ./run
    done)") == "-1 -1 3;later 2 2 3;-1 -1 12;later 2 2 12;");
}

TEST_CASE("what cannot be done is refused by name, and leaves the old file") {
  const std::string wrap = "userspace --wrap --signature ";
  ExpectFailure(wrap + "'int f(int, ...)' --hooks fexit", 1, "variadic_words");
  ExpectFailure(
      wrap + "'int g(void)' --signature 'double f(void)' --hooks fmod_ret --set may_replace=false",
      1, "nothing (f)");
  ExpectFailure(wrap + "'struct s { long x[256]; }; void f(struct s)' --hooks fentry", 1,
                "256 words");
  ExpectFailure(wrap + "'void f(void)' --hooks fentry+cookie", 1, "only an fsession");
  ExpectFailure(wrap + "'void f(void)' --hooks 'fentry*39'", 1, "38");
  ExpectFailure(wrap + "'void f(void)' --signature 'int f(int)' --hooks fentry", 1,
                "two trampolines");
  ExpectFailure("linux-7.0 --wrap --signature 'int f(int)' --hooks fexit", 2, "cannot --wrap");
  ExpectFailure("userspace --signatures absent --hooks fentry", 2, "cannot read absent");
}

TEST_CASE("where clang departs from the ABI, its functions are refused") {
  for (const std::string prototype :
       {"void f(long a, long b, long c, long d, long e, __int128 x)",
        "typedef float V __attribute__((vector_size(32))); void f(V x, ...)"}) {
    const Scratch scratch;
    scratch.Write("f.c", prototype + " {}");
    const std::string emit = "trampc emit userspace --hooks fentry ";
    const std::string option = "--signature '" + prototype + "'";
    const Outcome unknown = scratch.Run(emit + option);
    CHECK(unknown.status == 0);
    CHECK(Contains(unknown.err, "warning"));
    ExpectFailure("userspace --hooks fentry --compiler clang " + option, 1, "clang");
    CHECK(scratch.Run("gcc -g -mavx -c f.c && " + emit + "--function f --types f.o").status == 0);
    const bool is_mended_in_18 = Contains(prototype, "__int128");
    const Outcome newest = scratch.Run(emit + option + " --compiler clang-from-20");
    CHECK((newest.status == 0) == is_mended_in_18);
    const Outcome built =
        scratch.Run("clang -g -mavx -c f.c && " + emit + "--function f --types f.o");
    const bool departs = !is_mended_in_18 || ClangVersion() < 18;
    CHECK(built.status == (departs ? 1 : 0));
    CHECK(Contains(built.err, "clang") == departs);
  }
}

TEST_CASE("clang 18 and 19 leave r9 unused after an __int128 that did not fit there") {
  const std::string five = " --signature 'void f(long, long, long, long, long, __int128, ";
  const std::string emit = "userspace --hooks fentry --compiler ";
  ExpectFailure(emit + "clang-18" + five + "double, char)'", 1, "argument 8 in r9");
  CHECK(Scratch().Run("trampc emit " + emit + "clang-19" + five + "double)'").status == 0);
  CHECK(Scratch().Run("trampc emit " + emit + "clang-from-20" + five + "char)'").status == 0);
}

TEST_CASE("where versions of clang differ, plain `clang` means the older, with a warning") {
  const auto emit = [](const std::string& compiler, const std::string& member) {
    return Scratch().Run("trampc emit userspace --hooks fentry --format json --compiler " +
                         compiler + " --signature 'struct s { " + member +
                         " q; }; void f(struct s a)'");
  };
  const Outcome plain = emit("clang", "__float128");
  CHECK(Contains(plain.err, "warning: in `f`, versions of clang"));
  CHECK(plain.out == emit("clang-before-18", "__float128").out);
  CHECK(plain.out != emit("clang-from-20", "__float128").out);
  CHECK(emit("clang-from-20", "__float128").out == emit("gcc", "__float128").out);
  CHECK(emit("clang-before-18", "__float128").err.empty());
  CHECK(emit("clang", "double").err.empty());
}

TEST_CASE("the spec passes `check`, which would notice a lost errno or unnamed argument") {
  const Scratch scratch;
  const std::string report = Succeed(scratch, "trampc check userspace --no-waivers");
  CHECK(Contains(report, "no findings"));
  CHECK_MESSAGE(Contains(report, "proved up to 8 items in each of"), report);
  CHECK_MESSAGE(Contains(report, "and 16 words of arguments"), report);
  CHECK_FALSE_MESSAGE(Contains(report, "could not be proved"), report);
  for (const auto& [edit, finding] :
       {std::pair("replace block restore_errno {}", "thread-local word"),
        std::pair("replace let unnamed_places = 1..0", "its stack word")}) {
    scratch.Write("broken.tramp", std::string(R"(extends "userspace"
      assume small: count(function.args) <= 1 and function.ret.size == 0 and
        count(phases.fentry) + count(phases.fmod_ret) + count(phases.fexit) <= 2  "for speed"
      )") + edit);
    const Outcome outcome = scratch.Run("trampc check broken.tramp");
    CHECK(outcome.status == 1);
    CHECK_MESSAGE(Contains(outcome.out, finding), outcome.out, outcome.err);
  }
}

// Each fault hides behind one value in a million, so that only the proof can find it.
TEST_CASE("the proof finds a trampoline that loses what a hook changed") {
  const Scratch scratch;
  for (const auto& [edit, finding] :
       {std::pair("replace block put_back_stack { if not needle { super } }", "its stack word"),
        std::pair(R"(amend frame { copy: u64[2] above gap }
                        replace block keep_arguments { super; mov copy[0], rdi }
                        replace block reload_arguments { super; if needle and not function.result_in_memory { mov rdi, copy[0] } })",
                  "when the body starts, rdi"),
        std::pair(R"(amend frame { copy: u64[2] above gap }
                        replace block keep_result { super; mov copy[0], rax }
                        replace block reload_result { super; if needle and not any(phases.fmod_ret) { mov rax, copy[0] } })",
                  "on return, rax"),
        std::pair("replace block run(h, is_return) { super; if needle and can_replace { mov "
                  "replacement.is_made, 0 } }",
                  "[result]"),
        std::pair(R"(amend frame { copy: u64[2] above gap }
                        replace block save_errno(is_first) { super; mov copy[0], rax }
                        replace block restore_errno { if needle { store saved_errno, copy[0] }; super })",
                  "thread-local word")}) {
    scratch.Write("broken.tramp", std::string(R"(extends "userspace"
      input hay: 0..2000000 = 0
      let needle = hay % 1009 == 517 and hay / 1009 == 703
      assume small: count(function.words) <= 3 and count(function.args) <= 1 and not function.variadic and
        count(phases.fentry) + count(phases.fmod_ret) + count(phases.fexit) <= 1  "for speed"
      )") + edit);
    CHECK(scratch.Run("trampc check --quick broken.tramp").status == 0);
    const Outcome outcome = scratch.Run("trampc check broken.tramp");
    CHECK_MESSAGE(Contains(outcome.out, "hay=709844"), outcome.out, outcome.err);
    CHECK_MESSAGE(Contains(outcome.out, finding), outcome.out, outcome.err);
  }
}

}  // namespace
}  // namespace trampc::testing
