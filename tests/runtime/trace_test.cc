// `trampc trace`.
#include <algorithm>
#include <csignal>
#include <regex>

#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

struct Traced : Hooked {
  void Program(const std::string& source, const std::string& compiler = "gcc") const {
    Build("a.c",
          "#include <pthread.h>\n#include <setjmp.h>\n#include <signal.h>\n#include <stdio.h>\n"
          "#include <stdlib.h>\n#include <sys/wait.h>\n#include <unistd.h>\n"
          "#define KEEP __attribute__((noipa))\n" +
              source,
          compiler + " -w -O2 -g -pthread a.c");
  }

  // Without its times, its headings and its addresses.
  static std::string Calls(const std::string& tree) {
    const std::string lines = std::regex_replace(tree, std::regex("(^|\n)(#.*|.{10})"), "$1");
    return std::regex_replace(lines, std::regex("0x[0-9a-f]{6,}"), "ADDRESS");
  }
  std::string Tree(const std::string& patterns) const {
    return Calls(Run("trampc trace " + patterns + " -- ./a.out").out);
  }

  // What Python makes of `it`, which has the summary's objects by their functions.
  std::string Summary(const std::string& arguments, const std::string& expression) const {
    Run("trampc trace --summary --format json -o summary " + arguments);
    return Output(
        "python3 -c \"import json; it = {line['function']: line for line in "
        "map(json.loads, open('summary'))}; print(" +
        expression + ", end='')\"");
  }
};

TEST_CASE_FIXTURE(Traced, "the tree has arguments and results of every simple type") {
  Program(R"(
    struct two { long a, b; };
    KEEP double f_mix(signed char a, unsigned short b, float c, const char *d, void *e) { return c / 2; }
    KEEP const char *f_stack(struct two t, long a, long b, long c, long d, int e, long double x, int f) { return "ok\n\"\xff"; }
    KEEP void f_none(void) {}
    KEEP int f_last(const char *format, ...) { return -3; }
    KEEP int f_outer(const char *wild) {
      f_mix(-1, 65535, 0.25f, "café", 0), f_stack((struct two){}, 1, 2, 3, 4, -5, 6, 7), f_none();
      return f_last("0123456789012345678901234567890123456789012345678901234567890123456789", 1);
    }
    int main(void) { return f_outer((char *)8) + 3; })");
  CHECK(Tree("'f_*' f_none") == R"(
f_outer(0x8) {
  f_mix(-1, 65535, 0.25, "café", NULL) = 0.125
  f_stack(?, 1, 2, 3, 4, -5, ?, 7) = "ok\n\"\xff"
  f_none()
  f_last("0123456789012345678901234567890123456789012345678901234567890123"..., ...) = -3
} = -3
)");
  Output("strip -g a.out");
  CHECK(Tree("f_outer f_mix --signature 'int f_outer(long)'") ==
        "\nf_outer(8) {\n  f_mix(?)\n} = -3\n");
}

TEST_CASE_FIXTURE(Traced, "tail calls nest, and calls that a jump has left do not") {
  Program(R"(
    jmp_buf back;
    KEEP void f_leave(int n) { if (n) longjmp(back, 1); }
    KEEP void f_tail(int n) { f_leave(n); }
    int main(void) { for (volatile int i = 2; i >= 0; --i) if (!setjmp(back)) f_tail(i); })");
  CHECK(Tree("'f_*'") == R"(
f_tail(2) {
  f_leave(2)  /* did not return */
}  /* did not return */
f_tail(1) {
  f_leave(1)  /* did not return */
}  /* did not return */
f_tail(0) {
  f_leave(0)
}
)");
  CHECK(Summary("'f_*' '*setjmp' -- ./a.out",
                "it['f_tail']['calls'], it['f_tail']['returns'], it['_setjmp']['returns']") ==
        "3 1 None");
}

TEST_CASE_FIXTURE(Traced, "a call that a jump has left holds no later call, and no later time") {
  Program(R"(
    jmp_buf back;
    KEEP void f_leave(void) { longjmp(back, 1); }
    KEEP void f_later(void) {}
    KEEP void deeper(void) { f_later(); asm(""); }
    int main(int argc, char **argv) { if (!setjmp(back)) f_leave(); argc > 1 ? usleep(200000) : deeper(); asm(""); })");
  CHECK(Tree("'f_*'") == "\nf_leave()  /* did not return */\nf_later()\n");
  CHECK(Summary("'f_*' -- ./a.out sleep", "it['f_leave']['total_ns'] < 100e6") == "True");
}

