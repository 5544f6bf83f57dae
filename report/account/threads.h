/* What each thread of a process was doing at the end. */
#pragma once

#include "account/account.h"
#include "model/postmortem.h"

/* A list of `struct thread`, with the one that crashed, or seems most stuck, first. Idle ones are left out.
 */
struct list threads_of(const struct account *account);
/* What a thread's innermost call is about and waits for, as a clause. */
const char *thread_text(const struct thread *thread);
