/* What the Python adapter calls, beyond the functions for all adapters. An `id` is a scope's. */
#pragma once

#include "core/guard.h"

/* Leaks of these kinds in the scope are known. Returns 0 if the list names something that is no kind. */
LT_EXPORT int leaktrail_python_allow(uint64_t id, const char *kinds);
/* Changes with whatever can give a test a finding though it holds no handle at its end: a child, misuse, a
 * peak or growth.
 */
LT_EXPORT uint64_t leaktrail_python_incidents(void);
/* The child is leaktrail's own command, so it is not listed as unwatched. */
LT_EXPORT void leaktrail_python_disown(int pid);
/* Sets limits for the scope, as a list like that of --limit. Returns 0 if the list is wrong. */
LT_EXPORT int leaktrail_python_limit(uint64_t id, const char *limits);
/* One of the LEAKTRAIL_ variables, which may be hidden from the program; or NULL. */
LT_EXPORT const char *leaktrail_python_variable(const char *name);
LT_EXPORT void leaktrail_python_tests_are_over(void);
/* The process has run its test and is about to call _exit(), which would leave its memory unjudged. */
LT_EXPORT void leaktrail_python_finish(int status);

/* Tasks and executors. A resource is known by its kind's name, and its id: the result of this for those two,
 * and otherwise its number. */
LT_EXPORT uint64_t leaktrail_python_acquired(uint64_t id, const char *kind, const char *call);
LT_EXPORT void leaktrail_python_released(uint64_t resource, const char *call);
/* Nobody owned the task, the executor or the descriptor, whatever releases it now. */
LT_EXPORT void leaktrail_python_abandoned(const char *kind, uint64_t resource);

/* Marks a descriptor LT_SERVED. */
LT_EXPORT void leaktrail_python_served(int fd);

/* Something that the adapter is asked to find the holder of. */
struct lt_sought {
    uint64_t id;
    const char *kind;
    lt_ref stack, type;
};

/* Gives up to `limit` of the handles that the scope holds. Returns their number. */
LT_EXPORT size_t leaktrail_python_handles(uint64_t id, struct lt_sought *handles, size_t limit);
/* Gives one of those another description. */
LT_EXPORT void leaktrail_python_describe(uint64_t id, const struct lt_sought *handle, const char *text);
/* The arguments are as in an lt_holding_record. */
LT_EXPORT void leaktrail_python_held_by(uint64_t id, const struct lt_sought *sought, const char *path,
                                        const char *file, unsigned flags);

/* Repeating a test. These need the GIL. */

/* The N of --repeat, or zero. */
LT_EXPORT unsigned leaktrail_python_repeat(void);
/* Makes an open scope the first round of its test. */
LT_EXPORT void leaktrail_python_first_round(uint64_t id);
/* Begins the scope of a further round. */
LT_EXPORT uint64_t leaktrail_python_next_round(const char *name);
/* As lt_python_blocks_follow(), and a yes where py_object is not among the kinds. */
LT_EXPORT int leaktrail_python_follow(unsigned round, int with_stacks);
/* Counts what the rounds so far have left. Returns lt_levels_risen(), and the next bit if some of that may
 * have come off a free list. */
LT_EXPORT int leaktrail_python_count(uint64_t id);
/* As lt_census_references(). Gives the indexes of up to `limit` objects that rise, and returns their number.
 */
LT_EXPORT size_t leaktrail_python_references(uint64_t id, const uintptr_t *objects, int64_t *counts,
                                             int64_t *rises, size_t count, size_t *rising, size_t limit);
/* Adds one of those to the count. */
LT_EXPORT void leaktrail_python_add_references(uint64_t id, uintptr_t object, int64_t rise, const char *text,
                                               lt_ref stack);
/* Gives an example of each of up to `limit` things that have risen. Returns their number. */
LT_EXPORT size_t leaktrail_python_risen(uint64_t id, struct lt_sought *examples, size_t limit);
/* Writes the round's record, with its flags. Returns whether the test may still be growing. */
LT_EXPORT int leaktrail_python_record_round(uint64_t id, unsigned flags, const char *reason);
LT_EXPORT void leaktrail_python_last_round(void);
/* Whether one of the added rounds made the object. */
LT_EXPORT int leaktrail_python_is_new(uintptr_t object);

/* As lt_tracemalloc_step(). */
LT_EXPORT void leaktrail_python_tracemalloc(int step);
/* Appends to a Python list the objects that lt_census_recycled() gives. */
LT_EXPORT void leaktrail_python_recycled(void *list);
/* Stores a frame, and a stack of such frames. */
LT_EXPORT uint64_t leaktrail_python_frame(const char *file, const char *function, unsigned line);
LT_EXPORT lt_ref leaktrail_python_stack(const uint64_t *frames, unsigned count);
/* As lt_census_move(). */
LT_EXPORT void leaktrail_python_move(uintptr_t object, lt_ref stack);
