# Functions whose first bytes are awkward. Each is `long f(long a)`, and gives a + 7 unless it says.
.intel_syntax noprefix
.section .note.GNU-stack, "", @progbits
.text

.macro begin name
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
.endm
.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm
# Keeps all padding out of a short jump's reach, and leaves the next byte at `offset` from a boundary.
.macro apart offset=0
  .cfi_startproc
  .fill 160, 1, 0xf8
  .balign 64, 0xf8
  .fill \offset, 1, 0xf8
  .cfi_endproc
.endm
.macro save register
  push \register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
.endm
.macro restore register
  pop \register
  .cfi_adjust_cfa_offset -8
  .cfi_restore \register
.endm

# One for each method. Their jumps lie across a cache line, or 16 bytes.
apart 61
begin by_whole
  mov eax, 7
  add rax, rdi
  ret
end by_whole

apart
begin by_hop
  mov rax, rdi
  add rax, 7
  ret
end by_hop
.balign 16

apart 11
begin by_slide
  save rbx
  save rbp
  mov ebx, 7
  lea rax, [rdi + rbx]
  restore rbp
  restore rbx
  ret
end by_slide

# The last two bytes of the jump are those of `add al, 0x67`, which lead past the heap.
apart 14
begin by_pun
  mov rax, rdi
  add al, 0x67
  lea rax, [rdi + 7]
  ret
end by_pun

# Its jump's first two bytes cannot change in one store.
apart 7
begin straddling
  mov eax, 7
  add rax, rdi
  ret
end straddling

# Branches into bytes 1 to 4.
apart
begin loop_at_two
  xor eax, eax
1:
  inc eax
  cmp eax, 7
  jne 1b
  add rax, rdi
  ret
end loop_at_two

apart
begin cold_comes_back
  xor eax, eax
.Lback:
  inc eax
  cmp eax, 7
  jne .Lcold
  add rax, rdi
  ret
end cold_comes_back

apart
.cfi_startproc
.Lcold:
  nop
  jmp .Lback
.cfi_endproc

apart
begin table_comes_back
  xor eax, eax
.Lcase:
  inc eax
  xor ecx, ecx
  cmp eax, 7
  sete cl
  lea rdx, [rip + .Ltable]
  movsxd rcx, dword ptr [rdx + 4 * rcx]
  add rcx, rdx
  jmp rcx
.Ldone:
  add rax, rdi
  ret
end table_comes_back

apart
begin loop_after_push
  save rbx
1:
  add rdi, 0x10001
  cmp rdi, 0x70000
  jb 1b
  movzx eax, di
  restore rbx
  ret
end loop_after_push

# Counts its argument down to a multiple of 100, and gives 7 more than that.
apart
begin loop_at_start
  mov rax, rdi
  xor edx, edx
  mov ecx, 100
  div rcx
  dec rdi
  test edx, edx
  jnz loop_at_start
  lea rax, [rdi + 8]
  ret
end loop_at_start

# Neighbours of 1, 3 and 4 bytes, which share one stretch of padding with a third.
apart
begin tiny_return
  ret
end tiny_return
begin tiny_zero
  xor eax, eax
  ret
end tiny_zero
begin tiny_same
  mov rax, rdi
  ret
end tiny_same
begin tiny_jump
  jmp 1f
1:
  lea rax, [rdi + 7]
  ret
end tiny_jump
.balign 32

# What follows it looks like padding, and is its data.
apart
begin data_among_code
  xor eax, eax
  mov al, [rip + .Lnops + 3]
  lea rax, [rax + rdi + 7]
  sub rax, [rip + .Lnops]
  add rax, [rip + .Lnops_again]
  ret
end data_among_code
.Lnops:
  .byte 0x0f, 0x1f, 0x44, 0, 0, 0x0f, 0x1f, 0
.balign 16

# What is moved.
apart
begin moves_operand
  cmp qword ptr [rip + .Lseven], 7
  jne 1f
  lea rax, [rdi + 7]
1:
  ret
end moves_operand

apart
begin moves_branch
  test edi, edi
  js 1f
  lea rax, [rdi + 7]
  ret
1:
  xor eax, eax
  ret
end moves_branch

apart
begin moves_call
  call [rip + first_callee]
  .globl after_moved_call
after_moved_call:
  ret
end moves_call

# Gives 7 more than the word that its argument points at.
apart
begin moves_load
  {disp32} mov rax, [rdi]
  add rax, 7
  ret
end moves_load
apart

.section .rodata
.Ltable: .long .Lcase - .Ltable, .Ldone - .Ltable
.Lseven: .quad 7
.Lnops_again: .byte 0x0f, 0x1f, 0x44, 0, 0, 0x0f, 0x1f, 0

.data
.globl first_callee, cold_part
first_callee: .quad 0
cold_part: .quad .Lcold
