// What `lift` makes of the awkward kinds of code.
#include "tests/lift/assembly.h"

namespace trampc::testing {
namespace {

// Of code that has no relocations.
std::string LiftAlone(const std::string& body) {
  const Scratch scratch;
  Assemble(scratch, "a", body);
  std::string text = Lift(scratch, "a.o");
  CHECK_MESSAGE(EmittedHex(scratch) == HexOfText(scratch, "a.o"), text);
  return text;
}

TEST_CASE("an object's relocations stay, and link to the same code") {
  const Scratch scratch;
  Assemble(scratch, "a", R"(
    call hook; call [rip + hook@gotpcrel]; mov rax, [rip + counter@gotpcrel]
    cmp dword ptr [rip + counter + 4], 7; lea rdi, [rip + counter - 8]; je hook
    movabs rsi, offset counter; mov rdx, offset counter; push offset hook; pop rax
    mov rax, [counter + rcx * 8]; bnd jmp hook)");
  CheckHasAll(Lift(scratch, "a.o"),
              {"input hook: address\n", "call hook\n", "call.got hook\n", "mov.got rax, counter\n",
               "cmp dword(mem[rip + counter + 4]), 7\n", "lea rdi, mem[rip + counter - 8]\n",
               "je hook\n", "mov rsi, counter\n", "mov.simm32 rdx, counter\n", "push hook ->",
               "mem[rcx * 8 + counter]", "bytes \"f2\"", "jmp hook\n"});
  scratch.Output(R"(
    trampc emit lifted.tramp --format object --symbol stub -o b.o
    echo '.globl hook, counter; .data; hook: .quad 0; counter: .quad 0' | as -o rest.o
    for name in a b; do ld -e stub -Ttext=0x500000 -Tdata=0x600000 --no-relax -z norelro \
      --section-start=.got=0x700000 $name.o rest.o -o $name; done)");
  CHECK(HexOfText(scratch, "a") == HexOfText(scratch, "b"));
}

TEST_CASE("what the assembler resolved, or left to a section's symbol, gets a name") {
  const Scratch scratch;
  Assemble(
      scratch, "a", "call helper; lea rax, [rip + table + 8]; lea rdx, [rip + .Ltext]; jmp helper",
      "int3; helper: ret; .section .rodata; table: .quad 1, 2; .size table, 16; .Ltext: .byte 0");
  CheckHasAll(Lift(scratch, "a.o"),
              {"call helper\n", "mem[rip + table + 8]", "mem[rip + section_rodata + 16]",
               "# jmp helper; right only at its distance"});
  CheckHasAll(scratch.Output("trampc emit lifted.tramp --format object -o b.o; nm -u b.o"),
              {"helper", "table", "section.rodata"});
}

TEST_CASE("a linked file gives its addresses, by symbol, PLT entry and GOT slot") {
  const Scratch scratch;
  Assemble(scratch, "a",
           "call hook@plt; mov rax, [rip + counter@gotpcrel]; inc qword ptr [rip + own + 8]; ret",
           ".data; own: .quad 0, 0; .size own, 16");
  for (const std::string flags : {"", "-z ibtplt"}) {
    scratch.Output("ld -shared " + flags + " a.o -o a.so");
    CheckHasAll(Lift(scratch, "a.so"),
                {"origin: own_address", "input hook: address = 0x", "# its PLT entry",
                 "call hook\n", "mem[rip + counter_got]", "mem[rip + own + 8]"});
    CHECK(scratch.Output("trampc emit lifted.tramp --format hex") ==
          HexOfText(scratch, "a.so") + "\n");
  }
  Assemble(scratch, "b", "lea rax, [rip + own]; ret", ".data; own: .quad 0");
  scratch.Output("ld -pie -e stub b.o -o pie");
  CheckHasAll(Lift(scratch, "pie"), {"mem[rip + own]"});
  CHECK(EmittedHex(scratch) == HexOfText(scratch, "pie"));
  Assemble(scratch, "c", "mov edi, offset own; jmp [own + rax * 8]", ".data; own: .quad 0");
  scratch.Output("ld -e stub c.o -o fixed");
  CheckHasAll(Lift(scratch, "fixed"), {"mov edi, own\n", "jmp mem[rax * 8 + own]"});
  CHECK(EmittedHex(scratch) == HexOfText(scratch, "fixed"));
}

TEST_CASE("a symbol's name stays text") {
  const Scratch scratch;
  Assemble(scratch, "a",
           "call one; call two; call three; call four; call five; call six; call saved_rbx; push "
           "rbx; pop rbx; ret");
  scratch.Output(R"(objcopy --redefine-sym one=rax --redefine-sym two=if --redefine-sym three=a.b \
    --redefine-sym four=a\$b --redefine-sym 'five=x" # }\' --redefine-sym six=dword a.o)");
  CheckHasAll(Lift(scratch, "a.o"),
              {"input rax_: address spelled \"rax\"", "input if_: address spelled \"if\"",
               "input a_b: address spelled \"a.b\"", "input a_b_2: address spelled \"a$b\"",
               R"(spelled "x\" # }\\")", "call dword_\n", "push rbx -> saved_rbx_2\n"});

  Assemble(scratch, "b", "call one; ret", "one: ret");
  scratch.Output(
      R"sh(objcopy --redefine-sym "one=$(printf 'x\nlet y = 1\377')" b.o; ld -shared b.o -o b.so
    cp b.so "$(printf 'c\nlet z = 1')")sh");
  CHECK_FALSE(Contains(Lift(scratch, "c*1"), "\nlet"));
  const Outcome outcome = scratch.Run("trampc lift --binary b.o --symbol stub");
  CHECK(outcome.status == 1);
  CHECK(Contains(outcome.err, R"(cannot name the symbol `x\x0alet y = 1\xff`)"));
}

TEST_CASE("a suffix is written only where the encoding needs it") {
  CheckHasAll(LiftAlone(R"(
    mov rax, 1; mov ecx, 1; movabs rdx, 1; {load} mov rax, rbx; {disp32} mov rax, [rdi + 8]
    .byte 0x48, 0x81, 0xc1, 1, 0, 0, 0; {evex} vmovups xmm0, xmm1; movabs al, [0x1122334455]
    {disp32} jne 1f; je 1f; jb 2f; 1: .fill 200, 1, 0xfc; 2: lock xadd [rdi], eax; rep stosb
    xchg rbx, rcx; mov rax, fs:[40]; and eax, 0x80000000; movzx eax, byte ptr [rdi]; ret)"),
              {"mov.simm32 rax, 1\n", "mov ecx, 1\n", "mov.imm64 rdx, 1\n", "mov.load rax, rbx\n",
               "mov.disp32 rax, mem[rdi + 8]\n", "add.imm32 rcx, 1\n", "vmovups.evex xmm0, xmm1\n",
               "mov.disp64 al, mem[0x1122334455]\n", "jne.near label_0\n", "je label_0\n",
               "jb label_1\n", "lock xadd mem[rdi], eax\n", "rep stosb\n", "xchg rbx, rcx\n",
               "fs[40]", "and eax, 0x80000000\n", "movzx eax, byte(mem[rdi])\n"});
}

TEST_CASE("padding is `nop`, and only data and foreign instructions are `bytes`") {
  const std::string text = LiftAlone(R"(
    lea rdx, [rip + 1f]; movsxd rax, [rdx + rdi * 4]; add rax, rdx; notrack jmp rax
    1: .long 2f - 1b, 3f - 1b
    2: fsin; mov rax, [rip + 4f]; ret
    .nops 25
    3: je 5f; lock; 5: inc dword ptr [rdi]; second_entry: rep ret
    4: .ascii "text\n")");
  CheckHasAll(text, {"lea rdx, mem[rip + data_0]\n", "data_0:\n bytes \"", "# data\n",
                     "bytes \"d9fe\" # fsin\n", "nops:", "nop 25\n", "bytes \"f0\"",
                     "inc dword(mem[rdi])\n", "second_entry:\n", "bytes \"746578740a\" # data\n",
                     " jmp rax\n"});
}

TEST_CASE("slots are named for what the code does with them") {
  CheckHasAll(
      LiftAlone(R"(
    push rbp; mov rbp, rsp; pushfq; sub rsp, 56
    movups [rsp + 16], xmm0; stmxcsr [rsp + 8]; fnstcw [rsp + 12]; mov byte ptr [rbp - 9], 1
    mov rax, [rbp + 16]; mov [rbp - 24], rax; lea rdi, [rbp - 32]; mov rsi, [rbp + 8]
    add rsp, 56; popfq; pop rbp; ret)"),
      {" caller_word_0: u64\n return_address: u64\n --- entry ---\n saved_rbp: u64\n",
       " saved_rbp: u64\n --- rbp ---\n saved_flags: u64\n", "push rbp -> saved_rbp\n",
       "pushf -> saved_flags\n", "saved_xmm0: u64[2]\n", "saved_mxcsr: u32\n",
       "saved_x87_control: u16\n", "movups via(rsp, saved_xmm0), xmm0\n", "mov local_0, 1\n",
       "mov rax, caller_word_0\n", "lea rdi, local_2\n", "mov rsi, return_address\n"});
}

TEST_CASE("the spec says where a register points only when the compiler cannot know") {
  const std::string realigned = LiftAlone(R"(
    mov rax, rsp; and rsp, -32; sub rsp, 32; mov [rsp], rax; mov [rsp + 8], rdi; call rsi
    mov rdi, [rsp + 8]; mov rsp, [rsp]; mov rax, [rsp]; ret)");
  CheckHasAll(realigned,
              {"gap: u8[dynamic]\n", "rsp holds &saved_rsp\n mov saved_rsp, rax\n",
               "rsp holds &return_address\n mov rax, return_address\n", " mov rdi, saved_rdi\n"});
  CheckHasAll(LiftAlone(R"(
    push rbx; mov rbx, rsp; sub rsp, rcx; and rsp, -64; mov [rsp], rdi; mov [rsp + 64 + 512], rdx
    xsavec [rsp + 64]; mov rsp, rbx; pop rbx; ret)"),
              {"state: u64[dynamic]\n", "mov state[64], rdx\n", "xsavec state\n"});
  const std::string fiber = LiftAlone(
      "push rbx; push r12; mov [rdi], rsp; mov rsp, rsi; mov r12, [rsp]; mov rbx, [rsp + 8]; add "
      "rsp, 16; ret");
  CheckHasAll(fiber, {"rsp holds &saved_r12\n mov r12, saved_r12\n mov rbx, saved_rbx\n"});
  CHECK_FALSE(Contains(fiber, "dynamic"));
}

TEST_CASE("the return address is where the code finds it") {
  CheckHasAll(LiftAlone("mov rdi, [rsp]; mov rsi, [rsp + 8]; add rsp, 16; jmp rax"),
              {" return_address: u64\n caller_word_1: u64\n caller_word_0: u64\n --- entry ---\n"});
  CheckHasAll(LiftAlone("push rax; push rdx; pop rdx; ret"),
              {"--- entry ---\n return_address: u64\n saved_rdx: u64\n"});
  CheckHasAll(LiftAlone("mov [rsp], rdi; ret"), {"mov return_address, rdi\n"});
}

TEST_CASE("code that does what only a contract can allow gets a waiver, and no other code does") {
  CheckHasAll(LiftAlone("mov [rsp], rdi; ret"), {"waive no_contract: bounds\n"});
  CHECK_FALSE(Contains(LiftAlone("push rbx; mov [rsp], rdi; pop rbx; ret"), "waive"));
}

TEST_CASE("an instruction with no operand and no rule has a name, and `hlt` may end code") {
  const std::string text =
      LiftAlone("lea rcx, [rip + 1f]; syscall; ret; 1: xor edi, edi; cpuid; hlt");
  CheckHasAll(text, {"import \"prelude/system\"\n", " syscall\n", " cpuid\n hlt\n"});
  CHECK_FALSE(Contains(text, "bytes \""));
}

TEST_CASE("code from a linked file becomes an object only once its addresses are gone") {
  const Scratch scratch;
  Assemble(scratch, "a", "call hook@plt; ret");
  scratch.Output("ld -shared a.o -o a.so");
  Lift(scratch, "a.so");
  const std::string emit = "trampc emit lifted.tramp --format object -o b.o";
  CHECK(Contains(scratch.Run(emit).err, "right only at its default `origin`"));
  CHECK(Contains(scratch.Output("sed -i '/own_address/d; s/ = 0x[0-9a-f]*//' lifted.tramp; " +
                                emit + "; nm -u b.o"),
                 "hook"));
}

TEST_CASE("where rsp differs between paths, memory stays unnamed") {
  CheckHasAll(LiftAlone("1: push rax; dec ecx; jne 1b; mov rax, [rsp + 8]; jmp rdx"),
              {"mov rax, mem[rsp + 8]\n"});
}

}  // namespace
}  // namespace trampc::testing
