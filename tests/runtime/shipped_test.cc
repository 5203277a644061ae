// The system's own programs, with every function of theirs and of their libraries hooked.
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

}  // namespace
}  // namespace trampc::testing
