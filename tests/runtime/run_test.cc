// `trampc run`, as a user types it.
#include <doctest/doctest.h>

#include <csignal>

#include "compiler/source/text.h"
#include "tests/support/markdown.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// A directory with the examples in it, and their program built.
struct Shop : Scratch {
  Shop() {
    const Outcome built =
        Run("mkdir tmp && cp $ROOT/examples/hooks/*.c . && "
            "cc -O2 -g -fpatchable-function-entry=8,6 shop.c -o shop");
    REQUIRE_MESSAGE(built.status == 0, built.err);
  }

  Outcome RunHooks(const std::string& hooks, const std::string& command = "./shop 3 4",
                   const std::string& options = "") const {
    Write("hooks.c", "#include <stdio.h>\n#include <trampc/hooks.h>\n" + hooks);
    Outcome outcome = Run("TMPDIR=$PWD/tmp trampc run " + options + " hooks.c -- " + command);
    CHECK(std::filesystem::is_empty(path() / "tmp"));
    return outcome;
  }

  void ExpectStop(const std::string& hooks, int status, const std::string& reason,
                  const std::string& command = "./shop 3 4") const {
    const Outcome outcome = RunHooks(
        R"(SEC("perfhook:record_start") void s(void *c) { puts("started"); })" + hooks, command);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    CHECK_MESSAGE(Contains(outcome.err, reason), outcome.err);
  }
};

constexpr const char* kNoHook = R"(SEC("perfhook:record_start") void start(void *ctx) {})";

TEST_CASE_FIXTURE(Shop, "the examples") {
  const Outcome latency = Run("trampc run latency.c -- ./shop 3 4");
  CHECK(latency.out == "total 7\n");
  CHECK_MESSAGE(latency.err.starts_with("3 calls of 2 functions\n"), latency.err);
  CHECK(Run("trampc run faults.c -- ./shop 3 4").out ==
        "error -28, trying again\nerror -28, trying again\ntotal 7\n");
  CHECK(Run("CC=clang trampc run trace.c -- ./shop 3 4").err ==
        "parse_order {\n  parse_price {\n  } = 3\n  parse_price {\n  } = 4\n} = 7\n");
}

TEST_CASE_FIXTURE(Shop, "the manual's session") {
  const std::string guide = ReadText("docs/guide/runtime.md");
  std::string script = "rm shop && ln -s $ROOT/examples $ROOT/cli/trampc .";
  std::string shown;
  for (const auto& [info, text] : FencedBlocks(guide)) {
    if (info.starts_with("c file=")) Write(info.substr(info.find('=') + 1), text);
    if (info != "console") continue;
    for (const std::string_view line : Split(Trim(text), '\n')) {
      if (line.starts_with("$ ")) {
        script.append(" && ").append(line.substr(2));
      } else {
        shown.append(line).append("\n");
      }
    }
  }
  REQUIRE(!shown.empty());
  CHECK(Run(script).out == shown);
}

TEST_CASE_FIXTURE(Shop, "record hooks get the command line and what was attached") {
  const Outcome outcome = RunHooks(R"(
    #include <unistd.h>
    char LICENSE[] SEC("license") = "GPL";
    int version SEC("version") = 1;
    SEC("fentry/*_price") static int TRAMP_PROG(first, const char *text) { return printf("%s ", text); }
    SEC("fentry/parse_p*") int second(uint64_t *ctx) { return printf("+ "); }
    SEC("perfhook:record_start") void start(struct tramp_record *r) {
      printf("%d %d %s %zu\n", r->pid == getpid(), r->argc, r->argv[2], r->attachment_count);
    }
    SEC("perfhook:record_end") void end(struct tramp_record *r) {
      const struct tramp_attachment *a = r->attachments;
      printf("%s %s %s %lu\n", a->section, a->hook, a->function, a->misses);
    })");
  CHECK(outcome.err == "");
  CHECK(outcome.out == "1 3 4 2\n3 + 4 + total 7\nfentry/*_price first parse_price 0\n");
}

