/* Hooks on libraries other than libc are rows in a table, one table for each family.
 * docs/architecture.md says how they are bound and how to add one. */
#ifndef LT_HOOK_H
#define LT_HOOK_H

#include "core/guard.h"
#include "core/text.h"

/* Every hooked function takes at most this many arguments, all integers or pointers. */
#define LT_ARGUMENTS 8

enum lt_action {
    LT_CREATES,
    LT_DESTROYS,
    LT_WORKS_FOR, /* what the call acquires is inner to the object */
};

/* Where a call has the object. Zero is nowhere. */
#define LT_RESULT 0x100
#define LT_ARG(index) (0x200 | (index))
#define LT_OUT(index) (0x400 | (index)) /* stored through that argument, if the call returns zero */

struct lt_call {
    uintptr_t arguments[LT_ARGUMENTS];
    uintptr_t result;
    void *object;
    /* For `created` to fill in: */
    uintptr_t parents[LT_MAX_PARENTS];
    struct lt_text detail;
};

struct lt_hook {
    const char *name;
    enum lt_action action;
    enum lt_kind kind;
    uint16_t object, parent;
    /* The kernel may hand it descriptors that no hook sees. */
    bool gets_raw_descriptors;
    /* Describes a new object, names further parents, and hooks the functions that it points to. */
    void (*created)(struct lt_call *call);
    /* Returns the error if a destroy was refused, or zero. */
    int (*refusal)(const struct lt_call *call);
};

struct lt_hook_family {
    const char *marker; /* a symbol by which its library is known, whatever the file is called */
    const struct lt_hook *hooks;
    size_t count;
};

extern const struct lt_hook_family lt_verbs_family, lt_ucx_family;

typedef uintptr_t lt_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                              uintptr_t);

/* Returns a function that calls `real` under the hook, or `real` itself if that cannot be. Needs lt_enter().
 */
void *lt_hooked(const struct lt_hook *hook, void *real);
bool lt_is_hooked(const void *function);
/* Frees the places of functions whose library is gone. */
void lt_hooks_prune(void);

uintptr_t lt_dispatch(const struct lt_hook *hook, lt_function *real, struct lt_call *call);

#endif
