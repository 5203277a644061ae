// Where the runtime gets a signature, and when it doubts one.
#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

constexpr const char* kScale = R"(
  #include "pair.h"
  __attribute__((noipa)) static long scale(struct pair p, long by) { return (p.a + p.b) * by; }
  int main(int argc, char **argv) { return scale((struct pair){argc, 2}, 5); })";

struct Scaled : Hooked {
  Scaled() {
    Write("pair.h",
          "struct pair { double a; long b; };\ntypedef long amount;\nenum unit { kOne };\n#define "
          "FACTOR amount\n");
    Build("a.c", kScale, std::string("gcc -Wl,--build-id a.c") + kPatchable);
  }
  const std::string hook = Showing("fexit/scale", "ctx[2] * 100 + tramp_ret(ctx)");
};

TEST_CASE_FIXTURE(Scaled, "a stripped program's debug file is found where gdb finds it") {
  const std::string start = R"sh(
    id=$(readelf -n a.out | sed -n 's/.*Build ID: //p'); rm -rf root server a.debug .debug
    put() { install -D kept.debug "$1"; }
    export TRAMPC_DEBUG_PATH=absent:$PWD/root DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/fetched
  )sh";
  Output(
      "objcopy --only-keep-debug a.out a.debug; strip a.out; objcopy --add-gnu-debuglink=a.debug "
      "a.out; mv a.debug kept.debug");
  const auto with = [&](const std::string& script) {
    Write("set-up", start + script);
    return Said(hook, "./a.out", ". ./set-up;");
  };
  for (const std::string place : {"a.debug", ".debug/a.debug", "root$(pwd -P)/a.debug",
                                  "root/.build-id/$(echo $id | sed 's,..,&/,').debug"})
    CHECK_MESSAGE(with("put " + place) == "515 ", place);
  CHECK(Contains(with("put server/buildid/$id/debuginfo"), "is stripped"));
  CHECK(with("put server/buildid/$id/debuginfo; export TRAMPC_DEBUGINFOD=1") == "515 ");
  CHECK(Contains(with("gcc -g -O0 -Wl,--build-id a.c -o a.debug"), "is stripped"));
  CHECK(Contains(Output("cp kept.debug a.debug; trampc layout userspace --types a.out --function "
                        "scale --hooks fentry"),
                 "args[3]"));
}

TEST_CASE_FIXTURE(Scaled,
                  "an unmodified library that comes late gets its names from its debug file") {
  Write("plug.c", R"(
    __attribute__((noipa)) static long inner(long n) { return 3 * n; }
    long outer(long n) { return inner(n) + 1; })");
  Build("host.c", R"(
    #include <dlfcn.h>
    int main(void) { return ((long (*)(long))dlsym(dlopen("./plug.so", RTLD_NOW), "outer"))(2); })",
        "cc host.c -o host; cc -O2 -g -shared -fPIC -Wl,--build-id plug.c -o plug.so; "
        "objcopy --only-keep-debug plug.so plug.debug; strip plug.so; "
        "objcopy --add-gnu-debuglink=plug.debug plug.so; cp plug.debug whole.debug");
  const std::string hooks =
      Showing("?fexit/inner", "ctx[1]") + Showing("?fexit.raw/outer", "ctx[14]");
  CHECK(Said(hooks, "./host") == "6 7 ");
  for (const std::string size : {"0", "100", "-100"}) {
    Output("cp whole.debug plug.debug; truncate -s " + size + " plug.debug");
    const Outcome outcome = Under(hooks, "./host");
    CHECK_MESSAGE((outcome.out.ends_with("7 ") && outcome.status == 7), size, outcome.err);
  }
}

TEST_CASE_FIXTURE(Scaled, "a debuginfod server that never answers costs only its timeout") {
  Write("serve.py", R"(
import os, socket, subprocess, sys
server = socket.create_server(("127.0.0.1", 0))
os.environ["DEBUGINFOD_URLS"] = "http://127.0.0.1:%d" % server.getsockname()[1]
sys.exit(subprocess.call(sys.argv[1:])))");
  Output("strip a.out");
  const Outcome outcome =
      Run("TRAMPC_DEBUGINFOD=1 DEBUGINFOD_TIMEOUT=1 DEBUGINFOD_MAXTIME=1 DEBUGINFOD_RETRY_LIMIT=0 "
          "DEBUGINFOD_CACHE_PATH=$PWD/fetched no_proxy=127.0.0.1 timeout 60 python3 serve.py "
          "trampc functions a.out");
  CHECK_MESSAGE((outcome.status == 0 && Contains(outcome.out, "  0x")), outcome.err);
  CHECK_FALSE(Contains(outcome.out, "scale"));
}

TEST_CASE_FIXTURE(Scaled, "a debug link with no build id goes by its checksum") {
  Output(std::string("gcc -Wl,--build-id=none a.c") + kPatchable +
         "; objcopy --only-keep-debug a.out a.debug; strip -g a.out; objcopy "
         "--add-gnu-debuglink=a.debug a.out");
  CHECK(Said(hook) == "515 ");
  Output("echo >>a.debug");
  CHECK(Contains(Said(hook), "its signature is unknown"));
}

