/* Evidence that a watched library means to keep a descriptor or a thread: it has the number in a global
 * variable, or in a reachable block that it allocated at the same time. Of a pthread key, and in a run with a
 * failed call, the same is asked of any code. */
#pragma once

#include "os/os.h"

/* How many words of `size` bytes have the value, among the globals of the library that acquired the handle.
 * Zero if no watched library did. Needs lt_lock(). */
unsigned lt_count_in_globals(const struct lt_handle_record *record, uint64_t value, size_t size);
/* The same for a range of memory, of which only the start is searched if it is large. */
unsigned lt_count_words(uintptr_t start, size_t length, uint64_t value, size_t size);
/* The same for any value in a range. */
unsigned lt_count_words_within(uintptr_t start, size_t length, struct lt_range values, size_t size);

/* Whether a watched library acquired it, and it is not yet known to be kept. */
bool lt_may_be_kept(const struct lt_handle_record *record);
/* Whether one function made both calls, each directly or through a wrapper or two. After a failed call: or
 * both were made inside one call that was not under way then. */
bool lt_stacks_are_near(lt_ref one, lt_ref other);
