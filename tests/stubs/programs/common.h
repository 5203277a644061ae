/* What the programs that run the stubs share. Each prints "ok", or the lines that failed. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(truth) ((truth) ? (void)0 : (void)printf("%s:%d\n", __FILE__, __LINE__))

typedef double wide __attribute__((vector_size(WIDEST)));
enum { kLanes = WIDEST / 8 };

/* Does all that System V lets a callee do to its caller's registers. It needs all of the x87 stack.
 */
static inline __attribute__((always_inline)) void spoil(void) {
  EXPECT((uintptr_t)__builtin_frame_address(0) % 16 == 0);
  uint16_t status;
  __asm__ volatile(
      ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov $-1, %%\\r; .endr\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15; pcmpeqb %%xmm\\n, %%xmm\\n; "
      ".endr\n"
#if WIDEST > 16
      "vzeroupper\n"
#endif
      ".rept 8; fld1; .endr; fnstsw %0; .rept 8; fstp %%st(0); .endr"
      : "=m"(status)
      :
      : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3",
        "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
        "xmm15", "cc", "memory");
  const int overflowed = 0x40;
  EXPECT((status & overflowed) == 0);
}
