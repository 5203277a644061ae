// Jumps, and the addresses that a linker fills in, against GNU as.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "compiler/isa/instructions.h"
#include "compiler/source/text.h"
#include "tests/executed/gnu_as.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

TEST_CASE("jumps in both directions are as short as GNU as makes them") {
  if (!HasGnuAs()) return;
  std::vector<std::string> names = {"jmp", "jmp", "call"};
  for (const isa::Row& row : isa::Rows()) {
    if (row.operation != isa::Operation::kJumpIf) continue;
    for (const std::string_view name : Split(row.names, ' ')) names.emplace_back(name);
  }
  std::mt19937 random;
  std::vector<Text> pieces;
  for (int piece = 0; piece < 16; ++piece) {
    // The distances lie around the reach of a short jump, so that one's length decides another's.
    constexpr int kLabels = 60;
    Text code = "";
    for (int label = 0; label < kLabels; ++label) {
      const int target = std::clamp(label + static_cast<int>(random() % 41) - 20, 0, kLabels - 1);
      code = code + fmt::format("l{0}_{1}:\n{2} l{0}_{3}\n", piece, label,
                                names[random() % names.size()], target);
      for (auto filler = random() % 4; filler > 0; --filler) code = code + "mov rax, rbx\n";
    }
    pieces.push_back(code);
  }
  CheckAgainstGnuAs(pieces);
}

TEST_CASE("each turn of a loop has its own labels") {
  if (!HasGnuAs()) return;
  CheckAgainstGnuAs(
      {{"top:; for i in 1..2 { again:; jz next; jnz again; js top; jc out; next: }; out:",
        "3: 1: jz 2f; jnz 1b; js 3b; jc 4f; 2: 1: jz 2f; jnz 1b; js 3b; jc 4f; 2: 4:"}});
}

TEST_CASE("a long chain of jumps that push one another out of reach is quick") {
  const Scratch scratch;
  // Each jump spans the next, and reaches only while that one is short.
  std::string code;
  constexpr int kJumps = 900;
  for (int i = 0; i < kJumps; ++i) code += fmt::format("jmp l{}\nnop 61\nl{}:\nnop 3\n", i + 1, i);
  scratch.Write("a.tramp", fmt::format("block main {{ for i in 1..50 {{\n{}nop 200\nl{}:\n}} }}\n",
                                       code, kJumps));
  scratch.Output("timeout 20 trampc emit a.tramp --unchecked --format bin -o a.bin");
  CHECK(scratch.Read("a.bin").size() == 50 * (kJumps * (5 + 64) + 200));
}

TEST_CASE("symbols in objects and in assembly are those that GNU as gives") {
  if (!HasGnuAs()) return;
  const Scratch scratch;
  scratch.Write("a.tramp", R"(input x: address
block main {
  ret
  push x
  jz x
  jmp.got x
  mov.simm32 rax, x + 4
  cmp.imm32 mem[rax], x
  mov.disp64 al, mem[x]
  lock add word(mem[rip + x]), 300
  movzx eax, byte(mem[x + rcx * 2])
  add.imm32 mem[rip + x], 1
  vmovups.evex xmm0, mem[rax + x]
})");
  scratch.Write("theirs.s", R"(ret; push $x; jz x; jmp *x@GOTPCREL(%rip); mov $x+4, %rax
    cmpq $x, (%rax); movabs x, %al; lock addw $300, x(%rip); movzbl x(,%rcx,2), %eax
    .byte 0x48, 0x81, 0x05; .long x - . - 8, 1; {evex} vmovups x(%rax), %xmm0
)");
  scratch.Output(R"(
    trampc emit a.tramp --unchecked --symbol f --format object -o ours.o
    trampc emit a.tramp --unchecked --symbol f --format asm -o printed.s
    trampc emit a.tramp --unchecked > listing
    as printed.s -o printed.o; as theirs.s -o theirs.o
    for name in ours printed theirs; do
      ld --no-relax -e 0 -Ttext=0x10000 --section-start=.got=0x20000 --defsym x=0x123456 $name.o -o $name
      objcopy -O binary -j .text $name $name.bin
    done
    cmp ours.bin theirs.bin >&2; cmp ours.bin printed.bin >&2)");
  for (const char* line : {"push x ", "je x ", "jmp.got x ", "lock add word [rip+x], 0x12c ",
                           "movzx eax, byte [rcx*2+x] "})
    CHECK_MESSAGE(Contains(scratch.Read("listing"), line), line);
}

}  // namespace
}  // namespace trampc::testing
