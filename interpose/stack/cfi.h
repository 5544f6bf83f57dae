/* Reads an address's unwind rules from .eh_frame (DWARF 5 section 6.4, with the LSB's extensions).
 * It takes no lock and little stack, so it is safe in any hook. */
#pragma once

#include "os/arch.h"

enum lt_cfa_rule {
    LT_CFA_UNKNOWN,
    LT_CFA_SP,          /* sp + offset */
    LT_CFA_BP,          /* bp + offset */
    LT_CFA_LOAD_VIA_BP, /* the word at bp + offset: a frame that realigns the stack */
};

enum lt_save_rule {
    LT_SAVE_UNCHANGED,
    LT_SAVE_UNKNOWN,
    LT_SAVE_AT_CFA,
    LT_SAVE_AT_BP,
};

/* The CFA is the caller's stack pointer. */
struct lt_cfi_row {
    uint8_t cfa;
    bool signal_frame;
    uint8_t saved[LT_REGISTERS];
    int32_t cfa_offset, offset[LT_REGISTERS];
};

/* Returns false if no loaded object describes the address. */
bool lt_cfi_find(uintptr_t address, struct lt_cfi_row *row);
