/* The kind `shm`, which is judged over the whole run: one process often creates what another removes. */
#pragma once

#include "judge/histories.h"

struct removal {
    const struct dump *dump;
    const struct lt_moment *moment;
};

/* Writes into each creator's records what became of its objects, so that all that follows sees them released.
 */
void match_removals(struct collector *collector, const struct list *dumps);
/* Charges what was left behind, and what a test's child made and was removed only after that test. Late
 * releases from a process's own scopes are for charge_handles(). */
void charge_ipc(const struct handles *handles);