TEST_CASE_FIXTURE(Traced, "it waits for a daemon, and sees how long another thread was blocked") {
  Program(R"(
    KEEP int f_late(void) { return 9; }
    KEEP void *f_block(void *p) { pause(); return p; }
    int main(void) {
      pthread_t thread;
      if (fork() != 0) return 0;
      pthread_create(&thread, 0, f_block, 0), usleep(400000), f_late();
    })");
  CHECK(Summary("'f_*' -- ./a.out", "it['f_late']['calls'], it['f_block']['total_ns'] > 50e6") ==
        "1 True");
}

TEST_CASE_FIXTURE(Traced, "a call is shown once, however many patterns mean its code") {
  Program(
      "KEEP int inner(int n) { return n; } int alias(int) __attribute__((alias(\"inner\")));"
      "int main(void) { return inner(0); }");
  Output("ln -s a.out link");
  CHECK(Tree("inner alias 'i*r'") == "\ninner(0) = 0\n");
  for (const std::string file : {"link", "a.out", "./link", "$PWD/a.out"})
    CHECK(Calls(Output("trampc trace " + file + ":inner -- ./link")) == "\ninner(0) = 0\n");
  CHECK(Contains(Run("trampc trace libc:malloc -- ./link").err,
                 "no loaded file matches `libc`; did you mean `libc.so.6`?"));
}

TEST_CASE_FIXTURE(Traced, "the summary adds up threads, and counts a recursion's time once") {
  Program(R"(
    KEEP void f_nap(void) { usleep(20000); asm(""); }
    KEEP void f_deep(int n) { n ? f_deep(n - 1) : f_nap(); asm(""); }
    KEEP int f_quick(int n) { return n; }
    void *work(void *p) { for (int i = 0; i < 1000; ++i) f_quick(i); return p; }
    int main(void) {
      for (int i = 0; i < 1000; ++i) {
        pthread_t threads[3];
        for (int t = 0; t < 3; ++t) pthread_create(&threads[t], 0, work, 0);
        for (int t = 0; t < 3; ++t) pthread_join(threads[t], 0);
      }
      f_deep(9);
    })");
  CHECK(Summary("--buffer 1 'f_*' -- ./a.out",
                "it['f_quick']['calls'], sum(b['calls'] for b in it['f_quick']['histogram']), "
                "it['f_deep']['calls'], it['f_nap']['self_ns'] >= 19e6, "
                "it['f_nap']['histogram'][0]['from_ns'] >= 2**24, "
                "abs(it['f_deep']['total_ns'] - it['f_deep']['self_ns'] - it['f_nap']['total_ns']) "
                "< 9") == "3000000 3000000 10 True True True");
  CHECK(std::regex_search(Output("trampc trace --summary f_nap -- ./a.out"),
                          std::regex("calls +total +self .*\n +1 +[0-9.]+ m?s .*█.*  f_nap\n")));
}

TEST_CASE_FIXTURE(Traced, "what a full buffer drops is counted") {
  Program(
      "KEEP int f(int n) { return n; } int main(void) { for (int i = 0; i < 50000; ++i) f(i); }");
  const Outcome outcome = Run("trampc trace --buffer 1 --format json f -- ./a.out");
  std::smatch dropped;
  REQUIRE(std::regex_search(outcome.err, dropped, std::regex("([0-9]+) calls were dropped")));
  CHECK(std::ranges::count(outcome.out, '\n') + std::stoi(dropped[1]) == 50000);
  CHECK_FALSE(Contains(outcome.out, "did not return"));
}

TEST_CASE_FIXTURE(Traced, "it reports after a crash, a kill and Ctrl-C") {
  Program(R"(
    KEEP int f_done(void) { return 1; }
    KEEP void f_end(int how) { how == 1 ? *(volatile int *)0 = 0 : how == 2 ? raise(SIGKILL) : (close(creat("ready", 0600)), pause()); asm(""); }
    int main(int argc, char **argv) { f_done(), f_end(argc); })");
  const std::string expected = "\nf_done() = 1\nf_end(";
  const Outcome crashed = Run("ulimit -c 0; trampc trace 'f_*' -- ./a.out");
  CHECK(Calls(crashed.out) == expected + "1)  /* under way */\n");
  CHECK(crashed.status == 128 + SIGSEGV);
  CHECK(Contains(crashed.err, "a signal ended the program: Segmentation fault"));
  CHECK(Calls(Run("trampc trace 'f_*' -- ./a.out kill").out).starts_with(expected + "2)"));
  Write("press.py", R"(
import os, pty, signal, sys, time
child, terminal = pty.fork()
if child == 0:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execvp("trampc", "trampc trace -o tree f_* -- ./a.out wait here".split())
while not os.path.exists("ready"): time.sleep(0.01)
os.write(terminal, b"\x03") if sys.argv[1] == "key" else os.kill(child, signal.SIGINT)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))");
  for (const std::string how : {"key", "kill"}) {
    CHECK(Run("rm -f ready tree; timeout 60 python3 press.py " + how).status == 128 + SIGINT);
    CHECK(Calls(Read("tree")).starts_with(expected + "3)"));
  }
}

