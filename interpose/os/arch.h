/* What depends on the processor. Each header in arch/ defines all that is listed here:
 *
 * LT_RED_ZONE           bytes below the stack pointer that a function may use
 * LT_HAS_LINK_REGISTER  whether a call leaves its return address in a register, and not on the stack
 * LT_QUICK_WALK         whether stack/quick_hash.c can read this processor's frames
 * LT_CFA_OFFSET_BITS, LT_RA_SLOT_BITS, LT_BP_SLOT_BITS  how a rule of stack/rule.h shares out its 45 bits
 * LT_TLS_BELOW_POINTER  whether thread-locals end at the thread pointer, with glibc's descriptor above
 * LT_LIBUNWIND_INLINE_CONTEXT  whether unw_getcontext() is a macro, and not in the library
 * LT_OLD_THREAD_DESCRIPTOR  the size of struct pthread before glibc 2.34, which does not export it
 * LT_OLD_SPAWN_VERSION  if glibc has a second posix_spawn; arch/PROCESSOR.map then names both versions
 * LT_SIGNAL_CONTEXT     how far above a signal trampoline's stack pointer its ucontext_t lies
 * LT_CONTEXT_IP, LT_CONTEXT_SP, LT_CONTEXT_BP, LT_CONTEXT_LINK  where that keeps these registers
 * LT_DWARF_SP, LT_DWARF_BP  DWARF's numbers for the stack and frame pointers
 * enum lt_register      those that a callee preserves, with LT_BP, and the return address LT_RA
 *
 * LT_FRAMELESS_HOOK(name, prepare) defines an exported function of up to three arguments. It calls `prepare`
 * with them and its own return address, and jumps to the function which that returns. So it leaves no frame,
 * which a vfork child would overwrite. */
#pragma once

#include <elf.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

struct lt_registers;

/* Far from where the kernel, AddressSanitizer and language runtimes put things. */
static inline uintptr_t lt_private_base(void);
static inline uintptr_t lt_thread_pointer(void);

/* Returns LT_REGISTERS for a register that is not followed. */
static inline unsigned lt_register_from_dwarf(uint64_t number);
/* LT_RA gets an address within the calling function. */
__attribute__((always_inline)) static inline void lt_registers_here(struct lt_registers *registers);
/* A saved return address without its signature. */
static inline uintptr_t lt_plain_address(uintptr_t address);
/* Whether the code is a signal trampoline of the kind that unwind tables do not describe. */
static inline bool lt_is_bare_trampoline(uintptr_t address, bool (*readable)(uintptr_t));
/* Whether the code before a return address calls a function by name: directly, or through the GOT. */
static inline bool lt_follows_named_call(uintptr_t address);

/* Passes each part of a signal's context that may hold pointers to `visit`. */
static inline void lt_context_registers(const ucontext_t *context, void (*visit)(const void *, size_t));
/* Whether the signal made a system call fail with EINTR. */
static inline bool lt_context_interrupted_call(const ucontext_t *context, bool (*readable)(uintptr_t));

static inline bool lt_relocation_holds_address(uint32_t type);
/* Calls the resolver of an STT_GNU_IFUNC symbol as the loader would. */
static inline void *lt_call_resolver(uintptr_t resolver);

#if defined(__x86_64__) && defined(__LP64__)
#include "os/x86_64.h"
#elif defined(__AARCH64EL__) && defined(__LP64__)
#include "os/aarch64.h"
#else
#error "leaktrail supports x86-64 and little-endian aarch64 only"
#endif

static inline uintptr_t lt_context_word(const ucontext_t *context, size_t offset)
{
    return *(const uintptr_t *)((const char *)context + offset);
}

static inline uintptr_t lt_context_sp(const ucontext_t *context)
{
    return lt_context_word(context, LT_CONTEXT_SP);
}

static inline uintptr_t lt_context_ip(const ucontext_t *context)
{
    return lt_context_word(context, LT_CONTEXT_IP);
}
