// Stubs in ELF files, under the bundled contracts.
#include <fmt/format.h>

#include "tests/audit/audits.h"
#include "tests/lift/assembly.h"

namespace trampc::testing {
namespace {

const std::string kSave =
    "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push rax; push r11\n";
const std::string kRestore =
    "\npop r11; pop rax; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi\n";
const std::string kFloating =
    "void f(double);void f(__m128);void f(__m256);void f(__m512);void f(const char*, ...);";

std::string Around(const std::string& middle) { return kSave + middle + kRestore + "ret"; }

nlohmann::json AuditStub(const std::string& contract, const std::string& body,
                         const std::string& rest = "") {
  const Scratch scratch;
  Assemble(scratch, "stub", body, rest);
  return AuditOne(scratch, contract + " --binary stub.o --symbol stub");
}

TEST_CASE("a stub gets one verdict in every kind of file") {
  const Scratch scratch;
  Assemble(scratch, "stub",
           ".cfi_startproc; .cfi_undefined rip\n" + Around(R"(
      inc qword ptr [rip + count]; inc qword ptr fs:[0x300]
      call hook@PLT; call qword ptr [rip + hook@GOTPCREL]; call qword ptr [rip + count])") +
               "\n.cfi_endproc",
           ".bss; count: .quad 0; .section .note.GNU-stack");
  scratch.Output(R"(
    echo 'void hook(void) {}' | gcc -shared -xc - -o libhook.so
    echo 'int main(void) {}' >main.c
    ar rcs stub.a stub.o; gcc -shared stub.o -o stub.so
    gcc main.c stub.o libhook.so -o pie; gcc -no-pie main.c stub.o libhook.so -o fixed
    objcopy --only-keep-debug pie pie.debug; objcopy -S --add-gnu-debuglink=pie.debug pie stripped)");
  for (const std::string file : {"stub.o", "stub.a", "stub.so", "pie", "fixed", "stripped"}) {
    CAPTURE(file);
    const std::string stub = "entry-stub --symbol stub --binary " + file;
    ExpectVerdict(AuditOne(scratch, stub + " --signature 'int f(long, char*)'"), "kept");
    CHECK(Unsafe(AuditOne(scratch, stub)) == kFloating);
  }
}

TEST_CASE("with no signature, the shortest prototype that breaks is shown") {
  const nlohmann::json audit = AuditStub("entry-stub", "xor r8d, r8d; xorps xmm2, xmm2; ret");
  CHECK(Contains(Unsafe(audit),
                 "void f(long, long, long, long, long);void f(double, double, double);"));
  CHECK(audit["findings"][0]["prototype"] == "void f(long, long, long, long, long)");
  ExpectVerdict(AuditStub("entry-stub", "xor r11d, r11d; xorps xmm8, xmm8; ret"), "kept");
}

TEST_CASE("entry-stub") {
  const std::string contract = "entry-stub --signature 'void f(long)'";
  ExpectVerdict(AuditStub(contract, "push rdi; call hook; pop rdi; ret"), "broken",
                "rsp is 8 more than a multiple of 16");
  ExpectVerdict(AuditStub(contract, "jmp hook"), "broken", "rdi should hold argument word 0");
  ExpectVerdict(AuditStub(contract, "xor ebx, ebx; ret"), "broken",
                "rbx should hold the caller's rbx");
  ExpectVerdict(AuditStub(contract, "mov [rsp + 8], rdi; ret"), "broken",
                "overwrites the return address into the caller");
  ExpectVerdict(AuditStub(contract, "add rsp, 8; ret"), "broken", "the body has not run");
  ExpectVerdict(AuditStub(contract, "std; ret"), "broken", "the direction flag may be set");
  ExpectVerdict(AuditStub(contract, "nop"), "broken", "runs past its end");
  ExpectVerdict(AuditStub(contract, "mov rax, [rbp + 8]; ret"), "unknown",
                "it is not known where [rbp+8] points");
  // What is pushed and popped only to align the stack may be anything.
  ExpectVerdict(
      AuditStub(
          contract,
          "push rdi; sub rsp, 8; call hook; pop rcx; push r8; call hook; pop rcx; pop rdi; ret"),
      "kept");
  ExpectVerdict(AuditStub(contract, "xor r10d, r10d; ret"), "kept");
  ExpectVerdict(AuditStub(contract + " --set static_chain=true", "xor r10d, r10d; ret"), "broken",
                "r10 should hold");
}

TEST_CASE("exit-stub") {
  const std::string stub =
      "push rax; push rdx; sub rsp, 24; movups [rsp], xmm0; call hook\n"
      "movups xmm0, [rsp]; add rsp, 24; pop rdx; pop rax; ret";
  CHECK(Unsafe(AuditStub("exit-stub", stub)) ==
        "_Complex double f(void);long double f(void);_Complex long double f(void);__m256 "
        "f(void);__m512 f(void);");
  ExpectVerdict(AuditStub("exit-stub --signature 'long f(void)'", "mov eax, eax; ret"), "broken",
                "holds the low half of the result");
}

TEST_CASE("preserve-all") {
  const std::string whole = R"(
    pushfq; cld; push rbp; mov rbp, rsp; push r10
    )" + kSave + R"(
    sub rsp, 4096; and rsp, -64
    xor edx, edx
    .irp at, 512, 520, 528, 536, 544, 552, 560, 568; mov [rsp + \at], rdx; .endr
    mov eax, 0xe7; xsave [rsp]
    call hook
    mov eax, 0xe7; xor edx, edx; xrstor [rsp]
    lea rsp, [rbp - 72])" + kRestore +
                            "pop r10; pop rbp; popfq; ret";
  const auto without = [&](const std::string& part, const std::string& other = "") {
    return AuditStub("preserve-all", std::regex_replace(whole, std::regex(part), other));
  };
  ExpectVerdict(AuditStub("preserve-all", whole), "kept");
  ExpectVerdict(without("cld;"), "broken", "the direction flag must be clear");
  ExpectVerdict(without("0xe7", "7"), "broken", "zmm0 should hold");
  ExpectVerdict(without("popfq", "lea rsp, [rsp + 8]"), "broken",
                "the flags may not be the caller's");
  ExpectVerdict(AuditStub("preserve-all", "inc qword ptr [rip + count]; ret"), "broken",
                "the flags may not be");
  ExpectVerdict(
      AuditStub(
          "preserve-all",
          "mov [rsp - 8], rax; mov rax, [rip + a]; mov [rip + b], rax; mov rax, [rsp - 8]; ret"),
      "kept");
}

TEST_CASE("a thread's variable is taken to lie outside the stack") {
  const nlohmann::json audit =
      AuditStub("entry-stub", "mov r11, [rip + depth@gottpoff]; inc qword ptr fs:[r11]; ret");
  ExpectVerdict(audit, "kept");
  CHECK(Contains(audit["assumptions"].dump(), "through fs or gs"));
  ExpectVerdict(AuditStub("entry-stub", "mov r11, [rip + depth]; inc qword ptr [r11]; ret"),
                "unknown", "not known where [r11+0] points");
}

TEST_CASE("what cannot be followed in a callee hides none of its faults") {
  const std::string ring =
      "helper: mov r11, [rip + next]; mov [r11], rdi; cmp r11, rdi; jne 1f; ud2; 1: ";
  for (const std::string section : {"", ".section .text.helper, \"ax\"\n"}) {
    const auto audit_with = [&](const std::string& rest) {
      return AuditStub("entry-stub", "call helper; ret",
                       std::string(section).append(ring).append(rest));
    };
    ExpectVerdict(audit_with("push rdx; xor edx, edx; pop rdx; ret"), "kept");
    ExpectVerdict(audit_with("xor ebx, ebx; ret"), "broken", "rbx should hold");
    ExpectVerdict(audit_with("call hook; ret"), "broken", "rsp is 8 more than a multiple of 16");
    ExpectVerdict(audit_with("push rax; push rcx; push rdx; cpuid; pop rdx; pop rcx; pop rax; ret"),
                  "broken", "rbx should hold");
  }
  ExpectVerdict(AuditStub("entry-stub", "call helper; ret", "helper: ud2"), "unknown",
                "no path returns");
  ExpectVerdict(AuditStub("entry-stub", "call helper; ret", "helper: fld1; ret"), "unknown",
                "the x87 stack was not followed");
}

TEST_CASE("a callee in the file is run") {
  const std::string call = "call helper; ret";
  ExpectVerdict(AuditStub("entry-stub", call, "helper: inc qword ptr [rip + count]; ret"), "kept");
  ExpectVerdict(AuditStub("entry-stub", call, "helper: xor r12d, r12d; ret"), "broken",
                "r12 should hold");
  ExpectVerdict(AuditStub("entry-stub", "push rdi; mov rdi, rsp; call helper; pop rdi; ret",
                          "helper: mov qword ptr [rdi], 0; ret"),
                "broken", "rdi should hold argument word 0");
  ExpectVerdict(AuditStub("entry-stub", "jmp rest",
                          ".globl rest; .type rest, @function; rest: xor r11d, r11d; ret"),
                "kept");
  // The linker may put another in its place.
  ExpectVerdict(AuditStub("entry-stub", Around("call helper"), ".weak helper; helper: ret"),
                "broken", "xmm0 should hold");
}

TEST_CASE("compiled code that the stub calls counts for what it really does") {
  const Scratch scratch;
  Assemble(scratch, "stub", Around("call record"), ".section .note.GNU-stack");
  scratch.Write("record.c", R"(
    long *log_of_calls, used;
    volatile double total;
    int puts(const char*);
    __attribute__((noinline)) static void grow(void) { MORE; }
    void record(long address) { for (long i = 0; i < used; ++i) log_of_calls[i] += address; grow(); ++used; }
    int main(void) {})");
  const auto unsafe_with = [&](const std::string& more) {
    scratch.Output(fmt::format("gcc -O1 '-DMORE={}' record.c stub.o -o program", more));
    return Unsafe(AuditOne(scratch, "entry-stub --binary program --symbol stub"));
  };
  CHECK(unsafe_with("++used").empty());
  CHECK(unsafe_with("total += 1") == kFloating);
  CHECK(unsafe_with("puts(\"\")") == kFloating);
}

}  // namespace
}  // namespace trampc::testing
