/* See os/arch.h. Instructions from later versions of the architecture are written as hints, which older
 * processors skip. */
#pragma once

#include <signal.h>
#include <sys/auxv.h>
#include <sys/ifunc.h>

#define LT_RED_ZONE 0
#define LT_HAS_LINK_REGISTER 1
#define LT_QUICK_WALK 0
#define LT_CFA_OFFSET_BITS 27
#define LT_RA_SLOT_BITS 9
#define LT_BP_SLOT_BITS 9
#define LT_TLS_BELOW_POINTER 0
#define LT_OLD_THREAD_DESCRIPTOR 1792
#define LT_LIBUNWIND_INLINE_CONTEXT 1

#define LT_SIGNAL_CONTEXT sizeof(siginfo_t)
#define LT_CONTEXT_IP offsetof(ucontext_t, uc_mcontext.pc)
#define LT_CONTEXT_SP offsetof(ucontext_t, uc_mcontext.sp)
#define LT_CONTEXT_BP offsetof(ucontext_t, uc_mcontext.regs[29])
#define LT_CONTEXT_LINK offsetof(ucontext_t, uc_mcontext.regs[30])

#define LT_INSTRUCTION_SVC UINT32_C(0xd4000001)
#define LT_INSTRUCTION_CHOOSE_SIGRETURN UINT32_C(0xd2801168) /* mov x8, #139 */

/* Compilers also keep pointers in d8 to d15. */
enum lt_register {
    LT_X19,
    LT_BP = LT_X19 + 10,
    LT_RA,
    LT_D8,
    LT_REGISTERS = LT_D8 + 8
};

enum {
    LT_DWARF_BP = 29,
    LT_DWARF_SP = 31
};

struct lt_registers {
    uintptr_t sp, value[LT_REGISTERS];
};

/* The kernel may have been built for addresses of 39 bits or more, and starts the stack at the top. */
static inline uintptr_t lt_private_base(void)
{
    int unused_bits = __builtin_clzl(getauxval(AT_RANDOM) | UINT64_C(1) << 38);

    return UINT64_C(0x3a0000000000) >> (unused_bits > 16 ? unused_bits - 16 : 0);
}

static inline uintptr_t lt_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

static inline unsigned lt_register_from_dwarf(uint64_t number)
{
    if (number >= 19 && number <= 30)
        return LT_X19 + number - 19;
    return number >= 72 && number <= 79 ? LT_D8 + number - 72 : LT_REGISTERS;
}

/* Naming x30 as changed makes the function save its return address first. */
static inline void lt_registers_here(struct lt_registers *registers)
{
    __asm__ volatile("mov x16, sp; stp x16, x19, [%0]; stp x20, x21, [%0, 16]; stp x22, x23, [%0, 32];"
                     "stp x24, x25, [%0, 48]; stp x26, x27, [%0, 64]; stp x28, x29, [%0, 80];"
                     "adr x16, .; str x16, [%0, 96]; stp d8, d9, [%0, 104]; stp d10, d11, [%0, 120];"
                     "stp d12, d13, [%0, 136]; stp d14, d15, [%0, 152]"
                     :
                     : "r"(registers)
                     : "x16", "x30", "memory");
}

static inline uintptr_t lt_plain_address(uintptr_t address)
{
    register uintptr_t link __asm__("x30") = address;

    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
}

/* The kernel's vDSO has no tables for it, and it must consist of just these instructions. */
static inline bool lt_is_bare_trampoline(uintptr_t address, bool (*readable)(uintptr_t))
{
    const uint32_t *code = (const uint32_t *)address;

    return address % 4 == 0 && readable(address) && code[0] == LT_INSTRUCTION_CHOOSE_SIGRETURN &&
           readable(address + 4) && code[1] == LT_INSTRUCTION_SVC;
}

/* Only bl counts. With -fno-plt, a call by name looks like one through a pointer. */
static inline bool lt_follows_named_call(uintptr_t address)
{
    return ((const uint32_t *)address)[-1] >> 26 == 0x25;
}

/* The vector registers are the first of the records that follow. */
static inline void lt_context_registers(const ucontext_t *context, void (*visit)(const void *, size_t))
{
    const struct fpsimd_context *vectors = (const void *)context->uc_mcontext.__reserved;

    visit(context->uc_mcontext.regs, sizeof context->uc_mcontext.regs);
    if (vectors->head.magic == FPSIMD_MAGIC)
        visit(vectors->vregs, sizeof vectors->vregs);
}

static inline bool lt_context_interrupted_call(const ucontext_t *context, bool (*readable)(uintptr_t))
{
    uintptr_t previous = context->uc_mcontext.pc - 4;

    return (int64_t)context->uc_mcontext.regs[0] == -EINTR && readable(previous) &&
           *(const uint32_t *)previous == LT_INSTRUCTION_SVC;
}

static inline bool lt_relocation_holds_address(uint32_t type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

static inline void *lt_call_resolver(uintptr_t resolver)
{
    __ifunc_arg_t features = {
        ._size = sizeof features, ._hwcap = getauxval(AT_HWCAP), ._hwcap2 = getauxval(AT_HWCAP2)};

    return ((void *(*)(uint64_t, const __ifunc_arg_t *))resolver)(features._hwcap | _IFUNC_ARG_HWCAP,
                                                                  &features);
}

/* Hint 34 is `bti c`. A function that begins with it may be jumped to through x16. */
#define LT_FRAMELESS_HOOK(name, prepare)                                                                     \
    __asm__(".pushsection .text; .balign 4; .globl " #name "; .type " #name ", %function;" #name ":"         \
            ".cfi_startproc; hint 34; stp x30, x0, [sp, -32]!; .cfi_adjust_cfa_offset 32;"                   \
            ".cfi_rel_offset x30, 0; stp x1, x2, [sp, 16]; mov x3, x30; bl " #prepare "; mov x16, x0;"       \
            "ldp x1, x2, [sp, 16]; ldp x30, x0, [sp], 32; .cfi_adjust_cfa_offset -32; .cfi_restore x30;"     \
            "br x16; .cfi_endproc; .size " #name ", . - " #name "; .popsection")
