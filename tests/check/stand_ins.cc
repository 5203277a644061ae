#include "tests/check/stand_ins.h"

asm(R"(
  .intel_syntax noprefix
  .lcomm trial_rsp, 8
  .lcomm trial_after, 8
  .text
  .irp number, 0, 1, 2, 3, 4, 5
  .globl StandIn\number
StandIn\number:
  mov r10, rsp
  push rbp
  mov rbp, rsp
  and rsp, -16
  .irp register, r10, rax, r9, r8, rcx, rdx, rsi, rdi
  push \register
  .endr
  mov rdi, rsp
  mov esi, \number
  call Arrive
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11
  mov \register, 0x5b5b5b5b5b5b5b5b
  .endr
  leave
  ret
  .endr

  .globl DriveTrial
DriveTrial:
  .irp register, rbx, rbp, r12, r13, r14, r15, rax
  push \register
  .endr
  mov [rip + trial_after], rdx
  mov r11, rdi
  mov r10, rsi
  lea rdi, [rsp - 4096]
  mov ecx, 512
  mov rax, 0xa5a5a5a5a5a5a5a5
  rep stosq
  .irp word, 13, 12, 11, 10, 9, 8, 7, 6
  push qword ptr [r10 + 8 * \word]
  .endr
  mov [rip + trial_rsp], rsp
  .set next, 0
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  mov \register, [r10 + next]
  .set next, next + 8
  .endr
  .set next, 8 * 14
  .irp register, rax, rbx, rbp, r12, r13, r14, r15
  mov \register, [r10 + next]
  .set next, next + 8
  .endr
  call r11
  mov r10, [rip + trial_after]
  sub rsp, [rip + trial_rsp]
  .set next, 0
  .irp register, rax, rbx, rbp, r12, r13, r14, r15, rsp
  mov [r10 + next], \register
  .set next, next + 8
  .endr
  mov rsp, [rip + trial_rsp]
  add rsp, 64
  .irp register, rax, r15, r14, r13, r12, rbp, rbx
  pop \register
  .endr
  ret
  .att_syntax
)");
