/* See os/arch.h. */
#pragma once

#define LT_RED_ZONE 128
#define LT_HAS_LINK_REGISTER 0
#define LT_QUICK_WALK 1
#define LT_CFA_OFFSET_BITS 30
#define LT_RA_SLOT_BITS 2
#define LT_BP_SLOT_BITS 13
#define LT_TLS_BELOW_POINTER 1
#define LT_OLD_THREAD_DESCRIPTOR 2304
#define LT_LIBUNWIND_INLINE_CONTEXT 0
#define LT_OLD_SPAWN_VERSION "GLIBC_2.2.5"
#define LT_LIBRT_TIMER_VERSION "GLIBC_2.3.3"

#define LT_SIGNAL_CONTEXT 0
#define LT_CONTEXT_IP offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define LT_CONTEXT_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define LT_CONTEXT_BP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define LT_CONTEXT_LINK LT_CONTEXT_IP /* never used */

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

static inline uintptr_t lt_private_base(void)
{
    return UINT64_C(0x3a0000000000);
}

static inline unsigned lt_register_from_dwarf(uint64_t number)
{
    if (number >= 12 && number <= 16)
        return LT_R12 + number - 12;
    return number == LT_DWARF_BP ? LT_BP : number == 3 ? LT_BX : LT_REGISTERS;
}

static inline void lt_registers_here(struct lt_registers *registers)
{
    __asm__ volatile("mov %%rsp, 0(%0); mov %%rbp, 8(%0); mov %%rbx, 16(%0); mov %%r12, 24(%0);"
                     "mov %%r13, 32(%0); mov %%r14, 40(%0); mov %%r15, 48(%0);"
                     "lea 0(%%rip), %%rax; mov %%rax, 56(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

static inline uintptr_t lt_plain_address(uintptr_t address)
{
    return address;
}

static inline bool lt_is_bare_trampoline(uintptr_t address, bool (*readable)(uintptr_t))
{
    (void)address, (void)readable;
    return false;
}

static inline void lt_context_registers(const ucontext_t *context, void (*visit)(const void *, size_t))
{
    visit(context->uc_mcontext.gregs, (REG_RSP + 1) * sizeof(greg_t));
    if (context->uc_mcontext.fpregs)
        visit(context->uc_mcontext.fpregs->_xmm, sizeof context->uc_mcontext.fpregs->_xmm);
}

/* The `syscall` instruction copies rip to rcx. */
static inline bool lt_context_interrupted_call(const ucontext_t *context, bool (*readable)(uintptr_t))
{
    const greg_t *registers = context->uc_mcontext.gregs;

    (void)readable;
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

static inline uintptr_t lt_thread_pointer(void)
{
    uintptr_t pointer;

    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline bool lt_follows_named_call(uintptr_t address)
{
    const uint8_t *code = (const uint8_t *)address;

    return code[-5] == 0xe8 || (code[-6] == 0xff && code[-5] == 0x15);
}

static inline bool lt_relocation_holds_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

static inline void *lt_call_resolver(uintptr_t resolver)
{
    return ((void *(*)(void))resolver)();
}

#define LT_FRAMELESS_HOOK(name, prepare)                                                                     \
    __asm__(".pushsection .text; .globl " #name "; .type " #name ", @function;" #name ":"                    \
            ".cfi_startproc; endbr64; mov (%rsp), %rcx; sub $24, %rsp; .cfi_adjust_cfa_offset 24;"           \
            "mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); call " #prepare ";"                    \
            "mov (%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx;"                                       \
            "add $24, %rsp; .cfi_adjust_cfa_offset -24; jmp *%rax; .cfi_endproc;"                            \
            ".size " #name ", . - " #name "; .popsection")
