#include "runtime/code/hook_effects.h"

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "runtime/base/address.h"

namespace trampc::runtime {
namespace {

std::string Describe(const HookEffects& effects) {
  return std::string(effects.writes_errno ? "E" : "-") + (effects.uses_vectors ? "V" : "-") +
         (effects.reads_below_ctx ? "C" : "-");
}

// The analysis of `code` followed by a return. It is never run.
#define ANALYSIS_OF(code)                             \
  [] {                                                \
    uint64_t start;                                   \
    asm(".pushsection .text.hooks, \"ax\"\n 9: " code \
        "\n ret\n .popsection\n"                      \
        "lea 9b(%%rip), %0"                           \
        : "=r"(start));                               \
    return AnalyzeHook(start);                        \
  }()
#define EFFECTS_OF(code) Describe(ANALYSIS_OF(code))
#define WORDS_OF(code) ANALYSIS_OF(code).used_words

TEST_CASE("a hook may edit ctx if it stores through it, or lets it escape") {
  const auto edits = [](std::vector<uint8_t> code) {
    code.resize(code.size() + 16, 0xc3);
    return AnalyzeHook(AddressOf(code.data())).writes_ctx;
  };
  CHECK(edits({0x48, 0x89, 0x47, 0x08}));        // mov [rdi+8], rax
  CHECK(edits({0x48, 0x89, 0x38}));              // mov [rax], rdi
  CHECK_FALSE(edits({0x48, 0x8b, 0x47, 0x08}));  // mov rax, [rdi+8]
  CHECK_FALSE(
      edits({0x48, 0x8b, 0x3f, 0x48, 0x89, 0x47, 0x08}));  // mov rdi, [rdi]; mov [rdi+8], rax
}

TEST_CASE("a hook ignores ctx only if every path drops it unread") {
  const auto ignores = [](std::vector<uint8_t> code) {
    code.resize(code.size() + 16, 0xc3);
    return AnalyzeHook(AddressOf(code.data())).used_words == 0;
  };
  CHECK(ignores({}));
  CHECK(ignores({0x48, 0x89, 0xf7, 0xff, 0xd0}));                    // mov rdi, rsi; call rax
  CHECK_FALSE(ignores({0xff, 0xd0}));                                // call rax
  CHECK_FALSE(ignores({0x48, 0x8b, 0x3f}));                          // mov rdi, [rdi]
  CHECK_FALSE(ignores({0x74, 0x03, 0x48, 0x89, 0xf7, 0xff, 0xd0}));  // je past the mov
}

TEST_CASE("the words of ctx are followed through registers, and past calls that are not given it") {
  constexpr uint32_t kAll = UINT32_MAX;
  CHECK(WORDS_OF("mov 8(%%rdi), %%eax; movups 24(%%rdi), %%xmm0") == 0b11010);
  CHECK(WORDS_OF("mov -4(%%rdi), %%rax") == 0b1);
  CHECK(WORDS_OF("lea 16(%%rdi), %%rbx; xor %%edi, %%edi; call *%%rax; mov 8(%%rbx), %%al") ==
        0b1000);
  CHECK(WORDS_OF("mov -24(%%rdi), %%rdi; jmp *%%rax") == 0);
  CHECK(WORDS_OF("movzbl -7(%%rdi), %%eax; shl $3, %%rax; sub %%rax, %%rdi; incq (%%rdi)") == 0);
  CHECK(WORDS_OF("movzbl -7(%%rdi), %%eax; neg %%rax; incq (%%rdi,%%rax,8)") == 0);
  CHECK(WORDS_OF("movzbl -8(%%rdi), %%eax; mov (%%rdi,%%rax,8), %%rax") == kAll);
  CHECK(WORDS_OF("sub %%rax, %%rdi; mov (%%rdi), %%rax") == kAll);
  CHECK(WORDS_OF("movzbl %%al, %%eax; sub %%rax, %%rdi; mov 8(%%rdi), %%rax") == kAll);
  CHECK(WORDS_OF("1: add $8, %%rdi; cmpq $0, (%%rdi); jne 1b") == kAll);
  CHECK(WORDS_OF("cmove %%rdi, %%rax; mov (%%rax), %%rax") == kAll);
  CHECK(WORDS_OF("xchg %%rdi, %%rax; mov (%%rax), %%rax") == kAll);
  CHECK(WORDS_OF("movq %%rdi, %%xmm0") == kAll);
  CHECK(WORDS_OF("push %%rdi; pop %%rax") == kAll);
  CHECK(WORDS_OF("mov %%rdi, %%rsi; lea 9b(%%rip), %%rdi; rep movsb") == kAll);
  CHECK(WORDS_OF("mov %%rdi, %%r9; xor %%edi, %%edi; call *%%rax") == kAll);
  CHECK(WORDS_OF("mov %%rdi, %%r10; xor %%edi, %%edi; syscall") == kAll);
}

TEST_CASE("the registers that a hook spoils, with the functions that it calls") {
  const RegisterSet called = ANALYSIS_OF("mov $1, %%cl; call 1f; ret; 1: cpuid").spoiled;
  CHECK((called.generals & 0xffef) == 0b1111);
  CHECK(called.vectors == 0);
  const RegisterSet narrow = ANALYSIS_OF("addsd %%xmm3, %%xmm9").spoiled;
  CHECK((narrow.vectors == 1 << 9 && !narrow.wide_lanes && !narrow.x87));
  CHECK(ANALYSIS_OF("vaddsd %%xmm3, %%xmm9, %%xmm9").spoiled.wide_lanes);
  CHECK(ANALYSIS_OF("vzeroupper").spoiled.vectors == UINT32_MAX);
  CHECK(ANALYSIS_OF("fldz").spoiled.x87);
  CHECK(ANALYSIS_OF("cvtpd2pi %%xmm0, %%mm0").spoiled.x87);
  CHECK(ANALYSIS_OF("call *%%rax").spoiled == RegisterSet());
  CHECK(ANALYSIS_OF("call 1f; 2: pause; jmp 2b; 1: mov %%rax, (%%rsp)").spoiled == RegisterSet());
}

TEST_CASE("a counter has no effects") {
  CHECK(EFFECTS_OF("endbr64; mov 8(%%rdi), %%rax; lock add %%rax, 9b(%%rip); xor %%eax, %%eax") ==
        "---");
  CHECK(EFFECTS_OF("mov (%%rdi), %%rdi; lea 9b(%%rip), %%rax; incq (%%rax,%%rdi,8)") == "---");
  CHECK(EFFECTS_OF("push %%rbp; mov %%rsp, %%rbp; movq $0, -8(%%rbp); pop %%rbp") == "---");
  CHECK(EFFECTS_OF("1: dec %%eax; jne 1b; jmp 2f; call *%%rax; 2:") == "---");
}

TEST_CASE("whatever leaves the visible code may do anything") {
  CHECK(EFFECTS_OF("test %%eax, %%eax; je 1f; call 9b; 1:") == "EVC");
  CHECK(EFFECTS_OF("jmp *%%rax") == "EVC");
  CHECK(EFFECTS_OF("jmp *9b(%%rip)") == "EVC");
  CHECK(EFFECTS_OF("syscall") == "EVC");
  CHECK(EFFECTS_OF("int3") == "EVC");
  CHECK(EFFECTS_OF(".fill 5000, 1, 0x90") == "EVC");
}

TEST_CASE("a store through a pointer of unknown origin may hit errno") {
  CHECK(EFFECTS_OF("movl $1, %%fs:(%%rsp)") == "E--");
  CHECK(EFFECTS_OF("mov (%%rdi), %%rax; movl $1, (%%rax)") == "E--");
  CHECK(EFFECTS_OF("mov 9b(%%rip), %%rax; movl $1, (%%rax)") == "E--");
  CHECK(EFFECTS_OF("mov %%rsp, %%rax; je 1f; mov (%%rax), %%rax; 1: movl $1, (%%rax)") == "E--");
  CHECK(EFFECTS_OF("mov %%rsp, %%rax; 1: movl $1, (%%rax); mov (%%rax), %%rax; jne 1b") == "E--");
  CHECK(EFFECTS_OF("mov %%rsp, %%rax; cmove %%rdx, %%rax; movl $1, (%%rax)") == "E--");
  CHECK(EFFECTS_OF("mov (%%rdi), %%rdi; rep stosb") == "E--");
}

TEST_CASE("vector and x87 instructions count, even with no operands") {
  CHECK(EFFECTS_OF("pxor %%xmm9, %%xmm9") == "-V-");
  CHECK(EFFECTS_OF("vzeroupper") == "-V-");
  CHECK(EFFECTS_OF("fldz") == "-V-");
  CHECK(EFFECTS_OF("emms") == "-V-");
  CHECK(EFFECTS_OF("fxrstor (%%rsp)") == "-V-");
}

TEST_CASE("the context may be read below its start") {
  CHECK(EFFECTS_OF("mov -8(%%rdi), %%rax") == "--C");
  CHECK(EFFECTS_OF("mov (%%rdi,%%rax,8), %%rax") == "--C");
  CHECK(EFFECTS_OF("mov %%rdi, %%rax") == "--C");
  CHECK(EFFECTS_OF("lea 8(%%rdi), %%rax") == "--C");
  CHECK(EFFECTS_OF("je 1f; xor %%eax, %%eax; mov %%rax, %%rdi; 1: mov -8(%%rdi), %%rax") == "--C");
  CHECK(EFFECTS_OF("sub %%rax, %%rdi; movq $0, (%%rdi)") == "--C");
}

}  // namespace
}  // namespace trampc::runtime