TEST_CASE_FIXTURE(Scaled,
                  "DWARF that dwz has shared is read, unless the shared file is another build's") {
  if (Run("cp a.out twin; dwz -m common a.out twin && test -f common").status != 0) {
    MESSAGE("skipped: this dwz cannot read the compiler's DWARF");
    return;
  }
  CHECK(Said(hook) == "515 ");
  Output("cp twin common");
  CHECK(Contains(Said(hook), "`common`, which is missing or from another build"));
}

TEST_CASE_FIXTURE(
    Scaled, "a prototype may use its file's types and macros, and is held against the DWARF") {
  const auto declaring = [&](const std::string& prototype) {
    return Said("#include \"pair.h\"\nTRAMP_PROTOTYPE(" + prototype + ");" + hook);
  };
  CHECK(declaring("amount scale(struct pair, FACTOR by)") == "515 ");
  CHECK(declaring("long scale(struct pair, enum unit)") == "515 ");
  CHECK(declaring("struct pair { long a; }; long scale(double, struct pair, long)")
            .starts_with("515 trampc: warning: the prototype"));
  CHECK(Contains(declaring("long scale(long, long, long)"),
                 "the prototype of `scale` is used, though it contradicts the DWARF of a.out, "
                 "which says `long int (struct pair, long int)`"));
  CHECK(Contains(declaring("long scale(struct absent)"), "the size of `struct absent` is unknown"));
}

TEST_CASE_FIXTURE(Hooked, "gcc's ms_abi function is refused, or its caller keeps all that it may") {
  Write("a.c", R"(
    #include <stdio.h>
    #define MS __attribute__((ms_abi, noipa))
    struct two { long a, b; };
    MS long tick(void) { return 1; }
    MS double same(double x) { return x; }
    MS struct two both(void) { return (struct two){2, 3}; }
    MS long first(long a) { return a; }
    MS double all(long a, long b, double c, double d) {
      const long ticks = tick();
      const double e = same(c);
      const struct two two = both();
      return a * 1000 + b * 100 + c * d + e + ticks + two.b + first(a);
    }
    int main(void) { printf("%g", all(1, 2, 3, 4)); })");
  const std::string spoil = R"(int spoil(uint64_t *ctx) {
      __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pcmpeqd %xmm\\n, %xmm\\n\n .endr");
      return printf("%.0s.", "") + (int)tramp_arg(ctx, 0);
    })";
  for (const std::string level : {"-O2", "-O0"}) {
    Output("gcc -g -fpatchable-function-entry=8,6 a.c " + level);
    const Outcome outcome = Under(R"(SEC("fsession/a.out:[tsbf][iao]*"))" + spoil);
    // Without optimisation, where `same` keeps its argument gives it away.
    CHECK(outcome.out == (level == "-O2" ? "......" : "....") + Output("./a.out"));
    CHECK(Contains(outcome.err, "cannot hook `first`"));
  }
}

TEST_CASE_FIXTURE(Hooked, "a thunk takes the arguments of the function that it leads to") {
  Write("a.cc", R"(
    struct A { virtual long a() { return 1; } };
    struct B { virtual B* add(long n, double x) = 0; long sum = 0; };
    struct C : A, virtual B { C* add(long n, double x) override; };
    C* C::add(long n, double x) { sum = n + x; return this; }
    int main() { C c; B* volatile b = &c; return b->add(40, 2)->sum; })");
  for (const std::string compiler : {"g++", "clang++"}) {
    Output(compiler + " a.cc" + kPatchable);
    const Outcome outcome = Under(Showing("fexit/_ZT*add*", "ctx[1]"));
    CHECK_MESSAGE(outcome.out == "40 ", compiler, outcome.err);
    CHECK(outcome.status == 42);
  }
}

TEST_CASE_FIXTURE(Hooked, "a class is refused where strict DWARF hides what is defaulted") {
  Write("a.cc", R"(
    struct V { double a, b; V(double x) : a(x), b(2 * x) {} V(const V&) = default; };
    extern "C" __attribute__((noinline, weak)) V make(double x) { return x; }
    int main() { return make(3).b; })");
  for (const std::string compiler : {"g++", "clang++"}) {
    Output(compiler + kPatchable + "-gdwarf-4 -gstrict-dwarf a.cc");
    CHECK(Contains(Said(Showing("fexit/make")), "build it with -gdwarf-5"));
    for (const char* flags :
         {"-gdwarf-5 -gstrict-dwarf", "-gdwarf-4", "-gdwarf-4 -fdebug-types-section"}) {
      Output(compiler + kPatchable + flags + " a.cc");
      CHECK(Under(Showing("fexit/make", "1")).status == 6);
    }
  }
}

TEST_CASE_FIXTURE(
    Hooked,
    "no prototype is advised for another convention, and one that is given gets a warning") {
  Write("a.c",
        "__attribute__((ms_abi, noinline, weak)) long same(long a) { return a; } int main(void) { "
        "return same(1); }");
  for (const std::string compiler : {"gcc", "clang"}) {
    Output(compiler + kPatchable + "a.c");
    const std::string hook = Showing("fentry/same");
    CHECK_FALSE(Contains(Said(hook), "prototype"));
    CHECK(Contains(Said("TRAMP_PROTOTYPE(long same(long));" + hook),
                   "contradicts the DWARF of a.out"));
  }
}

}  // namespace
}  // namespace trampc::testing
