/* Whether the dumps tell the whole story. Where they do not, the gate must not pass. */
#ifndef COMPLETENESS_H
#define COMPLETENESS_H

#include "judge/lineage.h"

/* The signal of a fault or abort that is known to have ended the process, or zero. */
int crash_signal(const struct process *process);

/* Adds obstacles, warnings and the list of unwatched descendants to the result. */
void check_completeness(const struct lineage *lineage, bool fail_on_unwatched, struct result *result);

/* Call before check_completeness(). */
void check_blind_spots(const struct process *process, struct result *result);

#endif
