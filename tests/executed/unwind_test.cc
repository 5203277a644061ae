// Single-steps stubs in a real program, and has the system's unwinder find their caller each time.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// Prints how many instructions of the stub ran, and at how many of them the unwinder was wrong.
constexpr const char* kStepper = R"(
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unwind.h>
extern char stub[], back[];
void hook(long *word) { if (word != (long *)2) *word = 1; }
void step_through(void);
__asm__("step_through: push %rbx; push %rbp; push %r12\n"
        "mov $3, %ebx; mov $6, %ebp; mov $12, %r12d; mov $2, %edi\n"
        "pushf; orq $0x100, (%rsp); popf; call stub\n"
        "back:; pushf; andq $~0x100, (%rsp); popf; pop %r12; pop %rbp; pop %rbx; ret");
static int steps, right;
static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
  if (_Unwind_GetIP(frame) != (_Unwind_Ptr)back) return _URC_NO_REASON;
  right += _Unwind_GetGR(frame, 3) == 3 && _Unwind_GetGR(frame, 6) == 6 && _Unwind_GetGR(frame, 12) == 12;
  return _URC_END_OF_STACK;
}
static void on_step(int number, siginfo_t *info, void *context) {
  char *at = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  if (at < stub || at >= stub + SIZE) return;
  ++steps;
  _Unwind_Backtrace(visit, 0);
}
int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
  step_through();
  printf("%d %d\n", steps, steps - right);
}
)";

void ExpectRightAtEachStep(const std::string& code, int steps, const std::string& frame = "") {
  INFO(code);
  const Scratch scratch;
  scratch.Write("main.c", kStepper);
  scratch.Write("stub.tramp", "input hook: address\ncaller { has_body: false }\nblock main {\n" +
                                  code + "\n}\n" + frame);
  const std::string each = std::to_string(steps) + " 0\n";
  CHECK(scratch.Output(R"sh(
    trampc emit stub.tramp --symbol stub --format object -o made.o
    trampc emit stub.tramp --symbol stub --format asm -o made.S
    size=0x$(nm -S made.o | awk '$4 == "stub" { print $2 }')
    for made in made.o made.S; do gcc -no-pie -DSIZE=$size main.c $made -o run; ./run; done)sh") ==
        each + each);
}

TEST_CASE("unwind rules follow what `bytes` do, also between the instructions of one line") {
  ExpectRightAtEachStep(R"(bytes "9c"; call hook; bytes "9d"; ret)", 4);
  // push rbx; push r12; push rax; xor ebx, ebx; mov r12d, ebx. Then the pops.
  ExpectRightAtEachStep(
      R"(bytes "53 41 54 50 31 db 41 89 dc"; call hook; bytes "58 41 5c 5b"; ret)", 10);
}

TEST_CASE("unwind rules cover a branch on what a routine wrote") {
  ExpectRightAtEachStep(
      "push 0; mov rdi, rsp; call hook; cmp mem[rsp], 0; je done; push rbx; mov ebx, 1; pop rbx\n"
      "done:; pop rax; ret",
      10);
}

TEST_CASE("unwind rules follow a frame that hangs on another register") {
  ExpectRightAtEachStep(
      "push rbx; mov rbx, rsp; and rsp, -64; call hook; mov rsp, rbx; pop rbx; ret", 7);
}

TEST_CASE("unwind rules find the caller through an rsp that only the stack still has") {
  const std::string frame = R"(frame {
    --- entry ---
    slack: u8[dynamic]; old_rsp: u64; saved_rbx: u64
  })";
  ExpectRightAtEachStep(
      "mov rax, rsp; and rsp, -32; push rax -> old_rsp; push rbx; xor ebx, ebx; xor eax, eax\n"
      "call hook; mov rbx, saved_rbx; mov rsp, old_rsp; ret",
      10, frame);
}

TEST_CASE("unwind rules follow a frame in the red zone, and one whose size is read at run time") {
  ExpectRightAtEachStep("mov kept, r12; xor r12d, r12d; mov r12, kept; ret", 4,
                        "frame { --- entry ---; --- rsp ---; kept: u64 }");
  ExpectRightAtEachStep(
      "push r12; mov r12, rsp; shl rdi, 5; sub rsp, rdi; rsp holds &area; mov area[63], 0\n"
      "mov edi, 2; call hook; mov rsp, r12; pop r12; ret",
      10, "frame { --- entry ---; kept: u64; area: u8[dynamic] }\non entry { rdi holds 2 }");
}

TEST_CASE("unwind rules go by each callee's contract") {
  ExpectRightAtEachStep(
      "test rdi, rdi; jnz fine; push rax; call stop\nfine:; push rax; call hook; pop rax; ret", 6,
      "input stop: code(e) spelled \"hook\"\nextern e { aborts }");
  const Scratch scratch;
  scratch.Write("a.tramp", R"(import "conventions"
    convention wild { like: sysv; spoils: [rbp] }
    input f: code(e); extern e { follows wild }
    input g: code(m); extern m { follows microsoft }
    caller { convention: microsoft; has_body: false }
    block main {
      push rbp; mov rbp, rsp; call f
      mov rsi, rsp; and rsp, -32; sub rsp, 32; call g
      mov rsp, rsi; pop rbp; ret
    })");
  const std::string text = scratch.Output(
      "trampc emit a.tramp --format asm | grep -o 'cfi_def_cfa.*\\|call.*[fg]' | tr -s ' \\t\\n' ' "
      "'");
  CHECK_MESSAGE(Contains(text, "cfi_def_cfa %rsp, 16 call"), text);
  CHECK_MESSAGE(Contains(text, "cfi_def_cfa %rsi, 16 call"), text);
}

TEST_CASE("where the return address or the caller is lost, the rules say so") {
  for (const std::string code :
       {"pop rax; push rbx; nop; pop rbx; push rax; ret", "mov rsp, rdi; nop; ret"}) {
    const Scratch scratch;
    scratch.Write("a.tramp", "caller { has_body: false }\nblock main { " + code + " }");
    const std::string text =
        scratch.Output("trampc emit a.tramp --format asm | sed '/nop/q' | grep rip | tail -n 1");
    CHECK_MESSAGE(Contains(text, ".cfi_undefined"), code);
  }
}

TEST_CASE("unwind rules follow loops, code out of line, and calls within the code") {
  ExpectRightAtEachStep(
      "push rbp; mov rbp, rsp; mov ecx, 3\nagain:; push rcx; dec ecx; jnz again; leave; ret", 14);
  ExpectRightAtEachStep(
      "push r12; test rdi, rdi; jnz slow\ndone:; pop r12; ret\nslow:; xor r12d, r12d; call inner; "
      "jmp done\n"
      "inner:; ret",
      9);
}

}  // namespace
}  // namespace trampc::testing
