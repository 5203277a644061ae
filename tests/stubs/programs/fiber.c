/* Two fibers take turns, each with its own rounding mode and its own values in registers. */
#include "fiber.h"

#include <fenv.h>
#include <string.h>
#include <xmmintrin.h>

#include "common.h"

struct transfer {
  void *from, *value;
};
struct transfer stub_fiber(void* to, void* value);

/* The function starts as if it had been called, and must not return. */
static void* make_fiber(char* top, void (*function)(struct transfer)) {
  void** entry = (void**)top - 2;
  entry[0] = function;
  entry[1] = NULL;
  char* fiber = (char*)entry + tramp_stub_fiber_entry_fiber;
  const uint32_t controls[] = {0x1f80, 0x37f};
  memcpy(fiber, controls, sizeof controls);
  return fiber;
}

static void count_squares(struct transfer back) {
  fesetround(FE_UPWARD);
  for (long a = 0, b = 1, c = 2, d = 3, e = 4;; ++a, ++b, ++c, ++d, ++e) {
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e));
    EXPECT((long)back.value == a && b + c + d + e == 4 * a + 10);
    spoil();
    back = stub_fiber(back.from, (void*)(a * a));
    EXPECT(fegetround() == FE_UPWARD && _MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
  }
}

int main(void) {
  static _Alignas(16) char stack[1 << 16];
  struct transfer turn = {make_fiber(stack + sizeof stack, count_squares)};
  for (long i = 0; i < 100; ++i) {
    turn = stub_fiber(turn.from, (void*)i);
    EXPECT((long)turn.value == i * i);
    EXPECT(fegetround() == FE_TONEAREST && _MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST);
  }
  puts("ok");
}
