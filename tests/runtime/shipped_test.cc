// The system's own programs, with every function of theirs and of their libraries hooked.
#include <fmt/format.h>

#include <random>

#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

TEST_CASE_FIXTURE(Hooked, "real programs give the same output") {
  Write("a.py", R"(
import hashlib, json, re, threading, zlib
threads = [threading.Thread(target=lambda: sum(range(9999))) for _ in range(3)]
[it.start() for it in threads], [it.join() for it in threads]
print(json.dumps([1.5, 2**80]), re.sub("a+", "b", "caat"), hashlib.sha256(zlib.compress(b"x" * 999)).hexdigest())
)");
  Write("a.pl",
        R"(my %h; $h{$_ % 7} += sqrt for 1..999; eval { die "x\n" }; printf "%s%.3f", $@, $h{3})");
  Write("a.sh", R"sh(for i in {1..20}; do echo $((i * i)) | { read x; printf "$x "; }; done
                     trap 'echo caught' USR1; kill -USR1 $$; echo $(echo a))sh");
  Write("a.sql",
        "with recursive c(x) as (select 1 union all select x + 1 from c limit 999) "
        "select sum(x * 1.5), length(group_concat(x)) from c;");
  Output("git init -q; git add a.*; git -c user.name=a -c user.email=a@example.org commit -qm a");
  for (const std::string command : {"python3 a.py", "perl a.pl", "bash a.sh",
                                    "sqlite3 :memory: '.read a.sql'", "git log -p --stat"}) {
    CAPTURE(command);
    const Outcome traced = Run("trampc trace --summary -o report '*:*' -- " + command);
    CHECK(traced.status == 0);
    CHECK(traced.out == Output(command));
    CHECK(std::stoi(Output("wc -l <report")) > 300);
  }
  // These hooks call out, and have the functions' signatures wherever those are known.
  const Outcome outcome = Under(R"(
    static _Atomic long calls;
    SEC("fsession/*:*") int any(uint64_t *ctx) { char text[9]; return snprintf(text, 9, "%g", 1.0 * ++calls); }
    SEC("perfhook:record_end") void end(void *r) { printf("%d", calls > 10000); })",
                                "perl a.pl");
  CHECK(outcome.out == Output("perl a.pl") + "1");
}

// Each begins with a few short instructions, in any alignment, and has branches that go either way.
std::string RandomFunctions(int count) {
  constexpr const char* kFirst[] = {"endbr64", "", "", ""};
  constexpr const char* kSteps[] = {"xor esi, edi",
                                    "add rdi, rdi",
                                    "inc edi",
                                    "xchg eax, edi",
                                    "add edi, [rip + one]",
                                    "imul edi, [rip + one], 77",
                                    "stc; adc edi, esi",
                                    "add rdi, 0x12345",
                                    "test dil, 1; jz 8f",
                                    "cmp edi, esi; ja 8f",
                                    "jmp 7f; ud2; 7:",
                                    "call helper",
                                    "dec dl; jns 6b",
                                    "nop",
                                    "lea rsi, [rip + one]; mov esi, [rsi]"};
  std::mt19937 random(19);
  std::string text =
      ".intel_syntax noprefix\n.section .note.GNU-stack, \"\", @progbits\n.text\n"
      "helper: lea edi, [rdi + 2 * rdi]; ret\n";
  std::string table = ".data\none: .long 0x1234567\n.globl all\nall:\n";
  for (int i = 0; i < count; ++i) {
    const std::string name = "random" + std::to_string(i);
    const unsigned pushes = random() % 3;
    if (random() % 2 != 0) text += ".balign 16\n";
    text += fmt::format(".type {0}, @function\n{0}: {1}\n", name, kFirst[random() % 4]);
    if (pushes > 0) text += "push rbx\n";
    if (pushes > 1) text += "push r12\n";
    text += "6:";
    for (unsigned steps = 1 + random() % 4; steps > 0; --steps)
      text.append(kSteps[random() % std::size(kSteps)]).append("\n");
    text += "not edi\n8: lea eax, [rax + rdi]; add eax, esi\n";
    if (pushes > 1) text += "pop r12\n";
    if (pushes > 0) text += "pop rbx\n";
    text += fmt::format("ret\n.size {0}, . - {0}\n", name);
    table += ".quad " + name + "\n";
  }
  return text + table + ".quad 0\n";
}

