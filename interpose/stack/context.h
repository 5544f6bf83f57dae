/* What records keep in place of a plain stack: with the frames beyond its end, so that the test's own line is
 * there however deep the call, and with the allowance that the thread is in. */
#pragma once

#include "stack/stack.h"
#include "stack/tree.h"

/* The calling thread's stack with Python frames. It is zero if recording has stopped. */
lt_ref lt_stack_merged(void);
/* For the calling thread's stack, in whichever form. This one walks on if the stack was cut. */
lt_ref lt_stack_with_outer_frames(struct lt_stack *stack);
/* This one does not. With NULL, it is for what no hook saw. */
lt_ref lt_stack_ref(const struct lt_stack *stack);

/* The frames that such a reference stands for, or NULL. */
const struct lt_stack_record *lt_stack_record_at(lt_ref ref);

void lt_stack_contexts_after_fork(void);
