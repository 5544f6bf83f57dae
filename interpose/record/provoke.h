/* Lists the stacks that acquiring calls come from, or makes the call from one of them fail. */
#pragma once

#include "core/guard.h"

extern bool lt_provoking;
extern lt_ref lt_failed_stack;   /* zero unless this process has had the failed call */
extern bool lt_has_failed_child; /* that call was to start a process */

bool lt_provoke_decide(enum lt_kind kind, const char *call, const char *error);

/* Whether the call is to fail, with what `error` names. Runs inside the guard, without the lock. */
static inline bool lt_provoked_inside(enum lt_kind kind, const char *call, const char *error)
{
    return LT_UNLIKELY(lt_provoking) && lt_provoke_decide(kind, call, error);
}

/* The same from outside the guard. If the call is to fail, this sets errno to `number`. */
bool lt_provoked_outside(enum lt_kind kind, const char *call, const char *error, int number);

/* For a hook: LT_FAILS(LT_FD, "socket", EMFILE) ? -1 : REAL(socket)(...) */
#define LT_FAILS(kind, call, error)                                                                          \
    (LT_UNLIKELY(lt_provoking) && lt_provoked_outside(kind, call, #error, error))

/* Returns the flags for a new ledger. */
uint32_t lt_provoke_start(void);
/* From the exit handler, inside the guard. */
void lt_provoke_at_exit(void);
