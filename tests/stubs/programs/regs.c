/* A probe in the middle of code that has every register in use. */
#include "common.h"

enum { kR12 = 3, kRax = 10, kGeneral = 15, kCarry = 1, kZero = 0x40, kDirection = 0x400 };

struct regs {
  uint64_t general[kGeneral], ip, flags;
};

struct regs after;
double kept_vector;
long double kept_x87;
void probed(void);
extern char skipped[], resumed[];

#define GENERAL "r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi"
__asm__(
    "probed: .irp r, rbx, rbp, r12, r13, r14, r15; push %\\r; .endr\n"
    "fldpi; movsd kept_vector(%rip), %xmm13; xor %eax, %eax; std\n"
    ".set n, 0; .irp r, " GENERAL
    "; mov $100 + n, %\\r; .set n, n + 1; .endr\n"
    "call stub_regs\n"
    "skipped: ud2\n"
    "resumed: pushf; pop after + 128(%rip); cld\n"
    ".set n, 0; .irp r, " GENERAL
    "; mov %\\r, after + 8 * n(%rip); .set n, n + 1; .endr\n"
    "fstpt kept_x87(%rip); movsd %xmm13, kept_vector(%rip)\n"
    ".irp r, r15, r14, r13, r12, rbp, rbx; pop %\\r; .endr; ret");

void handler(struct regs* regs) {
  EXPECT((__builtin_ia32_readeflags_u64() & kDirection) == 0);
  for (int i = 0; i < kGeneral; ++i) EXPECT(regs->general[i] == 100 + i);
  EXPECT(regs->ip == (uintptr_t)skipped);
  EXPECT((regs->flags & (kCarry | kZero | kDirection)) == (kZero | kDirection));
  regs->general[kR12] = 12;
  regs->general[kRax] = 1;
  regs->ip = (uintptr_t)resumed;
  regs->flags |= kCarry;
  spoil();
}

int main(void) {
  kept_vector = 2.5;
  probed();
  for (int i = 0; i < kGeneral; ++i)
    EXPECT(after.general[i] == (i == kR12 ? 12 : i == kRax ? 1 : 100 + i));
  EXPECT((after.flags & (kCarry | kZero | kDirection)) == (kCarry | kZero | kDirection));
  EXPECT(kept_vector == 2.5 && kept_x87 > 3.14 && kept_x87 < 3.15);
  puts("ok");
}
