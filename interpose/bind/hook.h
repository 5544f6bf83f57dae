/* Hooks on libraries other than libc are rows in a table, one table for each library.
 * docs/internals/extending.md says how to add one. */
#pragma once

#include "kinds/object/release.h"

/* Every hooked function takes at most this many arguments, all integers or pointers. */
#define LT_ARGUMENTS 9
/* Or this many more, if it is `wide`: enough for 64 bytes passed by value on the stack. */
#define LT_MORE_ARGUMENTS 5

/* In each, what the library acquires during the call is inner to an object. */
enum lt_action {
    LT_CREATES,
    LT_DESTROYS,
    LT_WORKS_FOR, /* `object`, and is too hot to record anything */
    LT_DELIVERS,  /* works for `parent`, and only now and then gives the program an object */
    LT_CHANGES,   /* works for `object`, which `describe` sees again if the call returns zero */
};

/* Where a call has the object. Zero is nowhere. */
#define LT_RESULT 0x100
#define LT_ARG(index) (0x200 | (index))
#define LT_OUT(index) (0x400 | (index))     /* stored through that argument, if the call returns zero */
#define LT_INT_OUT(index) (0xc00 | (index)) /* the same, where the result is an int and not a byte */

/* How a call that gives an object is made to fail. */
enum lt_failure {
    LT_AS_ITS_FAMILY, /* NULL if the object is its result, and otherwise as families.def says */
    LT_WITH_NULL,
    LT_WITH_MINUS_ONE,
    LT_NEVER,
};

enum {
    LT_UCS_ERR_NO_MEMORY = -4,
    LT_CUDA_ERROR_OUT_OF_MEMORY = 2,
};

enum lt_versions {
    LT_DEFAULT_VERSION, /* old ones have another ABI */
    LT_ALL_VERSIONS,
    LT_OLD_VERSIONS,
};

typedef uintptr_t lt_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                              uintptr_t, uintptr_t);
typedef uintptr_t lt_wide_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                   uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                   uintptr_t, uintptr_t);

struct lt_call {
    const struct lt_hook *hook;
    lt_function *real;
    uintptr_t caller;
    uintptr_t arguments[LT_ARGUMENTS];
    const uintptr_t *more; /* for a wide function */
    uintptr_t result;
    bool nested;               /* a library made this call, inside another */
    bool gets_raw_descriptors; /* as in a row, where `around` knows it of this call only */
    struct lt_snapshot snapshot;
    struct lt_origin origin;
    struct lt_release release;
    /* The program's pointer to the object, and ours. */
    void *object;
    struct lt_object *tracked;
    uint64_t scratch[8]; /* for `before` to put new arguments in */
};

/* `around` runs outside the guard, and `identify` may. The other functions run inside it, with the lock. */
struct lt_hook { /* NOLINT(clang-analyzer-optin.performance.Padding): tables rely on the order */
    const char *name;
    enum lt_action action;
    enum lt_kind kind;
    uint16_t object, parent;
    /* Describes the object, names further parents, and hooks the functions that it points to. */
    void (*describe)(struct lt_call *call);
    /* Returns the error if a destroy was refused, or zero. */
    int (*refusal)(const struct lt_call *call);
    /* Instead of `object`, if that cannot say: returns the address, one from lt_key(), or zero for none. */
    uintptr_t (*identify)(const struct lt_call *call);
    void (*before)(struct lt_call *call);
    void (*after)(struct lt_call *call);
    /* For a hook that must call the library itself. It calls lt_dispatch() once. */
    void (*around)(struct lt_call *call);
    enum lt_address_sharing sharing;
    enum lt_versions versions;
    enum lt_failure fails;
    bool gets_raw_descriptors; /* the kernel may hand it descriptors that no hook sees */
    bool outermost_only;       /* what a nested call makes is not recorded, nor are its tables hooked */
    bool any_kind;             /* it destroys every kind of its family */
    bool wide;                 /* it takes a structure by value, or more than LT_ARGUMENTS */
    bool looked_up;            /* the row is for an address from cuGetProcAddress */
    uint16_t size;             /* where the call has the object's size in bytes */
    uint16_t since;            /* the first version of CUDA in which a look-up by name gives this function */
};

struct lt_hook_table {
    const struct lt_hook *hooks;
    size_t count;
    void (*fill)(void);           /* for a table that is empty until its library loads; needs lt_lock() */
    const char *const *spellings; /* formats that give each row's further names, ended by NULL */
};

/* Describes the call's object, as LT_DESCRIBE() does. */
#define LT_DESCRIBE_OBJECT(call, ...) LT_DESCRIBE((call)->tracked->handle.record, __VA_ARGS__)

static inline void *lt_argument(const struct lt_call *call, unsigned index)
{
    return (void *)(index < LT_ARGUMENTS ? call->arguments[index] : call->more[index - LT_ARGUMENTS]);
}

/* Stands for the address of an object that has none. */
static inline uintptr_t lt_key(enum lt_kind kind, uint64_t a, uint64_t b)
{
    return lt_mix(lt_mix(lt_mix(0, kind), a), b) | UINT64_C(1) << 63;
}

/* These need lt_enter(). */

/* Returns a function that calls `real` under the hook, or `real` itself if that cannot be. */
void *lt_hooked(const struct lt_hook *hook, void *real);
/* Puts that function in a table's slot, in place of the one that is there. */
void lt_hook_slot(const struct lt_hook *hook, void *slot);
/* The real function behind one from lt_hooked(), or else `function` itself. */
void *lt_unhooked(void *function);
/* Frees the places of functions whose library is gone. */
void lt_hooks_prune(void);

/* Another function of the library that is being called, or NULL. */
void *lt_sibling(const struct lt_call *call, const char *name);
/* Records a further object that the call has made. Returns it, or NULL. Needs lt_lock() too. */
struct lt_object *lt_call_made(struct lt_call *call, enum lt_kind kind, const void *address,
                               enum lt_address_sharing sharing, void (*describe)(struct lt_call *));
/* The same for one that the call is about to consume, and cannot refuse. Returns false if it was not live. */
bool lt_call_consumes(struct lt_call *call, enum lt_kind kind, const void *address);

/* Makes the real call, and does what the row says. Runs outside the guard. */
uintptr_t lt_dispatch(struct lt_call *call);
