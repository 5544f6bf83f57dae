/* Fabric objects, by address. Everything here runs inside lt_enter(), and takes the lock itself. */
#ifndef LT_OBJECTS_H
#define LT_OBJECTS_H

#include "track/handle.h"

struct lt_object;

/* `parents` may have zeros, and addresses that are not tracked. */
void lt_object_created(enum lt_kind kind, uintptr_t address, const uintptr_t parents[LT_MAX_PARENTS],
                       struct lt_origin origin, const char *detail);

/* Takes the object out of the table before the real release, after which its address may be reused.
 * Returns NULL if it is unknown. Either of the next two must follow. */
struct lt_object *lt_object_releasing(enum lt_kind kind, uintptr_t address, const char *call);
void lt_object_released(struct lt_object *object);
void lt_object_refused(struct lt_object *object, int error);

/* Where the object was acquired, or zero. */
lt_ref lt_object_origin(const struct lt_object *object);
lt_ref lt_object_stack(uintptr_t address);

void lt_objects_after_fork(void);

#endif