TEST_CASE_FIXTURE(Hooked, "random functions give the same results, and run their hooks once") {
  Write("random.s", RandomFunctions(400));
  Build("a.c", R"(
    #include <pthread.h>
    #include <stdio.h>
    #include <trampc/runtime.h>
    extern int (*all[])(int, int, int, ...);
    static long hooks;
    static int count(uint64_t *ctx) { return hooks += snprintf(0, 0, "%g", 1.0); }
    static void *idle(void *p) { return p; }
    static void quiet(const char *message, void *user) {}
    int main(int argc, char **argv) {
      static int expected[400][4];
      pthread_t thread;
      struct tramp_link *link;
      for (int i = 0; i < 1600; ++i) expected[i / 4][i % 4] = all[i / 4](i, 800, 2);
      if (argc > 1) pthread_create(&thread, 0, idle, 0);
      tramp_on_warning(quiet, 0);
      tramp_attach(&(struct tramp_request){TRAMP_FSESSION, TRAMP_RAW, "a.out:random*", .hook = count}, 1, &link);
      for (int i = 0; i < 1600; ++i) if (expected[i / 4][i % 4] != all[i / 4](i, 800, 2)) return printf("random%d", i / 4);
      printf("%d %d", hooks == 8 * tramp_link_functions(link), tramp_link_functions(link) > 340);
    })",
        "gcc -O2 -pthread -I $ROOT/runtime/include a.c random.s $ROOT/runtime/libtrampc.so.0 "
        "-Wl,-rpath,$ROOT/runtime");
  CHECK(Run("./a.out").out == "1 1");
  CHECK(Run("./a.out threads").out == "1 1");
}

TEST_CASE_FIXTURE(Hooked, "nearly all of the C library can be hooked, among threads too") {
  for (const std::string option : {"", "--threads"}) {
    const std::string counts =
        Output("trampc functions $(cc -print-file-name=libc.so.6) " + option + " 2>&1 >/dev/null");
    const double hookable = std::stod(counts);
    CHECK_MESSAGE(hookable / std::stod(counts.substr(counts.find("of") + 2)) >= 0.994, counts);
    CHECK(hookable > 2000);
  }
}

TEST_CASE_FIXTURE(Hooked, "a library's function that cannot be patched is hooked through the GOT") {
  Write("lib.s", R"(
    .section .note.GNU-stack, "", @progbits
    .text
    .globl spin; .type spin, @function
    spin: 0: call 1f; test %eax, %eax; jz 0b; ret
    1: lea 1(%rdi), %eax; ret
    .size spin, . - spin
  )");
  Build("a.c", "int spin(int); int main(void) { return spin(41); }",
        "cc -shared lib.s -o lib.so; cc a.c ./lib.so");
  CHECK(Contains(Output("trampc functions lib.so spin"), "  got        spin  [it loops back"));
  CHECK(
      Said(Showing("fexit.raw/spin", "ctx[14]"))
          .starts_with("42 trampc: warning: calls of `spin` from within lib.so or through dlsym go "
                       "unseen: it loops back"));
}

TEST_CASE_FIXTURE(Hooked,
                  "a name means a function that the system keeps to itself only with its file") {
  Build("a.c", "#include <stdlib.h>\nint main(void) { free(malloc(99)); }", "cc -fno-builtin a.c");
  if (Run("trampc functions $(cc -print-file-name=libc.so.6) _int_malloc").status != 0) {
    MESSAGE("skipped: the C library has no debug file");
    return;
  }
  CHECK(
      Contains(Said(Showing("fentry/_int_malloc")), "if you mean it, write libc.so.6:_int_malloc"));
  CHECK(Said(Showing("fentry/libc.so*:_int_malloc", "ctx[1]")).ends_with("99 "));
}

