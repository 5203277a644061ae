#include "runtime/front/x87.h"

extern "C" __attribute__((visibility("hidden"))) void tramp_park_x87(), tramp_unpark_x87();

// r11 points at 15 words. The first gets the top of the x87 stack, which is 0 if that is empty. If
// not, the rest get the whole state, and the stack is left empty under the same control word.
asm(R"(
  .pushsection .text
  .globl tramp_park_x87, tramp_unpark_x87
  .hidden tramp_park_x87, tramp_unpark_x87
  .type tramp_park_x87, @function
  .type tramp_unpark_x87, @function
tramp_park_x87:
  .cfi_startproc
  endbr64
  fnstsw %ax
  and $0x3800, %eax
  mov %rax, (%r11)
  jz 1f
  fnsave 8(%r11)
  fldcw 8(%r11)
1:
  ret
  .cfi_endproc
  .size tramp_park_x87, . - tramp_park_x87
tramp_unpark_x87:
  .cfi_startproc
  endbr64
  cmpq $0, (%r11)
  jz 1f
  frstor 8(%r11)
1:
  ret
  .cfi_endproc
  .size tramp_unpark_x87, . - tramp_unpark_x87
  .popsection
)");

namespace trampc::runtime {

void DescribeX87(Front& described) {
  described.park_x87 = tramp_park_x87;
  described.unpark_x87 = tramp_unpark_x87;
}

}  // namespace trampc::runtime
