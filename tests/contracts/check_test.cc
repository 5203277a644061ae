// Each rule of conventions, of `on` and of frames with an `entry` line: code that keeps it, and a
// small change that breaks it.
#include <doctest/doctest.h>

#include <utility>
#include <vector>

#include "compiler/resolve/resolve.h"
#include "specs/bundled.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

struct Rule {
  std::string spec;  // `@` stands for one of the next two.
  std::string right;
  std::string wrong;
  std::string finding;
};

Outcome CheckWith(std::string spec, const std::string& part) {
  const Scratch scratch;
  scratch.Write("a.tramp", "import \"conventions\"\n" + spec.replace(spec.find('@'), 1, part));
  return scratch.Run("trampc check --strict a.tramp 2>&1");
}

void ExpectKept(const std::vector<Rule>& rules) {
  for (const Rule& rule : rules) {
    INFO(rule.spec);
    const Outcome right = CheckWith(rule.spec, rule.right);
    CHECK_MESSAGE(right.status == 0, right.out);
    const Outcome wrong = CheckWith(rule.spec, rule.wrong);
    CHECK_MESSAGE(Contains(wrong.out, rule.finding), rule.finding, "\n", wrong.out);
  }
}

const std::string kLeaf = "caller { convention: sysv; has_body: false }\n";

TEST_CASE("the bundled System V is the one that trampc takes when a spec names none") {
  const Spec spec =
      ResolveSpec("a", {[](const std::string& path) {
                          return path == "a" ? std::optional<std::string>("import \"conventions\"")
                                             : std::nullopt;
                        },
                        BundledSources()});
  Convention bundled = spec.conventions[1];
  CHECK(std::exchange(bundled.name, "") == "sysv");
  CHECK(std::exchange(bundled.red_zone, 0) == 128);
  CHECK(bundled == DefaultConvention());
}

TEST_CASE("frames") {
  ExpectKept({
      {kLeaf + "frame { --- entry ---; a: u16; b: u16 }\nblock main { mov @, 0; ret }", "word(b)",
       "dword(b)", "but `b` has 2 bytes; it hits `a` [bounds]"},
      {kLeaf + "frame { --- entry ---; a: u64[@] }\nblock main { mov a[0], 0; ret }", "16", "17",
       "[stack_pointer]"},
      {kLeaf + "frame { --- entry ---; a: u@; b: u32 }\nblock main { mov b, 0; ret }", "32", "16",
       "`b` at entry-6 is not aligned to 4 bytes [slot_alignment]"},
      {kLeaf + R"(input f: address
        frame { --- entry ---; kept: u64 }
        block main { @; mov kept, rbx; xor ebx, ebx; call f; mov rbx, kept; lea rsp, mem[rsp + 8]; ret })",
       "sub rsp, 8", "sub rsp, 8; mov rsi, rsp; call f; rsi holds &kept; mov via(rsi, kept), 0",
       "[stack_pointer]"},
      {kLeaf + R"(frame { --- entry ---; kept: u64; slack: u8[dynamic]; a: u64[4] aligned 32 }
        block main { push rbp; mov rbp, rsp; and rsp, -@; sub rsp, 32; rsp holds &a; leave; ret })",
       "32", "16", "[slot_alignment]"},
      {kLeaf + R"(frame { --- entry ---; kept: u64[2]; slack: u8[dynamic]; a: u64 }
        block main { mov rax, rsp; sub rsp, @; and rsp, -16; rsp holds &a; mov rsp, rax; ret })",
       "24", "8", "overlap those above it by 16 bytes [overlap]"},
      {kLeaf + R"(input size: 1..4
        on entry { rdi holds 16 * size }
        frame { --- entry ---; area: u8[dynamic] }
        block main { mov rax, rsp; sub rsp, rdi; rsp holds &area; mov area[@], 0; mov rsp, rax; ret })",
       "15", "16", "but `area` has 16 bytes [bounds]"},
      {kLeaf + R"(input f: code(e)
        extern e { rdi holds &area; @ area }
        frame { --- entry ---; kept: u64; area: u64[dynamic] }
        block main { sub rsp, 24; rsp holds &area; mov area[0], 0; mov area[1], rbx; call f(&area)
          mov rbx, area[1]; add rsp, 24; ret })",
       "reads", "writes", "rbx should hold the caller's rbx"},
      {kLeaf + "frame { --- entry ---; a: u64; --- rbx ---; b: u64 }\nblock main { push rbx; @; "
               "pop rbx; ret }",
       "mov rbx, rsp", "lea rbx, b", "rbx is never known to point at this line"},
  });
}

TEST_CASE("conventions") {
  const std::string calls =
      "input f: code(e)\nblock main { sub rsp, 40; call f; add rsp, 40; ret }\n";
  ExpectKept({
      {"caller { convention: microsoft; has_body: false }\nextern e { follows @ }\n" + calls,
       "microsoft", "sysv", "rsi should hold the caller's rsi"},
      {"convention c { like: sysv; keeps: [@] }\ncaller { convention: c; has_body: false }\n"
       "extern e { follows microsoft }\n" +
           calls,
       "xmm6", "ymm6", "ymm6 should hold"},
      {"caller { convention: kernel; has_body: false }\nextern e { follows @ }\n" + calls, "kernel",
       "microsoft", "rsp is not known to be a multiple of 16"},
      {"caller { convention: preserve_all; has_body: false }\nblock main { push rax; @; ret }",
       "pop rax", "add rsp, 8", "the flags may not be the caller's [callee_saved]"},
      {"caller { convention: microsoft; has_body: false }\nblock main { mov mem[rsp + @], rcx; ret "
       "}",
       "32", "40", "[bounds]"},
      {"caller { convention: @; has_body: false }\nblock main { mov mem[rsp - 8], rcx; ret }",
       "sysv", "microsoft", "[stack_pointer]"},
  });
}

