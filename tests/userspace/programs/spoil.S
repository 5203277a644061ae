/* Hooks that call an observer, then spoil all that the ABI lets them. They return 0. */
	.text
spoil:
	.irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	movabs $0xdeadbeefdeadbeef, %\r
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#if defined __AVX512F__
	vpternlogd $0xff, %zmm\n, %zmm\n, %zmm\n
#elif defined __AVX__
	vcmptrueps %ymm\n, %ymm\n, %ymm\n
#else
	pcmpeqd %xmm\n, %xmm\n
#endif
	mov %rcx, -8 * (\n + 1)(%rsp)
	.endr
	.rept 8
	fld1
	.endr
	.rept 8
	fstp %st(0)
	.endr
	xor %eax, %eax
	ret

	.irp name, entry, exit, modify, s, t
	.globl on_\name
on_\name:
	push %rax
	call see_\name
	pop %rax
	call spoil
	.ifnc \name, modify
	mov %rcx, %rax
	.endif
	ret
	.endr
	.section .note.GNU-stack, "", @progbits
