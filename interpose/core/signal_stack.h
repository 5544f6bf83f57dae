/* Each thread gets a signal stack of ours, on which a stack overflow can be recorded. */
#pragma once

#include "os/os.h"

/* Does nothing if the thread has a signal stack. `*memory` is one to reuse, or NULL to have one made. */
void lt_signal_stack_give(void **memory);
/* Call after the program's sigaltstack(). It must not see our stack in `old`, which may be NULL. If it has
 * `changed` to none, ours returns. */
void lt_signal_stack_hide(bool changed, stack_t *old);
