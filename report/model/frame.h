/* A frame of a symbolized stack. A stack is a list of these, innermost first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whose code a frame is. Packs store these numbers. */
enum origin {
    PROJECT = 0,
    DEPENDENCY = 1,  /* an installed library or program, or Python's standard library */
    RUNTIME = 2,     /* the C and C++ runtimes, their headers included */
    INTERPRETER = 3, /* Python's own native code */
    RUNNER = 4,      /* the test framework */
    ORIGINS
};

/* What a build does that can change the names in a stack. Packs store these numbers. */
enum build_trait {
    NO_DEBUG_INFO = 1,
    MINIMAL_DEBUG_INFO = 2,
    LINK_TIME_OPTIMISED = 4,
    FOLDED = 8,
};

struct frame {
    const char *function, *file, *module; /* each may be NULL */
    const char *name;                     /* qualified, without parameters or clone suffixes; or NULL */
    const char *exported;                 /* the dynamic symbol that the address lies in, or NULL */
    uint64_t offset;                      /* in the module */
    unsigned line;
    enum origin origin;
    /* The same by the file's path alone, which is all that sites go by: they must not depend on where they
     * are judged. */
    enum origin site_origin;
    bool passes_no_pointer; /* its debug information shows that it cannot give its caller one */
    bool python;
    bool after_gap;      /* tail calls may have removed frames between the one before and this */
    bool has_late_lines; /* its file and line were looked up after judging, only to be shown */
    unsigned build;      /* how its code was built, as build_trait bits */
    const struct list
        *aliases; /* if its function is FOLDED and not inlined, the names of all that share its code */
};
