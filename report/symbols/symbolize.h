#pragma once

#include "load/dump.h"

/* The frames of a moment's stack, innermost first, with inlined and tail calls put back and without our own.
 * A binary that cannot be used adds a warning, once. */
const struct list *stack_symbolize(const struct dump *dump, lt_ref stack, struct list *warnings);
/* Takes over what a pack says about its files. Call it before anything asks whose they are. */
void stacks_adopt_packed(const struct dump *dump);
/* What calls RUN_ALL_TESTS(), main() above all, is not where a test acquired anything. */
void stack_give_callers_to_runner(struct list *stack);
