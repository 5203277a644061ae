// Many wrappers in one file: their names, those that nothing calls, and real libraries.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

void WriteProject(const Scratch& scratch) {
  scratch.Write("parts.h", "long add(long a, long b), twice(long n), absent(void);\n");
  scratch.Write("add.c",
                "long add(long a, long b) { return a + b; }\nstatic int twice(char c) { return c; "
                "} void *kept = twice;");
  scratch.Write("twice.c", "long add(long, long); long twice(long n) { return add(n, n); }");
  scratch.Write("main.c", R"(
    #include <stdio.h>
    #include <trampc/hooks.h>
    long twice(long);
    int seen(uint64_t *ctx) { printf("%s:%d ", tramp_func_name(ctx), (int)tramp_attach_cookie(ctx)); return 0; }
    int main(void) { printf("%ld\n", twice(21)); })");
  scratch.Output(R"(
    cc -g -fPIC -I"$ROOT/runtime/include" -c add.c twice.c main.c; cc -c add.c -o plain.o -Dadd=plain -Dkept=k
    ar rcs libparts.a plain.o twice.o add.o; mkdir shared; cc -shared add.o twice.o -o shared/libparts.so)");
}

TEST_CASE("a wrapper that nothing calls does not break the link, and hooks are told the names") {
  const Scratch scratch;
  WriteProject(scratch);
  CHECK(scratch.Output(R"sh(
    printf 'long add(long, long)\nlong absent(void)\nlong twice(long)\n' > list
    link() { cc "$@" -Wl,--wrap=add,--wrap=twice,--wrap=absent; ./a.out; }
    emit() { format=$1; shift; trampc emit userspace --hooks fexit=seen --wrap --format $format "$@"; }
    {
      emit object --signatures list -o all.o;  link all.o main.o libparts.a -Wl,--gc-sections
      emit asm --signatures list -o all.s;     link all.s main.o libparts.a -Wl,--gc-sections
      emit archive --signatures list -o all.a; link main.o add.o twice.o all.a
      link main.o -Wl,--start-group all.a libparts.a -Wl,--end-group
      emit object --header parts.h -o all.o;   link main.o add.o twice.o all.o
      emit object --header parts.h --library libparts.a -o all.o; link all.o main.o libparts.a
    } | uniq -c | tr -s ' '
    emit archive --signatures list -o all.a --set 'hooks[0].attach_cookie=7'
    link main.o all.a -Lshared -Wl,--as-needed,-rpath,shared -lparts)sh") ==
        " 6 add:0 twice:0 42\ntwice:7 42\n");
  CHECK(Contains(scratch.Run("cc main.o all.a -Wl,--wrap=twice").err,
                 "undefined reference to `twice'"));
}

TEST_CASE("an object with more sections than ELF's header can count still links") {
  const Scratch scratch;
  scratch.Write(
      "main.c",
      "int f65999(void); int on(void) { return 0; } int main(void) { return f65999() != 7; }");
  scratch.Write("f.c", "int f65999(void) { return 7; }");
  scratch.Output(R"sh(
    seq 0 65999 | sed 's/.*/int f&(void)/' > list
    trampc emit userspace --signatures list --hooks fentry=on --wrap --unchecked --format object -o all.o
    cc main.c f.c all.o -Wl,--wrap=f65999,--gc-sections; ./a.out)sh");
}

TEST_CASE("audit and verify know the name that a wrapper gives its hooks") {
  const Scratch scratch;
  WriteProject(scratch);
  scratch.Output(R"sh(
    set -- userspace --signature 'long twice(long)' --hooks fsession=seen
    trampc emit "$@" --wrap --format object -o twice_wrapper.o
    trampc audit "$@" --binary twice_wrapper.o --symbol __wrap_twice >&2
    trampc verify "$@" --set original=__real_twice --binary twice_wrapper.o --symbol __wrap_twice >&2
    cc main.o twice_wrapper.o libparts.a -Wl,--wrap=twice
    trampc audit "$@" --binary a.out --symbol __wrap_twice >&2)sh");
}

TEST_CASE("a wrapper that would call itself is refused") {
  const Scratch scratch;
  scratch.Write(
      "cycle",
      R"({"function": {"name": "a", "args": [], "ret": {"size": 0}}, "hooks": [{"kind": "fentry", "handler": "b"}]}
                            {"function": {"name": "b", "args": [], "ret": {"size": 0}}, "hooks": [{"kind": "fentry", "handler": "a"}]})");
  for (const char* options : {"--signature 'int f(void)' --hooks fexit=on --symbol f",
                              "--signature 'int f(void)' --hooks fexit=on --symbol on",
                              "--signature 'int f(void)' --hooks fentry=f --wrap",
                              "--signature 'int f(void)' --hooks fentry=f --interpose",
                              "--signature 'int *__errno_location(void)' --hooks fentry=on --wrap",
                              "--cases cycle --wrap"}) {
    const Outcome outcome =
        scratch.Run(fmt::format("trampc emit userspace {} --format object", options));
    CHECK_MESSAGE(outcome.status == 1, options);
    CHECK_MESSAGE(Contains(outcome.err, "would call itself"), outcome.err);
  }
}

