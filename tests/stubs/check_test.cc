// The bundled stubs pass `check`, and fail it for each fault that is planted in them.
#include <fmt/format.h>

#include <vector>

#include "tests/stubs/planted.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

TEST_CASE("every case of a stub that takes no signature passes, with no waiver") {
  for (const std::string stub : {"fentry", "return", "resolver", "regs", "fiber"}) {
    const Outcome outcome = Scratch().Run("trampc check --strict --no-waivers stub-" + stub);
    CHECK_MESSAGE(outcome.status == 0, outcome.out);
    CHECK(outcome.err.empty());
  }
}

TEST_CASE("a search of the signatures finds no fault, and is not called a proof") {
  for (const std::string stub : {"closure", "to-microsoft", "from-microsoft"}) {
    const std::string report = Scratch().Output("trampc check --no-waivers stub-" + stub);
    CHECK(Contains(report, ": no findings in "));
    CHECK(Contains(report, "the proof does not model"));
  }
}

TEST_CASE("the return trampoline keeps a result of any type") {
  const Scratch scratch;
  scratch.Write("typed.tramp", R"(extends "stub-return"
    import "sysv"
    replace caller { convention: maybe_misaligned; has_return_address: false; after_body: true })");
  CHECK(Contains(scratch.Output("trampc check typed.tramp --quick"), ": no findings in "));
  ExpectFound(
      scratch,
      {"stub-return", "$a replace block empty_x87(area) {}",
       "the x87 stack must be empty at a call [callee]", "--signature 'long double f(void)'"},
      "typed.tramp", "typed.tramp");
}

// The context takes a register, so which argument goes where changes as the registers run out.
TEST_CASE("the closure is right for each three arguments that come as the registers run out") {
  const std::vector<const char*> types = {"short", "double", "struct { long a, b; }",
                                          "struct { long a; double b; }",
                                          "struct { double a, b; }"};
  std::string signatures;
  for (int generals = 3; generals <= 6; ++generals) {
    for (int vectors = IsShortRun() ? 7 : 4; vectors <= 8; ++vectors) {
      std::string first;
      for (int i = 0; i < generals + vectors; ++i) first += i < generals ? "long, " : "double, ";
      for (size_t n = 0; n < 125; ++n) {
        signatures += fmt::format("void f({}{}, {}, {}, double, double)\n", first, types[n % 5],
                                  types[n / 5 % 5], types[n / 25]);
      }
    }
  }
  const Scratch scratch;
  scratch.Write("signatures", signatures);
  CHECK(Contains(scratch.Output("trampc check stub-closure --signatures signatures"),
                 IsShortRun() ? "no findings in 1000 given" : "no findings in 2500 given"));
}

TEST_CASE("a thunk refuses what it cannot pass rightly") {
  const auto refusal = [](const std::string& options) {
    const Outcome outcome = Scratch().Run("trampc emit stub-to-microsoft " + options);
    CHECK_MESSAGE(outcome.status == 1, options);
    return outcome.err;
  };
  CHECK(Contains(refusal("--signature 'int f(char *, ...)'"), "variadic"));
  CHECK(Contains(refusal("--compiler gcc --signature 'void f(struct {})'"), "has no rule"));
  for (const std::string prototype :
       {"void f(__m64)", "void f(__float128)", "long double f(void)", "__m256 f(void)"})
    CHECK(Contains(refusal("--signature '" + prototype + "'"), "--compiler gcc takes"));
}

