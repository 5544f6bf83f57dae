/* What depends on the processor. */
#ifndef LT_ARCH_H
#define LT_ARCH_H

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#ifndef __x86_64__
#error "leaktrail supports x86-64 only"
#endif

/* Far from where the kernel, AddressSanitizer and language runtimes put things. */
#define LT_PRIVATE_BASE UINT64_C(0x3a0000000000)
#define LT_RED_ZONE 128
/* Whether stack/digest.c can read this processor's frames. */
#define LT_QUICK_WALK 1

/* The registers that unwinding follows: those that a callee preserves, and the return address. */
enum lt_register {
    LT_BP,
    LT_BX,
    LT_R12,
    LT_R13,
    LT_R14,
    LT_R15,
    LT_RA,
    LT_REGISTERS
};

enum {
    LT_DWARF_BP = 6,
    LT_DWARF_SP = 7
};

struct lt_registers {
    uintptr_t sp, value[LT_REGISTERS];
};

/* Returns LT_REGISTERS for a register that is not followed. */
static inline enum lt_register lt_register_from_dwarf(uint64_t number)
{
    if (number >= 12 && number <= 16)
        return (enum lt_register)(LT_R12 + number - 12);
    return number == LT_DWARF_BP ? LT_BP : number == 3 ? LT_BX : LT_REGISTERS;
}

__attribute__((always_inline)) static inline void lt_registers_here(struct lt_registers *registers)
{
    __asm__ volatile("mov %%rsp, 0(%0); mov %%rbp, 8(%0); mov %%rbx, 16(%0); mov %%r12, 24(%0);"
                     "mov %%r13, 32(%0); mov %%r14, 40(%0); mov %%r15, 48(%0);"
                     "lea 0(%%rip), %%rax; mov %%rax, 56(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

/* Where a signal trampoline's frame, which is a ucontext_t, keeps the interrupted registers. */
#define LT_CONTEXT_IP offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define LT_CONTEXT_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define LT_CONTEXT_BP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])

static inline uintptr_t lt_context_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t lt_context_ip(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t lt_context_bp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RBP];
}

/* Passes each part of a signal's context that may hold pointers to `visit`. */
static inline void lt_context_registers(const ucontext_t *context, void (*visit)(const void *, size_t))
{
    visit(context->uc_mcontext.gregs, (REG_RSP + 1) * sizeof(greg_t));
    if (context->uc_mcontext.fpregs)
        visit(context->uc_mcontext.fpregs->_xmm, sizeof context->uc_mcontext.fpregs->_xmm);
}

/* Whether the signal made a system call fail with EINTR. The `syscall` instruction copies rip to rcx. */
static inline bool lt_context_interrupted_call(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;

    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

/* Thread-locals end at the thread pointer, and glibc's thread descriptor starts there. */
static inline uintptr_t lt_thread_pointer(void)
{
    uintptr_t pointer;

    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* Whether the code before a return address calls a function by name: directly, or through the GOT. */
static inline bool lt_follows_named_call(uintptr_t address)
{
    const uint8_t *code = (const uint8_t *)address;

    return code[-5] == 0xe8 || (code[-6] == 0xff && code[-5] == 0x15);
}

static inline bool lt_relocation_holds_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* Defines an exported function of up to three arguments. It calls `prepare` with them and its own return
 * address, and jumps to the function which that returns. So it leaves no frame, which a vfork child would
 * overwrite. */
#define LT_FRAMELESS_HOOK(name, prepare)                                                                     \
    __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function;" #name ":"                    \
            ".cfi_startproc; endbr64; mov (%rsp), %rcx; sub $24, %rsp; .cfi_adjust_cfa_offset 24;"           \
            "mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); call " #prepare ";"                    \
            "mov (%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx;"                                       \
            "add $24, %rsp; .cfi_adjust_cfa_offset -24; jmp *%rax; .cfi_endproc;"                            \
            ".size " #name ", . - " #name "; .popsection")

#endif