TEST_CASE_FIXTURE(Traced, "it reports whatever the program has written over its record") {
  Program(R"(
    #include <string.h>
    KEEP int f(int n) { return n ? f(n - 1) + 1 : 0; }
    int main(int argc, char **argv) {
      char line[300];
      unsigned long *log = 0;
      f(5);
      for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "trampc-trace")) sscanf(line, "%p", &log);
      srand(atoi(argv[1]));
      for (int i = 0; i < 20; ++i) log[rand() % 300] = rand() % 3 ? rand() % 300 * 8 : -1UL << rand() % 64;
      _exit(0);
    })");
  const Outcome outcome =
      Run(R"(for seed in $(seq 15); do for way in --summary --format=text --format=perfetto; do
      timeout 20 trampc trace $way f -- ./a.out $seed >/dev/null 2>&1; [ $? -le 2 ] || echo $seed $way; done; done)");
  CHECK(outcome.out.empty());
}

TEST_CASE_FIXTURE(Traced, "a forked child is traced, and with --follow another program") {
  Program(R"(
    KEEP int f_split(void) { int child = fork(); asm(""); return child > 0; }
    KEEP int f_work(int n) { return n; }
    int main(int argc, char **argv) {
      if (argc > 1) return f_work(3), 0;
      if (f_split()) return wait(0), f_work(1), 0;
      f_work(2), execl("./a.out", "./a.out", "again", NULL);
    })");
  const std::string both = "\nf_split() = 1\nf_work(1) = 1\n\nf_work(2) = 2\n";
  CHECK(Tree("'f_*'") == both);
  CHECK(Tree("--follow 'f_*'") == both + "\nf_work(3) = 3\n");
  CHECK(Summary("--follow 'f_*' -- sh -c './a.out; ./a.out'",
                "it['f_work']['calls'], it['f_split']['calls'], it['f_split']['returns']") ==
        "6 2 2");
}

TEST_CASE_FIXTURE(Traced,
                  "the format for Perfetto has an event for each call, inside its caller's") {
  Program(R"(
    namespace shop { KEEP int pay(const char *card) { return 1; } KEEP int buy(int n) { return pay("a\"b") + n; } }
    int main() { shop::buy(2); })",
          "g++");
  CHECK(Output(R"sh(trampc trace --format perfetto -o t.json 'shop::*' -- ./a.out; python3 -c "
import json
a, b = [it for it in json.load(open('t.json'))['traceEvents'] if it['ph'] == 'X']
print(a['name'], b['name'], b['args'], a['ts'] <= b['ts'] and b['ts'] + b['dur'] <= a['ts'] + a['dur'], a['tid'] == b['tid'])")sh") ==
        R"(shop::buy shop::pay {'card': '"a\\"b"', '(result)': '1'} True True)"
        "\n");
}

TEST_CASE_FIXTURE(Traced, "it needs no compiler, and says what is wrong") {
  Program(
      "KEEP int parse(void) { return 3; } int main(int argc, char **argv) { return argc > 1 ? "
      "parse() : 0; }");
  CHECK(Run("CC=false trampc trace parse -- ./a.out call").status == 3);
  const Outcome misspelt = Run("trampc trace prase -- ./a.out");
  CHECK(misspelt.status == 1);
  CHECK(misspelt.err == "trampc: error: no function matches `prase`; did you mean `parse`?\n");
  for (const std::string arguments :
       {"parse", "-- ./a.out", "'' -- ./a.out", "parse -- ./absent", "--buffer 0 parse -- ./a.out",
        "--summary --format perfetto parse -- ./a.out", "-o absent/report parse -- echo ran"}) {
    const Outcome outcome = Run("trampc trace " + arguments);
    CHECK_MESSAGE((outcome.status == 2 && outcome.out.empty() && !outcome.err.empty()), arguments);
  }
  for (const std::string probe :
       {"grep '^Sig[BIC]' /proc/self/status", "env", "sh -c 'ls /proc/self/fd'"})
    CHECK(Run("trampc trace -o report exit -- " + probe).out == Run(probe).out);
}

}  // namespace
}  // namespace trampc::testing