TEST_CASE_FIXTURE(Shop, "a mistake stops before the program starts") {
  const std::string body = " int h(uint64_t *ctx) { return 0; }";
  ExpectStop("\nint broken(", 1, "hooks.c:4:");
  ExpectStop(R"(SEC("fentri/main"))" + body, 1,
             "unknown hook kind `fentri`; did you mean `fentry`");
  ExpectStop(R"(SEC("perfhook:test"))" + body, 1, "unknown hook kind `perfhook:test`");
  ExpectStop(R"(SEC("fentry"))" + body, 1, "name a function");
  ExpectStop(R"(SEC("fentry/parse_prise"))" + body, 1, "did you mean `parse_price`");
  ExpectStop(R"(SEC("fentry/zz*"))" + body, 1, "no function matches `zz*`");
  ExpectStop(R"(SEC("fentry/_start"))" + body, 1, "it is not entered by a call");
  ExpectStop(
      "int absent(void); int call(void) { return absent(); }"
      "SEC(\"fentry/main\") int h(uint64_t *ctx) { return call(); }",
      1, "absent");
  ExpectStop("", 2, "cannot run ./absent", "./absent");
  REQUIRE(Run("cc -static shop.c -o static").status == 0);
  ExpectStop("", 2, "linked statically", "./static");
  CHECK(Contains(RunHooks("").err, "there are no hooks"));
  CHECK(Run("trampc run absent.c -- ./shop").status == 2);
  CHECK(Run("trampc run trace.c").status == 2);
  CHECK(Run("CC=absent-cc trampc run trace.c -- ./shop").status == 2);
}

TEST_CASE_FIXTURE(Shop, "without DWARF the hook file or an option gives the prototype") {
  REQUIRE(Run("cc -O2 -fpatchable-function-entry=5 shop.c -o shop").status == 0);
  const std::string hook =
      R"(SEC("fexit/parse_price") int h(uint64_t *ctx) { return printf("%lu ", tramp_ret(ctx)); })";
  ExpectStop(hook, 1, "compile it with -g, or give a prototype");
  CHECK(RunHooks("TRAMP_PROTOTYPE(long parse_price(const char *));" + hook).out == "3 4 total 7\n");
  CHECK(RunHooks(hook, "./shop 5", "--prototype 'long parse_price(char *)'").out == "5 total 5\n");
}

TEST_CASE_FIXTURE(Shop, "static functions of one name keep their own signatures") {
  Write("a.c", "static double half(double x) { return x / 2; } double a(void) { return half(3); }");
  Write("b.c", R"(static long half(long x, long y) { return (x + y) / 2; } double a(void);
                  int main(void) { return a() == 1.5 ? half(3, 5) : 0; })");
  REQUIRE(Run("cc -g -fpatchable-function-entry=8,6 a.c b.c -o halves").status == 0);
  const Outcome outcome = RunHooks(
      R"(SEC("fexit/half") int h(uint64_t *ctx) { return printf("%lu ", tramp_arg_count(ctx)); })",
      "./halves");
  CHECK_MESSAGE(outcome.out == "1 2 ", outcome.err);
  CHECK(outcome.status == 4);
}

TEST_CASE_FIXTURE(Shop, "a static function that clang has optimised") {
  Write("static.c", R"(
    __attribute__((noinline)) static int twice(int a) { return 2 * a; }
    int main(int argc, char **argv) { return twice(argc); })");
  for (const std::string flags : {"=5", "=8,6 -fcf-protection=full"}) {
    REQUIRE(Run("clang -O2 -g -fpatchable-function-entry" + flags + " static.c -o static").status ==
            0);
    const Outcome outcome = RunHooks(
        R"(SEC("fexit/twice") int TRAMP_PROG(h, int a, int r) { return printf("%d %d", a, r); })",
        "./static");
    CHECK_MESSAGE(outcome.out == "1 2", outcome.err);
  }
}

TEST_CASE_FIXTURE(Shop, "a glob passes over cold parts, and over copies if it reads an argument") {
  Write("parts.c", R"(
    #include <stdlib.h>
    __attribute__((noinline)) int job_run(int a) { if (a > 9) abort(); return a; }
    __attribute__((noinline)) static int job_step(int a, int unused) { return job_run(a) + 1; }
    int main(int argc, char **argv) { return job_step(argc, 1); })");
  REQUIRE(Run("gcc -O2 -g -fpatchable-function-entry=8,6 parts.c -o parts").status == 0);
  REQUIRE(Contains(Run("nm parts").out, "job_run.cold"));
  const auto showing = [&](const std::string& value) {
    return RunHooks(R"(SEC("fentry/job_*") int h(uint64_t *ctx) { return printf("%s %d ", )"
                    "tramp_func_name(ctx), (int)" +
                        value + "); }",
                    "./parts");
  };
  CHECK(showing("0").out == "job_step.constprop.0 0 job_run 0 ");
  const Outcome outcome = showing("ctx[0]");
  CHECK(outcome.out == "job_run 1 ");
  CHECK(Contains(outcome.err, "warning: cannot hook `job_step."));
  CHECK_FALSE(Contains(outcome.err, ".cold"));
  ExpectStop(R"(SEC("fentry/job_step") int h(uint64_t *ctx) { return 0; })", 1, "noipa", "./parts");
}

