#pragma once

#include "os/arch.h"

enum step {
    STEP_END = 1,
    STEP_SP,
    STEP_BP,
    STEP_REALIGNED,
    STEP_SIGNAL,
};

/* How to get from a frame to its caller's, in one word. A slot is where a register is saved: if negative,
 * so many words below the CFA; from 1 on, the words at the frame's base, which is sp or bp; if zero, the
 * frame leaves the register alone. */
union rule {
    uint64_t word;
    struct __attribute__((packed)) {
        signed cfa_offset : LT_CFA_OFFSET_BITS;
        signed ra_slot : LT_RA_SLOT_BITS;
        unsigned tag : 16;
        unsigned step : 3;
        signed bp_slot : LT_BP_SLOT_BITS;
    };
};

_Static_assert(sizeof(union rule) == sizeof(uint64_t), "a rule is one word");

/* For the frame that this return address leads into. */
union rule lt_rule_at(uintptr_t ip);
