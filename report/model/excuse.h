/* The rules that turn a finding into a note, from excuses.def. */
#pragma once

enum excuse {
    NO_EXCUSE,
#define EXCUSE(constant, ...) EXCUSE_##constant,
#include "model/excuses.def"
#undef EXCUSE
    EXCUSES
};

enum excuse_effect {
    NO_EFFECT,
    PASSES,        /* it fails only under --strict */
    ALWAYS_PASSES, /* not even then */
    RETAINS,       /* the rule has made its problem `retained`, which --fail-on can name */
};

struct excuse_info {
    const char *rule;
    enum excuse_effect effect;
    const char *reason;
};

extern const struct excuse_info excuses[EXCUSES];