TEST_CASE_FIXTURE(Shop, "streams, environment, signals and exit status are the program's") {
  CHECK(RunHooks(kNoHook, "sh -c 'exit 42'").status == 42);
  CHECK(RunHooks(kNoHook, "sh -c 'kill -TERM $$'").status == 128 + 15);
  CHECK(RunHooks(kNoHook, "echo -- '[a,b]' '' --perf-map").out == "-- [a,b]  --perf-map\n");
  CHECK(Run("echo through | trampc run hooks.c -- cat").out == "through\n");
  for (const std::string probe :
       {"grep '^Sig[BIC]' /proc/self/status", "env", "sh -c 'ls /proc/self/fd'"}) {
    for (const std::string setting : {"", "LD_PRELOAD=libm.so.6 "}) {
      const std::string hooked = setting + "trampc run hooks.c -- ";
      CHECK(Run(hooked + probe).out == Run(setting + probe).out);
    }
  }
}

TEST_CASE_FIXTURE(Shop, "malloc and write in a system program, which closes its streams") {
  Write("input", "twelve bytes");
  const Outcome outcome = RunHooks(R"(
    static unsigned long blocks, bytes;
    SEC("fexit/malloc") int TRAMP_PROG(m, size_t size, void *block) { return blocks += block != 0; }
    SEC("fexit/write") int TRAMP_PROG(w, int fd, void *data, size_t size, long done) {
      return bytes += done;
    }
    SEC("perfhook:record_end") void end(void *ctx) { fprintf(stderr, "%d %lu", blocks > 0, bytes); })",
                                   "cat input | cat");
  CHECK(outcome.out == "twelve bytes");
  CHECK(outcome.err == "1 12");
}

TEST_CASE_FIXTURE(Shop, "an optional hook waits for its library") {
  Write("plugin.c", "int plugin_answer(void) { return 1; }");
  Write("host.c", R"(#include <dlfcn.h>
    int main(void) { return ((int (*)(void))dlsym(dlopen("./plugin.so", 1), "plugin_answer"))(); })");
  REQUIRE(Run("cc -g -shared -fPIC -fpatchable-function-entry=5 plugin.c -o plugin.so && "
              "cc host.c -o host")
              .status == 0);
  const std::string hook = R"(fmod_ret/plugin_answer") long h(uint64_t *ctx) { return 42; })";
  CHECK(RunHooks("SEC(\"?" + hook, "./host").status == 42);
  ExpectStop("SEC(\"" + hook, 1, "loaded later", "./host");
}

TEST_CASE_FIXTURE(Shop,
                  "under gcc's attribute alone, a caller keeps the registers that it relies on") {
  Write("kept.c", R"(
    __attribute__((noinline, patchable_function_entry(8, 6))) static long leaf(long x) { return 3 * x; }
    __attribute__((noipa)) long outer(long a, long b, long c) { return leaf(leaf(a)) + b * c; }
    int main(int argc, char **argv) { return outer(argc, 2, 3); })");
  const std::string hook =
      R"(SEC("fentry/leaf") int h(uint64_t *ctx) { return printf("%d%d", 1, 2); })";
  for (const std::string flags : {"-g", "-g -fno-ipa-ra", ""}) {
    Output("gcc -O2 kept.c -o kept " + flags);
    const Outcome outcome = RunHooks(hook, "./kept", "--signature 'long leaf(long)'");
    CHECK(outcome.out + outcome.err == "1212");
    CHECK(outcome.status == 15);
  }
}

TEST_CASE_FIXTURE(Shop, "another library's function does not get libc's prototype for its name") {
  Write("own.c", "double listen(double a, double b) { return a * b; }");
  Write("user.c", R"(double listen(double, double);
                     int main(int argc, char **argv) { return listen(3.0 * argc, 4); })");
  Output("cc -shared -fPIC own.c -o own.so; cc -O2 -g user.c ./own.so -o user");
  const Outcome outcome =
      RunHooks(R"(SEC("fentry/listen") int h(uint64_t *ctx) { return printf("%g %g", 1.5, 2.5); })",
               "./user");
  CHECK(outcome.out == "1.5 2.5");
  CHECK(outcome.status == 12);
}

TEST_CASE_FIXTURE(Shop, "a program that a library's constructor starts is left alone") {
  Write("early.c", R"(#include <stdlib.h>
    __attribute__((constructor)) void early(void) { system("echo child"); })");
  Output(
      "cc -shared -fPIC early.c -o early.so; "
      "cc -O2 -g -fpatchable-function-entry=8,6 shop.c -Wl,--no-as-needed ./early.so -o shop");
  CHECK(
      RunHooks(R"(SEC("fentry/parse_order") int h(uint64_t *ctx) { return puts("hook"); })").out ==
      "child\nhook\ntotal 7\n");
}