TEST_CASE("each planted fault is found") {
  const std::vector<Planted> faults = {
      {"stub-fentry", "s/^  leave/  mov into_caller, 0; leave/",
       "overwrites the return address into the caller [bounds]"},
      {"stub-fentry", "s/^  leave/  mov into_function, 0; leave/",
       "overwrites the return address into the function [bounds]"},
      {"stub-fentry", "s/^  leave/  mov into_caller, rdi; leave/",
       "overwrites the return address into the caller [bounds]"},
      {"stub-fentry", "s/realign slack, 16/realign slack, 8/",
       "at this call, rsp is not known to be a multiple of 16 [stack_alignment]"},
      {"stub-fentry", R"(s/on_entry\(into_function,/on_entry(into_caller,/)",
       "the return address into the function in rdi, but finds the return address into the caller "
       "[callee]"},
      {"stub-fentry", "/mov r, wide/d",
       "xmm0 should hold the caller's xmm0, but holds a value that was spoiled [arguments]"},
      {"stub-regs", "s/pop return_address; popf/pop return_address; lea rsp, return_address/",
       "the flags may not be the caller's [callee_saved]"},
      {"stub-regs", "s/pop return_address; popf/pop return_address/",
       "rsp is not back at the return address: it points at the saved flags [stack_pointer]"},
      {"stub-regs", "s/pop return_address; popf/pop rax; popf/",
       "the return address has been replaced with some other value [stack_pointer]"},
      {"stub-regs", "s/pop return_address; popf/lea rsp, regs.flags; popf/",
       "the return address has been replaced with some other value [stack_pointer]"},
      {"stub-regs", "s/pop return_address; popf/pop return_address; mov return_address, 0; popf/",
       "overwrites the return address into the caller [bounds]"},
      {"stub-regs",
       R"(s/\{ push r \}/{ push r == rdi ? rsi : r == rsi ? rdi : r }/;s/\{ pop r \}/{ pop r == rdi ? rsi : r == rsi ? rdi : r }/)",
       "the caller's rsi in `regs.general[13]`, but finds the caller's rdi [callee]"},
      {"stub-regs", R"(s/\{ pop r \}/{ pop r == r12 ? r13 : r == r13 ? r12 : r }/)",
       "r12 should hold the caller's r12, but holds the caller's r13 [callee_saved]"},
      {"stub-regs", R"(s/\{ pop r \}/{ pop r == rbx ? rax : r }/)",
       "rbx should hold the caller's rbx, but holds the address of `regs` [callee_saved]"},
      {"stub-regs", R"(s/\{ pop r \}/{ if r == r12 { add rsp, 8 } else { pop r } }/)",
       "r12 should hold the caller's r12, but holds some other value [callee_saved]"},
      {"stub-regs", "/^  cld/d", "the direction flag must be clear at a call [callee]"},
      {"stub-regs", "/restore_state/d",
       "zmm0 should hold the caller's xmm0, but holds a value that was spoiled [callee_saved]"},
      {"stub-regs", "s/realign slack, 64/realign slack, 32/",
       "`xsave64` traps unless `state` is aligned, and its address is not known to be a multiple "
       "of 64 [trap]"},
      {"stub-return", R"(s/mov rax, results\[0\]/mov rax, results[1]/)",
       "rax should hold the caller's rax, but holds the caller's rdx [callee_saved]"},
      {"stub-return", "s/jmp r11/jmp rdx/",
       "control should go to `destination`, but goes to the caller's rdx [stack_pointer]"},
      {"stub-return", "s/jmp r11/ret/",
       "control should go to `destination`, but goes to the caller's stack word 0 [stack_pointer]"},
      {"stub-return", "s/jmp r11/push rax; jmp r11/",
       "this leaves rsp 8 bytes too low [stack_pointer]"},
      {"stub-resolver", "s/add rsp, 16/add rsp, 8/",
       "rsp is not back at the return address: it points at the caller's pushed word 1 "
       "[stack_pointer]"},
      {"stub-resolver", R"(s/resolve\(module, position\)/resolve(position, module)/)",
       "the caller's pushed word 0 in rdi, but finds the caller's pushed word 1 [callee]"},
      {"stub-resolver", "/mov r, general/d",
       "rdi should hold the caller's rdi, but holds a value that was spoiled [arguments]"},
      {"stub-resolver", "/restore_state/d",
       "zmm0 should hold the caller's xmm0, but holds a value that was spoiled [arguments]"},
      {"stub-resolver", "s/-> r11/-> r10/", "r11 is read, but no longer holds its value [spoiled]"},
      {"stub-fiber", "s/mov rdx, rsi/mov rdx, rdi/",
       "rdx should hold the caller's rsi in the other fiber, but holds the address of `fiber` on "
       "the other stack [result]"},
      {"stub-fiber", "/ldmxcsr/d", "mxcsr may not be the caller's [callee_saved]"},
      {"stub-fiber",
       R"(s/\{ mov r, fiber.general\[index\(r\)\] \}/{ if r != r14 { mov r, fiber.general[index(r)] } }/)",
       "r14 should hold the caller's r14, but holds the caller's r14 in the other fiber "
       "[callee_saved]"},
      {"stub-fiber", R"(s/frame_size \+ 8/frame_size/)",
       "this leaves rsp 8 bytes too low [stack_pointer]"},
      {"stub-fiber",
       "/^  mov rcx, return_address/d;s/^  mov rax, rsp/  mov rax, rsp; mov rcx, return_address/",
       "the return address has been replaced with the return address into the caller in the other "
       "fiber [stack_pointer]"},
      {"stub-fiber", "/^  mov rsp, rdi/d",
       "rax should hold the address of `fiber` on the other stack, but holds the address of "
       "`fiber` [result]"},
      {"stub-closure", "s/mov first, mem/lea first, mem/",
       "rdi should hold a word of the caller's memory, but holds `context` [arguments]",
       "--signature 'void f(void)'"},
      {"stub-closure",
       R"(s/reverse\(shifted where is_general\(it\)\)/shifted where is_general(it)/)",
       "rdx should hold argument word 1 (the caller's rsi), but holds argument word 0 (the "
       "caller's rdi) [arguments]",
       "--signature 'void f(int, int)'"},
      {"stub-closure", R"(s/\? reverse\(vectors\) :/? vectors :/)",
       "xmm2 should hold argument word 9 (the caller's xmm1), but holds argument word 8 (the "
       "caller's xmm0) [arguments]",
       "--signature 'void f(long, long, long, long, __int128, struct { float a, b; int c; }, "
       "double, double)'"},
      {"stub-to-microsoft", "s/^  outgoing:.*/  outgoing: u64[0]/",
       "the callee may overwrite its home words, just above its return address, and with that the "
       "return address into the caller [bounds]",
       "--signature 'void f(int)'"},
      {"stub-to-microsoft", "/^  pass_result/d",
       "rax should hold the result, but holds some other value [result]",
       "--signature '__int128 f(void)'"},
      {"stub-from-microsoft", "$a replace let spoiled = [rsi, rdi]",
       "xmm6 should hold the caller's xmm6, but holds a value that was spoiled [callee_saved]",
       "--signature 'void f(void)'"},
      {"stub-from-microsoft", "$a replace let is_narrow(a) = false",
       "dil holds its argument, but not sign-extended to edi [arguments]",
       "--signature 'void f(char)'"},
      {"stub-from-microsoft",
       "$a replace block copy_bytes(to, from, size) { super to, from, (size + 7) / 8 * 8 }",
       "this loads from [r10+0], but the argument there has 3 bytes [bounds]",
       "--signature 'void f(struct { char a[3]; })'"},
  };
  const Scratch scratch;
  scratch.Output("cp -L $ROOT/specs/stubs/* . && chmod u+w *");
  for (const Planted& fault : faults)
    ExpectFound(scratch, fault, fault.spec + ".tramp", fault.spec + ".tramp");
}

}  // namespace
}  // namespace trampc::testing
