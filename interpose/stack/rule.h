#ifndef LT_RULE_H
#define LT_RULE_H

#include <stdint.h>

enum step {
    STEP_END = 1,
    STEP_SP,
    STEP_BP,
    STEP_REALIGNED,
    STEP_SIGNAL,
};

/* How to get from a frame to its caller's, in one word. */
union rule {
    uint64_t word;
    struct {
        int32_t cfa_offset;
        uint16_t tag;
        unsigned step : 3;
        signed bp_slot : 13; /* in words from the CFA; zero if the frame leaves bp alone */
    };
};

/* For the frame that this return address leads into. */
union rule lt_rule_at(uintptr_t ip);

#endif