TEST_CASE_FIXTURE(Shop, "TRAMP_PROG reads every kind of floating-point argument") {
  for (const std::string type : {"_Float16", "_Float32", "_Float64", "_Float64x", "__float128",
                                 "float _Complex", "double _Complex"}) {
    Write("f.c", "int f(" + type + " x, int n) { return 0; } int main(void) { return f(1.5, 7); }");
    Output("gcc -g -fpatchable-function-entry=8,6 f.c -o f");
    const Outcome outcome = RunHooks("SEC(\"fentry/f\") int TRAMP_PROG(h, " + type +
                                         R"( x, int n) { return printf("%g %d", (double)x, n); })",
                                     "./f");
    CHECK_MESSAGE(outcome.out == "1.5 7", type, outcome.err);
  }
}

TEST_CASE_FIXTURE(Shop, "an fmod_ret hook that returns an int is refused") {
  ExpectStop(R"(SEC("fmod_ret/parse_price") int h(uint64_t *ctx) { return -28; })", 1,
             "must return long");
}

TEST_CASE_FIXTURE(Shop, "a limit on the size of files gives a message, and leaves none") {
  for (const std::string blocks : {"1", "1000"}) {
    const Outcome outcome =
        Run("ulimit -f " + blocks + "; TMPDIR=$PWD/tmp trampc run faults.c -- ./shop");
    CHECK(outcome.status == 2);
    CHECK_MESSAGE(Contains(outcome.err, "File too large"), outcome.err);
    CHECK(std::filesystem::is_empty(path() / "tmp"));
  }
}

TEST_CASE_FIXTURE(Shop, "a hook file with a BOM and CRLF, under a path with spaces") {
  Write("my hooks/é's.c",
        "\xef\xbb\xbf#include <trampc/hooks.h>\r\n// café\r\nSEC(\"fmod_ret/main\")\r\n"
        "long h(uint64_t *ctx) { return 9; }\r\n");
  CHECK(Run("trampc run my*/*.c -- ./shop").status == 9);
}

TEST_CASE_FIXTURE(Shop, "gdb's backtrace from a hook reaches main through a named frame") {
  const Outcome outcome = Run(
      "gdb -q -nx -batch -ex 'set breakpoint pending on' -ex 'break disk_is_full' -ex run -ex bt "
      "-ex 'disassemble tramp_save_order' --args trampc run faults.c -- ./shop 3");
  const size_t trampoline = outcome.out.find(" in tramp_save_order ()");
  REQUIRE_MESSAGE(trampoline != std::string::npos, outcome.out, outcome.err);
  CHECK(outcome.out.find(" in main (", trampoline) != std::string::npos);
  CHECK(Contains(outcome.out, "push   %rbp"));
}

TEST_CASE_FIXTURE(Shop, "perf names a trampoline and shows its instructions") {
  Write("spin.c", R"(
    #include <stdio.h>
    #include <unistd.h>
    __attribute__((noinline)) long spin(long a) { __asm__ volatile(""); return a + 1; }
    int main(void) { for (long i = 0; i < 20000000;) i = spin(i); printf("%d", getpid()); })");
  REQUIRE(Run("cc -O2 -g -fpatchable-function-entry=8,6 spin.c -o spin").status == 0);
  const std::string pid = RunHooks(R"(SEC("fsession/spin") int h(uint64_t *ctx) { return 0; })",
                                   "./spin", "--perf-map --jitdump .")
                              .out;
  const std::string map = "/tmp/perf-" + pid + ".map";
  CHECK(ReadText(map).ends_with(" tramp_spin\n"));
  std::filesystem::remove(map);
  CHECK(Read("jit-" + pid + ".dump").starts_with("DTiJ"));

  const std::string record = "HOME=$PWD perf record -o perf.data -q -N -e cpu-clock:u -k mono ";
  if (Run(record + "true").status != 0) {
    MESSAGE("perf may not record here, so it was not given these files");
    return;
  }
  const Outcome report = Run(record + "trampc run --perf-map hooks.c -- ./spin >pid && " +
                             "perf report -i perf.data --stdio; rm \"/tmp/perf-$(cat pid).map\"");
  CHECK_MESSAGE(Contains(report.out, "[.] tramp_spin"), report.out, report.err);
  Output(record +
         "trampc run --jitdump . hooks.c -- ./spin; HOME=$PWD perf inject --jit -i perf.data -o "
         "jit.data");
  CHECK(Contains(Output("objdump --disassemble=tramp_spin jitted-*.so"), "%rbp"));
  const Outcome annotated = Run("HOME=$PWD perf annotate -i jit.data --stdio tramp_spin");
  if (annotated.status == 128 + SIGSEGV) {
    MESSAGE("perf annotate crashed, as that of Linux 6.12 does on this code, so it was skipped");
    return;
  }
  CHECK_MESSAGE(Contains(annotated.out, "%rbp"), annotated.out, annotated.err);
}

}  // namespace
}  // namespace trampc::testing