TEST_CASE("ways in and out") {
  ExpectKept({
      {"caller { has_body: false; pushes: 1 }\nblock main { @; ret }", "pop rax", "nop",
       "the caller's pushed word 0"},
      {kLeaf + "on exit { rip holds end; rsp holds &top }\nframe { top: u64; --- entry --- "
               "}\nblock main { push rax; @ }",
       "pop rax", "nop", "[stack_pointer]"},
      {kLeaf + "on exit { rip holds entry(rdi) }\nblock main { pop rax; jmp @ }", "rdi", "rsi",
       "control should go to the caller's rdi, but goes to the caller's rsi"},
      {kLeaf + R"(frame { return_address: u64; --- entry --- }
        on entry { writes return_address }
        on exit { rip holds entry(rdi) }
        block main { mov return_address, @; ret })",
       "rdi", "0", "control should go to the caller's rdi"},
      {"caller { has_body: false; has_return_address: false }\nblock main { push rdi; ret }\n@",
       "on exit { rip holds entry(rdi) }", "", "there is no return address"},
      {kLeaf + "on exit { eax holds entry(esi) }\nblock main { mov @; ret }", "eax, esi", "ax, si",
       "eax should hold"},
      {kLeaf + "on entry { @ mem[rdi + 8] }\nblock main { mov mem[rdi + 8], 0; ret }", "writes",
       "reads", "which no `writes` of `on entry` allows [bounds]"},
      {kLeaf + "on entry { writes mem[rdi] }\non exit { mem[rdi] holds entry(rsi) }\nblock main { "
               "mov mem[rdi], @; ret }",
       "rsi", "rdx", "should hold the caller's rsi"},
      {kLeaf + R"(on entry { writes mem[rdi]; writes mem[rdx] }
        on exit { mem[rdi] holds entry(rsi) }
        block main { @; ret })",
       "mov mem[rdi], rsi; xor edi, edi", "mov rdi, rdx; mov mem[rdi], rsi",
       "should hold the caller's rsi"},
      {kLeaf + R"(input f: address
        on entry { reads mem[rdi] }
        on exit { rax holds entry(mem[rdi]) }
        block main { @; ret })",
       "push mem[rdi]; call f; pop rax", "push rdi; call f; pop rdi; mov rax, mem[rdi]",
       "rax should hold"},
      {kLeaf + "on exit { al holds @ }\nblock main { xor eax, eax; ret }", "0", "256",
       "256 does not fit in 8 bits"},
      {kLeaf + "on exit { rip holds entry(rdi); @ }\nblock main { pop rax; jmp rdi }", "",
       "rip holds entry(rsi)", "has already given rip a value"},
      {kLeaf + "@\nblock main { ret }", "", "on body { rdi holds 5 }", "`on body` checks nothing"},
      {R"(extends "stub-fiber"
        replace block main { @ })",
       "super", "test rdx, rdx; je second; super; second:; super",
       "each switch was only held against itself"},
  });
}

TEST_CASE("callees") {
  const std::string edits = kLeaf + R"(input f: code(e)
    frame { argument: u64; return_address: u64; --- entry ---; kept: u64 }
    extern e { rdi holds &kept; edits kept }
    )";
  ExpectKept({
      {edits + "block main { push rbx; call f(&kept); pop @; ret }", "rbx", "rax",
       "rbx should hold the caller's rbx"},
      {edits + "on exit { rax holds entry(argument) }\nblock main { push argument; call f(&kept); "
               "pop rax; @; ret }",
       "nop", "mov rax, argument", "rax should hold the caller's stack word 0"},
      {edits + "block main { push return_address; call f(&kept); pop @; ret }", "return_address",
       "rax", "the return address has been replaced"},
      {kLeaf + R"(input f: code(e)
        struct S { a: u32; b: u32 }
        frame { --- entry ---; s: S }
        extern e { rdi holds &s; @ s }
        block main { sub rsp, 8; mov s.a, edi; mov s.b, 0; call f(&s); cmp s.b, 0; je same; xor ebx, ebx
          same:; add rsp, 8; ret })",
       "reads", "edits", "rbx should hold the caller's rbx"},
      {kLeaf + R"(input f: code(e)
        extern e { follows @; rcx holds 1 }
        block main { sub rsp, 40; call f(1); add rsp, 40; ret })",
       "microsoft", "sysv", "rcx"},
      {kLeaf + R"(input f: code(e)
        extern e { @ }
        frame { --- entry ---; s: u64 }
        block main { test rdi, rdi; jne fine; push rax; call f; fine:; mov s, 0; ret })",
       "aborts", "reads rdi", "no register is known to point near `s`"},
      {kLeaf + "input f: code(e)\nextern e { @ }\nblock main { push rax; call f }", "aborts",
       "reads rdi", "runs past its end"},
      {kLeaf + "input f: code(e)\nextern e { esi holds 1 }\non entry { rdi holds f }\nblock main { "
               "mov esi, @; jmp rdi }",
       "1", "2", "the callee expects 0x1 in esi"},
      {kLeaf + R"(input f: code(finder); input g: code(found)
        extern finder { returns g }
        extern found { edi holds 1 }
        block main { push rax; call f; pop rcx; mov edi, @; jmp rax })",
       "1", "2", "the callee expects 0x1 in edi"},
  });
}

}  // namespace
}  // namespace trampc::testing
