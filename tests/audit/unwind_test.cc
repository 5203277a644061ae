// A stub's .eh_frame against what its code does.
#include "tests/audit/audits.h"
#include "tests/lift/assembly.h"

namespace trampc::testing {
namespace {

constexpr const char* kRight = R"(
  .cfi_startproc
  push rbx
  .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16
  push rdi
  .cfi_def_cfa_offset 24
  mov rbx, rsp
  .cfi_def_cfa_register rbx
  and rsp, -32
  call hook@PLT
  mov rsp, rbx
  .cfi_def_cfa_register rsp
  pop rdi
  .cfi_def_cfa_offset 16
  pop rbx
  .cfi_def_cfa_offset 8
  ret
  .cfi_endproc)";

// In an object that has other entries before and after, and in a library.
void ExpectUnwind(const std::string& part, const std::string& other, const std::string& finding,
                  const std::string& instruction = "") {
  const Scratch scratch;
  Assemble(scratch, "stub", std::regex_replace(kRight, std::regex(part), other),
           ".section .text.other, \"ax\"; .cfi_startproc; .cfi_def_cfa_offset 64; .fill 40, 1, "
           "0x90; .cfi_endproc");
  scratch.Output("ld -shared stub.o -o stub.so");
  for (const std::string file : {"stub.o", "stub.so"}) {
    const std::string options =
        "entry-stub --signature 'void f(long)' --symbol stub --binary " + file;
    const nlohmann::json audit = AuditOne(scratch, options);
    ExpectVerdict(audit, finding.empty() ? "kept" : "broken", finding);
    if (finding.empty()) continue;
    CHECK(audit["findings"][0]["instruction"]["text"].get<std::string>().starts_with(instruction));
    ExpectVerdict(AuditOne(scratch, options + " --no-unwind"), "kept");
  }
}

TEST_CASE("right rules pass") {
  ExpectUnwind("push rbx", "push rbx", "");
  // DW_CFA_def_cfa_expression: rbx + 8 + 16
  ExpectUnwind(".cfi_def_cfa_register rbx([^]*).cfi_def_cfa_register rsp",
               ".cfi_escape 0x0f, 4, 0x73, 8, 0x23, 16$1.cfi_def_cfa rsp, 24", "");
}

TEST_CASE("a wrong rule is found at the first instruction for which it is wrong") {
  ExpectUnwind("offset 24", "offset 32",
               "unwind: here .eh_frame takes the caller's rsp to be rsp+32, but that is rsp+24",
               "mov rbx, rsp");
  ExpectUnwind(".cfi_def_cfa_offset 8", "", "to be rsp+16, but that is rsp+8", "ret");
  ExpectUnwind(".cfi_def_cfa_offset 16", "", "to be rsp+24, but that is rsp+16", "pop rbx");
  ExpectUnwind(".cfi_def_cfa_register rbx", "", "takes the caller's rsp to be rsp+24", "call");
  ExpectUnwind("; .cfi_offset rbx, -16", "", "takes the caller's rbx from rbx, which holds",
               "and rsp");
  ExpectUnwind("rbx, -16", "rbx, -24", "takes the caller's rbx from [rsp+0]", "");
  ExpectUnwind("rbx, -16", "rbx, -16; .cfi_offset rip, -16",
               "takes the return address from [rsp+0], which holds the caller's rbx", "push rdi");
  ExpectUnwind(".cfi_def_cfa_register rbx", "mov rcx, rsp; .cfi_def_cfa_register rcx",
               "finds the caller's rsp through a register that the callee may change", "call");
}

TEST_CASE("code that .eh_frame does not cover is said to be so") {
  const Scratch scratch;
  Assemble(scratch, "stub", "ret");
  CHECK(
      Contains(AuditOne(scratch, "entry-stub --binary stub.o --symbol stub")["assumptions"].dump(),
               ".eh_frame does not cover"));
}

}  // namespace
}  // namespace trampc::testing
