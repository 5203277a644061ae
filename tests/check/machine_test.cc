// One small spec for each thing that the machine must follow, or must say that it cannot.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "compiler/abi/prototype.h"
#include "compiler/cases/case_options.h"
#include "compiler/check/given_case.h"
#include "tests/check/spec_text.h"

namespace trampc::testing {
namespace {

struct Sample {
  std::string code;
  // The checks that fail, in alphabetical order, then "bound" if there is one. Waived ones are in
  // brackets.
  std::string outcome;
  std::string message;  // A part of some finding or bound.
  std::string declarations;
  std::string prototype = "long f(long, long)";
};

void Expect(const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) {
    INFO(sample.code);
    const Spec spec = ResolveText(fmt::format(
        "import \"sysv\"\ninput body: code(original)\ninput hook: address\ninput data: address\n"
        "{}\nblock main {{\n{}\n}}\n",
        sample.declarations, sample.code));
    Json object = Json::object();
    ApplySignature(spec, ParsePrototype(sample.prototype, "prototype"), object);
    Examiner examiner(spec);
    CheckReport report;
    CheckGivenCase(spec, examiner, BindCase(spec, object, {}), {}, report);

    std::set<std::string> checks;
    std::vector<std::string> messages = report.bounds;
    for (const Finding& finding : report.findings) {
      checks.insert(fmt::format(finding.is_waived ? fmt::runtime("({})") : fmt::runtime("{}"),
                                CheckName(finding.check)));
      messages.push_back(finding.explanation.message);
    }
    std::vector<std::string> outcome(checks.begin(), checks.end());
    if (!report.bounds.empty()) outcome.emplace_back("bound");
    const std::string said = fmt::to_string(fmt::join(messages, "\n"));
    INFO(said);
    CHECK(fmt::to_string(fmt::join(outcome, " ")) == sample.outcome);
    CHECK(said.find(sample.message) != std::string::npos);
  }
}

TEST_CASE("the stack is followed to the byte") {
  Expect({
      {"sub rsp, 8; mov mem[rsp], edi; shr rdi, 32; mov mem[rsp + 4], edi; pop rdi; jmp body"},
      {"sub rsp, 8; mov mem[rsp], edi; pop rdi; jmp body", "arguments unwritten",
       "4 of its 8 bytes"},
      {"sub rsp, 8; mov mem[rsp], edi; mov edi, mem[rsp]; add rsp, 8; jmp body", "", "", "",
       "int f(int)"},
      {"sub rsp, 16; mov mem[rsp + 3], rdi; mov rdi, mem[rsp + 3]; add rsp, 16; jmp body"},
      {"push rdi; mov byte(mem[rsp + 7]), 0; pop rdi; jmp body", "arguments", "the low 7 bytes of"},
      {"bswap rdi; rol rdi, 16; ror rdi, 16; bswap rdi; xchg rdi, rsi; xchg rsi, rdi; jmp body"},
      {"mov ah, bl; mov bl, 1; mov bl, ah; jmp body"},
      {"add rdi, 40; lea rdi, mem[rdi - 41]; inc rdi; jmp body"},
      {"movsx edi, dil; jmp body", "", "", "", "void f(signed char)"},
      {"movzx edi, dil; jmp body", "arguments", "not sign-extended", "", "void f(signed char)"},
      {"push rdi; add rsp, 8; sub rsp, 8; pop rdi; jmp body", "arguments unwritten"},
  });
}

TEST_CASE("what lies below rsp is the code's only in a red zone, and only until a call") {
  const std::string zone = "caller { red_zone: 128 }";
  Expect({
      {"mov mem[rsp - 8], rdi; jmp body", "stack_pointer", "lies below rsp"},
      {"mov mem[rsp - 128], rdi; mov rdi, mem[rsp - 128]; jmp body", "", "", zone},
      {"mov mem[rsp - 129], rdi; jmp body", "stack_pointer", "red zone of 128", zone},
      {"sub rsp, 8; mov mem[rsp - 64], rbx; call body; mov rbx, mem[rsp - 64]; add rsp, 8; ret",
       "callee_saved unwritten", "", zone},
  });
}

TEST_CASE("the caller's stack is the caller's") {
  Expect({
      {"mov mem[rsp], rdi; jmp body", "bounds", "overwrites the return address into the caller"},
      {"push rax; mov mem[rsp + 1], rdi; pop rax; jmp body", "bounds", "the return address"},
      {"lock or mem[rsp], 0; jmp body"},
      {"pop r11; push r11; jmp body"},
      {"mov r11, mem[rsp]; add rsp, 16; sub rsp, 8; push r11; jmp body", "stack_pointer",
       "above the caller's"},
      {"sub rsp, 8; call body; add rsp, 8; ret 8", "stack_pointer", "8 bytes too high"},
      {"mov rax, mem[rsp + 64]; jmp body", "bounds", "past its arguments"},
  });
}

TEST_CASE("a realigned rsp is run for every residue") {
  const auto realigned = [](int room, int at) {
    return fmt::format(
        "push rbp; mov rbp, rsp; push rdi; sub rsp, {}; and rsp, -64; mov mem[rsp + {}], 0\n"
        "mov rdi, mem[rbp - 8]; leave; jmp body",
        room, at);
  };
  Expect({
      {realigned(64, 56)},
      {realigned(56, 56), "arguments"},
      {"mov r11, rsp; and rsp, -32; sub rsp, 32; vmovaps mem[rsp], ymm0; mov rsp, r11; jmp body"},
      {"sub rsp, 40; vmovaps mem[rsp], ymm0; add rsp, 40; jmp body", "trap",
       "not known to be a multiple of 32"},
      {"sub rsp, 16; movaps mem[rsp], xmm0; add rsp, 16; jmp body", "trap",
       "8 more than a multiple of 16"},
      {"sub rsp, 24; movaps mem[rsp], xmm0; add rsp, 24; jmp body", "trap", "not known",
       "caller { stack_alignment: 8 }"},
      {"push rbp; mov rbp, rsp; sub rsp, rdi; leave; jmp body", "stack_pointer bound",
       "this sets rsp to"},
  });
}

TEST_CASE("flags") {
  Expect({
      {"cmp rdi, 1; mov rax, 0; lea r11, mem[rdi]; ja out; mov rax, 1\nout:; jmp body"},
      {"sub rsp, 8; call body; jz out\nout:; add rsp, 8; ret", "spoiled", "the zero flag is read"},
      {"mov eax, 3; mul rax; sets al; jmp body", "spoiled", "the sign flag"},
      {"pushf; call body; popf; ret"},
      {"sub rsp, 8; call body; pushf; popf; add rsp, 8; ret"},
      {"sub rsp, 8; call body; pushf; stc; popf; setc cl; add rsp, 8; ret", "spoiled",
       "the carry flag"},
      {"push rdi; popf; jmp body", "arguments trap", "may set the trap flag"},
      {"std; jmp body", "arguments", "the direction flag may be set"},
      {"pushf; std; popf; jmp body"},
      {"push rbx; call body; std; pop rbx; ret", "callee_saved", "the direction flag"},
      {"stc; jc out; ud2\nout:; jmp body"},
      {"test rdi, rdi; cmovz rsi, rdi; jmp body", "arguments"},
      {"mov r11d, 1; cmp r11d, 2; cmovg rsi, rdi; jmp body"},
  });
}

TEST_CASE("vectors, the x87 stack and the control words") {
  const std::string of_vector = "void f(__m256)";
  Expect({
      {"sub rsp, 40; vmovups mem[rsp], ymm0; vzeroupper; vmovups ymm0, mem[rsp]; add rsp, 40; jmp "
       "body",
       "", "", "", of_vector},
      {"sub rsp, 24; movups mem[rsp], xmm0; call hook; movups xmm0, mem[rsp]; add rsp, 24; jmp "
       "body",
       "arguments", "ymm0", "", of_vector},
      {"vmovaps xmm0, xmm0; jmp body", "arguments", "", "", of_vector},
      {"movq xmm8, rdi; mov rdi, 0; movq rdi, xmm8; kmovq k1, rsi; kmovq rsi, k1; jmp body"},
      {"sub rsp, 24; fstp mem[rsp]; add rsp, 24; jmp body", "trap", "the x87 stack is empty"},
      {"sub rsp, 24; call body; fld st0; add rsp, 24; ret", "result", "holds 2 values, not 1", "",
       "long double f(void)"},
      {"push 0x1f80; ldmxcsr mem[rsp]; pop rax; jmp body", "arguments",
       "mxcsr may not be the caller's"},
      {"push 0x1f80; stmxcsr mem[rsp + 4]; ldmxcsr mem[rsp]; ldmxcsr mem[rsp + 4]; pop rax; jmp "
       "body"},
      {"push rdi; ldmxcsr mem[rsp]; pop rax; jmp body", "arguments trap", "upper half"},
  });
}

TEST_CASE("saved state") {
  const auto around_hook = [](int room, std::string_view clear, std::string_view save, int mask) {
    return fmt::format(
        "push rbp; mov rbp, rsp; sub rsp, {0}; and rsp, -64; {1}\nmov eax, {3}; xor edx, edx; {2} "
        "mem[rsp]\n"
        "call hook; mov eax, {3}; xor edx, edx; {4} mem[rsp]; leave; jmp body",
        room, clear, save, mask, save == "fxsave" ? "fxrstor" : "xrstor");
  };
  const std::string clear = "for i in 0..7 { mov mem[rsp + 512 + 8 * i], 0 }";
  const std::string of_double = "void f(double)";
  const std::string of_vector = "void f(__m256)";
  Expect({
      {around_hook(512, "", "fxsave", 0), "", "", "", of_double},
      {around_hook(512, "", "fxsave", 0), "arguments", "", "", of_vector},
      {around_hook(832, clear, "xsave", 6), "", "", "", of_vector},
      {around_hook(832, clear, "xsavec", 6), "", "", "", of_vector},
      {around_hook(832, clear, "xsave", 2), "arguments", "", "", of_vector},
      {around_hook(832, "", "xsave", 6), "trap", "header was zeroed", "", of_vector},
      {around_hook(832, clear, "xsaveopt", 6), "bound", "may skip", "", of_vector},
      {around_hook(4096, clear, "xsave", -1), "bound", "only the processor knows", "", of_vector},
      {"sub rsp, 504; fxsave mem[rsp]; add rsp, 504; jmp body"},
      {"sub rsp, 408; fxsave mem[rsp]; add rsp, 408; jmp body", "bounds", "the return address"},
  });
}

TEST_CASE("loops") {
  const auto clear = [](int words) {
    return fmt::format(
        "push rdi; sub rsp, 800; xor eax, eax\nnext:; mov mem[rsp + rax * 8], 0; inc eax; cmp eax, "
        "{}; jb next\n"
        "add rsp, 800; pop rdi; jmp body",
        words);
  };
  Expect({
      {clear(100)},
      {clear(101), "arguments"},
      {"push rdi; sub rsp, 32; mov rdi, rsp; mov ecx, 4; xor eax, eax; rep stosq; add rsp, 32; pop "
       "rdi; jmp body"},
      {"push rdi; sub rsp, 32; mov rdi, rsp; mov ecx, 33; xor eax, eax; rep stosb; add rsp, 32; "
       "pop rdi; jmp body",
       "arguments"},
      {"push rdi; mov rcx, rdi; mov rdi, rsp; rep stosb; pop rdi; jmp body", "bounds",
       "how much of the stack"},
      {"again:; pause; cmp mem[rip + data], 0; jne again; jmp body", "bound", "not known to end"},
      {"again:; push rax; jmp again", "pairing bound", "never ends"},
      {"again:; pause; jmp again", "pairing", "never ends"},
      {"xor eax, eax\nagain:; inc rax; jmp again", "pairing", "never ends"},
      {"mov r11, rdi\nagain:; push r11; dec r11; jnz again; pop r11; jmp body",
       "stack_pointer bound"},
      {"test rdi, rdi; jz slow\nback:; jmp body\nslow:; mov r11, 1; jmp back"},
  });
}

TEST_CASE("a pointer that is not known") {
  Expect({
      {"lea rax, mem[rsp]; xor rax, rdi; mov mem[rax], 0; jmp body", "bounds", "may be anywhere"},
      {"push rax; mov mem[rsp + rdi], 0; pop rax; jmp body", "bounds",
       "computed from an address in the stack"},
      {"mov mem[r10], 0; jmp body", "bounds", "the caller's r10"},
      {"mov rax, mem[rip + data]; mov mem[rax], 0; jmp body", "bound", "taken to miss the stack"},
      {"mov mem[rdi], 0; jmp body", "bound"},
      {"mov mem[rdi + 8], 0; jmp body", "", "", "", "void f(long *)"},
      {"mov rax, data; inc mem[rax + 8]; mov fs[-8], 0; jmp body"},
      {"mov r11, body; mov mem[r11 + 8], 0; jmp body", "bounds", "a routine's code"},
      {R"(bytes "48 89 05 f5 ff ff ff"; jmp body)", "bounds", "own code"},
      {R"(bytes "48 89 05 00 10 00 00"; jmp body)", "bound", "distance from the code"},
      {"push rdi; call hook; mov mem[rax], 0; pop rdi; jmp body", "bound", "taken to miss", "",
       "void f(long)"},
      {"mov rax, mem[r10]; jmp body", "bound", "what this loads"},
      {"xor eax, eax; mov rax, mem[rax + 8]; jmp body", "trap", "no memory"},
      {"mov rax, rdi; xor edx, edx; div rsi; jmp body", "bound", "divisor is zero"},
      {"mov rax, rdi; xor edx, edx; mov ecx, 10; div rcx; jmp body"},
  });
}

TEST_CASE("a call or a jump is judged by where it goes") {
  const std::string claimed = "input one: code(takes_one)\nextern takes_one { rdi holds 1 }";
  const auto calling = [](std::string_view call) {
    return fmt::format("push rdi; push rsi; push rbx; {}; pop rbx; pop rsi; pop rdi; jmp body",
                       call);
  };
  Expect({
      {calling("mov rbx, one; mov edi, 1; call rbx"), "", "", claimed},
      {calling("mov rbx, one; mov edi, 1; call rbx; call rbx"), "spoiled", "", claimed},
      {calling("mov.got rbx, one; mov edi, 2; call rbx"), "callee", "expects 0x1", claimed},
      {calling("mov rax, one; mov mem[rsp], rax; mov edi, 2; call mem[rsp]"), "callee callee_saved",
       "expects 0x1", claimed},
      {calling("mov rax, hook; inc rax; call rax"), "callee", "`hook+1`"},
      {calling("call rdi"), "callee", "argument word 0"},
      {calling("call mem[rip + data]"), "bound", "may be the wrong one"},
      {"mov r11, body; jmp r11"},
      {"jmp hook", "callee", "not the body"},
      {"mov r11, body; push r11; ret", "pairing"},
      {"call inner; jmp body\ninner:; mov r11, 1; ret"},
      {"call inner; ud2\ninner:; add rsp, 8; jmp body", "pairing", "a call within the code"},
      {"call here\nhere:; pop r11; jmp body"},
      {"call inner; call inner; call inner; jmp body\ninner:; ret"},
      {"mov r11, body; inc r11; jmp r11", "bound", "an offset from a routine"},
      {"push rdi; call hook; pop rdi; jmp rax", "arguments bound", "may be the wrong one"},
      {"sub rsp, 8; call body; add rsp, 8; ret", "bound", "unnamed arguments", "",
       "int f(char *, ...)"},
  });
}

TEST_CASE("bytes are run like any other code") {
  Expect({
      {R"(bytes "57 5f"; jmp body)"},
      {R"(bytes "9c"; jmp body)", "stack_pointer", "the saved flags"},
      {R"(bytes "48 31 ff"; jmp body)", "arguments"},
      {R"(bytes "06"; jmp body)", "trap", "no instruction"},
      {R"(bytes "66"; mov edi, edi; jmp body)"},
      {R"(bytes "48 b8"; jmp body)", "trap"},
      {R"(bytes "48 b8 00 00 00"; jmp body; jmp body)", "bound", "the linker decides"},
      {R"(bytes "f2 4c 0f 38 f1 df"; jmp body)", "bound", "no rule for `crc32`"},
      {R"(bytes "0f a2"; jmp body)", "callee_saved bound", "rbx"},
      {R"(bytes "e2 00"; jmp body)", "pairing bound", "may jump"},
      {R"(mov eax, 39; bytes "0f 05"; jmp body)", "bound", "`syscall`"},
      {R"(push rdi; mov rdi, rsp; mov eax, 0; bytes "0f 05"; pop rdi; jmp body)", "bounds bound",
       "any part of the stack"},
      {R"(bytes "0f 77"; jmp body)", "bound", "`emms`"},
      {R"(bytes "f2"; jmp body)"},
  });
}

TEST_CASE("a waived finding hides no other") {
  const auto waive = [](std::string_view check) {
    return fmt::format("waive w: {} \"meant\"", check);
  };
  Expect({
      {"add rsp, 16; mov rbx, 0; mov rdi, 0; jmp body", "(stack_pointer) arguments callee_saved",
       "", waive("stack_pointer")},
      {"sub rsp, 8; call body; add rsp, 8; mov mem[rsp], 0; ret", "(bounds) stack_pointer",
       "replaced with 0x0", waive("bounds")},
      {"int3; mov rbx, 1; jmp body", "(pairing) callee_saved", "", waive("pairing")},
      {R"(bytes "06"; jmp body)", "(trap) bound", "not followed", waive("trap")},
      {"push rbx; call body; mov rax, rcx; pop rbx; ret", "(spoiled) result", "", waive("spoiled")},
      {"push rbp; mov rbp, rsp; sub rsp, rdi; mov rbx, 1; leave; jmp body",
       "(stack_pointer) callee_saved bound", "", waive("stack_pointer")},
  });
}

TEST_CASE("`reads` and `writes` of an array mean all of it") {
  const auto taking = [](std::string_view verb) {
    return fmt::format(
        "frame {{ buffer: u64[2] }}\ninput takes: code(taker)\nextern taker {{ {} buffer }}", verb);
  };
  Expect({
      {"prologue; mov buffer[1], rdi; call takes; mov rdi, buffer[1]; leave; jmp body", "arguments",
       "", taking("writes"), "void f(long)"},
      {"prologue; call takes; mov rax, buffer[1]; leave; jmp body", "", "", taking("writes"),
       "void f(void)"},
      {"prologue; mov buffer[0], 0; call takes; leave; jmp body", "unwritten", "8 of its 16 bytes",
       taking("reads"), "void f(void)"},
  });
}

TEST_CASE("a test of what a routine returned outlives a save of the flags") {
  const std::string gate =
      "input first: code(gate)\ninput second: code(plain)\nextern gate { gates second }\nextern "
      "plain { reads rbx }";
  const auto between = [](std::string_view code) {
    return fmt::format(
        "push rbx; call first; test rax, rax; {}; jz skip; call second\nskip:; pop rbx; jmp body",
        code);
  };
  Expect({
      {between("pushf; cmp rbx, 1; popf"), "", "", gate, "void f(void)"},
      {between("lahf; cmp rbx, 1; sahf"), "", "", gate, "void f(void)"},
      {between("pushf; pushf; cmp rbx, 1; popf; popf"), "", "", gate, "void f(void)"},
      {between("cmp rbx, 1; pushf; test rax, rax; popf"), "callee", "", gate, "void f(void)"},
      // The flags that come back last speak of an earlier call.
      {between("pushf; push rbx; jz idle; call second\nidle:; call first; test rax, rax; pushf; "
               "popf; pop rbx; popf"),
       "callee", "", gate, "void f(void)"},
      {between("pushf; push rbx; jz idle; call second\nidle:; call first; test rax, rax; pushf; "
               "popf; pop rbx; pop rax"),
       "", "", gate, "void f(void)"},
  });
}

TEST_CASE("a slot needs its base") {
  const std::string frame =
      "frame { word: u64 }\ninput takes: code(taker)\nextern taker { rdi holds &word }";
  Expect({
      {"mov word, rdi; jmp body", "stack_pointer", "reached through rbp", frame},
      {"lea r11, word; jmp body", "stack_pointer", "reached through rbp", frame},
      {"push rdi; call takes; pop rdi; jmp body", "stack_pointer", "reached through rbp", frame,
       "void f(long)"},
  });
}

}  // namespace
}  // namespace trampc::testing