TEST_CASE_FIXTURE(Hooked, "a hook stays out of the C library where it would enter that again") {
  Build("a.c", R"(
    #include <stdio.h>
    #include <unistd.h>
    int main(void) { write(1, "a ", 2), printf("b "), fflush(stdout); })",
        "cc a.c");
  const auto telling = [](const std::string& section, const std::string& call) {
    return "#include <unistd.h>\nSEC(\"" + section + "\") int h(uint64_t *ctx) { return " + call +
           "; }";
  };
  const std::string printing = R"(printf("- ") + fflush(stdout))";
  CHECK(Said(telling("fentry/write", R"(write(1, "- ", 2))")) == "- a - b ");
  CHECK(Said(telling("fentry.got/write", printing)) == "- a b ");
  CHECK(Said(telling("fentry/write", printing))
            .starts_with(
                "- a b trampc: warning: a hook on `write` calls `fflush`, from within which"));
  CHECK(Contains(Said(telling("fentry.got/read", "0")), "no file imports `read`"));
  CHECK(Contains(Said(telling("fentry.rwa/write", "0")), "unknown suffix `.rwa`"));
}

TEST_CASE_FIXTURE(Hooked, "what is jumped to in the middle of a function is not hooked as one") {
  Write("a.s", R"(
    .intel_syntax noprefix
    .section .note.GNU-stack, "", @progbits
    .text
    .globl pick
    pick: .cfi_startproc
      mov qword ptr [rsp - 8], 42
      lea rdx, [rip + .Ltable]; movsxd rax, dword ptr [rdx]; add rax, rdx; jmp rax
    .cfi_endproc
    .cfi_startproc
    0: mov rax, [rsp - 8]; ret
    .cfi_endproc
    .section .rodata
    .Ltable: .long 0b - .Ltable
  )");
  Build("a.c", R"(
    int pick(void);
    __attribute__((noipa)) int go(int n) { static void *to[] = {&&a, &&b}; volatile int kept = pick(); goto *to[n]; a: return 0; b: return kept; }
    int main(int argc, char **argv) { return go(argc); })",
        "gcc -O2 -s -fcf-protection=none -mindirect-branch=thunk a.c a.s");
  CHECK(Run("trampc trace 'a.out:*' -- ./a.out").status == 42);
}

TEST_CASE_FIXTURE(Hooked, "a typed exit hook is refused where dlsym would take it for the caller") {
  Build("a.c", R"(
    #include <dlfcn.h>
    __attribute__((noipa)) void *next(const char *name) { return dlsym((void *)-1, name); }
    int main(void) { return !next("puts"); })",
        "gcc -O2 -g a.c");
  CHECK(Contains(Said(Showing("fexit/next")), "it reads its return address"));
}

TEST_CASE_FIXTURE(Hooked, "arguments of any width pass through a library that only jumps on") {
  if (!__builtin_cpu_supports("avx")) {
    MESSAGE("skipped: the processor has no AVX");
    return;
  }
  const std::string type =
      "typedef double V __attribute__((vector_size(32))); V inner(V), outer(V);";
  Build("lib.c", type + "V outer(V x) { return inner(x); }",
        "gcc -O2 -mavx -shared -fPIC lib.c -o lib.so");
  Build(
      "a.c",
      type + "V inner(V x) { return x + x; } int main(void) { return outer((V){1, 2, 3, 4})[3]; }",
      "gcc -O2 -mavx a.c ./lib.so");
  CHECK(
      Under(
          R"(SEC("fsession.raw/outer") int h(uint64_t *ctx) { __asm__("vzeroupper"); return 0; })")
          .status == 8);
}

TEST_CASE_FIXTURE(Hooked, "a raw exit hook beside a collector that scans stacks is warned of") {
  Build("a.c", "void GC_malloc(void) {} int main(void) {}", "cc -g -rdynamic a.c");
  CHECK(Said(Showing("fexit.raw/main", "1"))
            .starts_with("1 trampc: warning: the garbage collector in a.out"));
  CHECK(Said(Showing("fexit/main", "1") + Showing("fentry.raw/main", "2")) == "2 1 ");
}

}  // namespace
}  // namespace trampc::testing