TEST_CASE("--types reads archives and several objects as a linker would") {
  const Scratch scratch;
  WriteProject(scratch);
  const std::string emit =
      "trampc emit userspace --hooks fexit=seen --function add --function twice --format header ";
  const std::string header = scratch.Output(emit + "--types libparts.a");
  CHECK(Contains(header, "tramp_twice_arg_n(ctx_)"));
  CHECK(header == scratch.Output(emit + "--types add.o --types twice.o"));
  CHECK(Contains(scratch.Run("ar rcs bare.a plain.o; " + emit + "--types bare.a").err,
                 "no member has DWARF"));
  CHECK(Contains(scratch.Run("ar rcsT thin.a add.o; " + emit + "--types thin.a").err,
                 "it is a thin archive"));
}

struct RealLibrary {
  const char* header;
  const char* library;
  const char* body;      // Of `main`.
  const char* function;  // One that it calls once.
};

TEST_CASE("one command makes a profiler of an unedited header, to be linked or preloaded") {
  for (
      const RealLibrary& real :
      {RealLibrary{"zlib.h", "z", R"c(printf("%lu", crc32(0, (const Bytef *)"abc", 3));)c",
                   "crc32"},
       {"sqlite3.h", "sqlite3",
        R"(sqlite3 *d; sqlite3_stmt *s; sqlite3_open(":memory:", &d); sqlite3_prepare_v2(d, "select 1.5 * 3", -1, &s, 0);
               sqlite3_step(s); printf("%g", sqlite3_column_double(s, 0)); sqlite3_finalize(s); sqlite3_close(d);)",
        "sqlite3_column_double"},
       {"png.h", "png",
        R"(png_image i = {0, PNG_IMAGE_VERSION, 1, 1, PNG_FORMAT_GRAY}; char out[999]; png_alloc_size_t n = 999;
               png_image_write_to_memory(&i, out, &n, 0, "x", 0, 0); printf("%zu", n);)",
        "png_image_write_to_memory"},
       {"lua5.4/lua.h", "lua5.4",
        R"(extern lua_State *luaL_newstate(void); lua_State *l = luaL_newstate(); lua_pushnumber(l, 1.5);
               lua_pushinteger(l, 3); lua_arith(l, LUA_OPMUL); printf("%g", lua_tonumber(l, -1)); lua_close(l);)",
        "lua_arith"}}) {
    const Scratch scratch;
    scratch.Write("main.c",
                  fmt::format("#include <stdio.h>\n#include <{}>\nint main(void) {{ {} }}",
                              real.header, real.body));
    for (const std::string compiler : {"gcc", "clang"}) {
      INFO(compiler, " ", std::string(real.header));
      scratch.Output(fmt::format(R"sh(
        export CC={0}; profile=$ROOT/examples/profile/profile.c; library=$($CC -print-file-name=lib{2}.so)
        emit() {{ trampc emit userspace --header {1} --hooks fsession=profile "$@"; }}
        same() {{ "$@" 2> report | cmp - expected; grep -q '^{3}: 1 calls' report; }}
        $CC main.c -l{2} -o plain; ./plain > expected; test -s expected
        emit --format shared --with "$profile" -o any.so; same env LD_PRELOAD=$PWD/any.so ./plain
        emit --format shared --with "$profile" --library "$library" --with "$library" -o exact.so
        same env LD_PRELOAD=$PWD/exact.so ./plain
        $CC main.c ./exact.so -l{2} -o linked; same ./linked
        emit --wrap --format object -o wrappers.o; emit --format wrap-flags -o flags
        $CC -I"$ROOT/runtime/include" main.c "$profile" wrappers.o -Wl,@flags -l{2} -o wrapped; same ./wrapped)sh",
                                 compiler, real.header, real.library, real.function));
    }
  }
}

TEST_CASE("git and sqlite3 give unchanged output under their profilers") {
  Scratch().Output(R"sh(
    for header in zlib sqlite3; do
      trampc emit userspace --header $header.h --hooks fsession=profile --format shared \
        --with "$ROOT/examples/profile/profile.c" -o $header.so
    done
    export HOME=$PWD GIT_AUTHOR_DATE='2020-01-01 00:00Z' GIT_COMMITTER_DATE='2020-01-01 00:00Z'
    git config --global user.name A; git config --global user.email a@example.com
    work() (
      git init -q $1; cd $1
      for count in 5000 6000; do seq $count > numbers; git add .; git commit -qm $count; done
      git gc -q; git fsck; git log -p
      sqlite3 db 'create table t(n); with recursive c(n) as (select 1 union all select n + 1 from c where n < 999)
                  insert into t select n * 0.5 from c; select sum(n), max(n) from t' .dump
    )
    work plain > expected; export LD_PRELOAD="$PWD/zlib.so $PWD/sqlite3.so"; work profiled > out 2> report
    cmp out expected; grep -q '^inflate:' report; grep -q '^sqlite3_step:' report)sh");
}

}  // namespace
}  // namespace trampc::testing
