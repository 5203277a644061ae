/* For -pg -mfentry: hands each function's address to count_call. It saves no vector register. */
        .macro  save reg
        push    %\reg
        .cfi_adjust_cfa_offset 8
        .endm
        .macro  restore reg
        pop     %\reg
        .cfi_adjust_cfa_offset -8
        .endm

        .globl  __fentry__
        .type   __fentry__, @function
__fentry__:
        .cfi_startproc
        .irp    reg, rdi, rsi, rdx, rcx, r8, r9
        save    \reg
        .endr
        mov     48(%rsp), %rdi
        call    count_call@PLT
        .irp    reg, r9, r8, rcx, rdx, rsi, rdi
        restore \reg
        .endr
        ret
        .cfi_endproc
        .size   __fentry__, . - __fentry__

        .section .note.GNU-stack, "", @progbits
