/* Microsoft's convention keeps registers that System V does not. */
#include "common.h"

long trampoline_outer(long a, double b, long c, long d, long e);

long inner(long a, double b, long c, long d, long e) {
  const long sum = a + b + c + d + e;
  spoil();
  return sum;
}

__attribute__((ms_abi)) long trampoline_inner(long a, double b, long c, long d, long e);

__attribute__((ms_abi)) long outer(long a, double b, long c, long d, long e) {
  register long in_rsi __asm__("rsi") = 6;
  register long in_rdi __asm__("rdi") = 7;
  register double in_xmm6 __asm__("xmm6") = 8;
  register double in_xmm15 __asm__("xmm15") = 9;
  __asm__ volatile("" : "+r"(in_rsi), "+r"(in_rdi), "+x"(in_xmm6), "+x"(in_xmm15));
  const long sum = trampoline_inner(a, b, c, d, e);
  __asm__ volatile("" : "+r"(in_rsi), "+r"(in_rdi), "+x"(in_xmm6), "+x"(in_xmm15));
  EXPECT(in_rsi == 6 && in_rdi == 7 && in_xmm6 == 8 && in_xmm15 == 9);
  return sum;
}

int main(void) {
  EXPECT(trampoline_outer(1, 20, 300, 4000, 50000) == 54321);
  puts("ok");
}
