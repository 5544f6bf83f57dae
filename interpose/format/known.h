/* Looks up known.def. The library calls this inside the target, so it uses only str* and mem* functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* What a row's pattern is matched against. */
enum lt_known_subject {
    LT_BY_PATH,      /* the whole path of any file */
    LT_BY_FILE_NAME, /* the last part of a program's or library's path */
    LT_BY_LIBRARY,   /* a library's whole name, less its version and a wheel's hash: libfabric */
    LT_BY_DIRECTORY, /* the whole path of a directory around a file, with its slash */
    LT_BY_SOURCE,    /* the path of a native source file */
    LT_BY_FUNCTION,  /* a native function's qualified name */
    LT_BY_GO_FUNCTION,
    LT_BY_PYTHON_FILE,
    LT_BY_PYTHON_FUNCTION,
    LT_BY_SITE, /* the whole text of a site */
    LT_BY_ARGUMENT,
    LT_BY_HOLDING_PATH, /* the beginning of the way to a Python object, as in re._cache */
};

enum lt_known_trait {
    /* Whose code it is. What matches no row is the project's. */
    LT_IS_SYSTEM,
    LT_IS_RUNTIME,
    LT_IS_INTERPRETER,
    LT_IS_RUNNER,
    LT_IS_LIBC,
    LT_IS_ADAPTER,
    LT_IS_PYTHON_LIBRARY, /* in the standard library's directory, and its own unless it is in a package */
    LT_IS_PYTHON_TEST,    /* likewise, for CPython's tests */
    LT_IS_PYTHON_PACKAGE,
    LT_IS_INSTALLED, /* by a package manager */

    /* What a library acquires for itself. */
    LT_IS_WATCHED,           /* a part of a family's implementation */
    LT_IS_UNHOOKED_ACQUIRER, /* all that it acquires is its own, even outside every hooked call */
    LT_IS_CUDA_RUNTIME,
    LT_IS_CUDA_CALL,
    LT_IS_MPI_BINDING,
    LT_IS_MPI_CALL,
    LT_IS_ALLOCATOR,
    LT_IS_EXIT,
    LT_IS_GPU_CACHE, /* both a frame's library and its function must match */
    LT_IS_UNRECORDED_MAKER,
    LT_IS_ONCE,             /* what it calls is one-time set-up */
    LT_IS_INTERPRETERS_OWN, /* and not a script's */
    LT_IS_REGISTRATION_CACHE,
    LT_IS_BRIEFLY_OPENED,
    LT_IS_FD_LISTING,
    LT_IS_FILE_MAKER,   /* what it creates is a `file`; both a frame's file and its function must match */
    LT_IS_RUNNERS_FILE, /* and the runner removes that in a later run */
    LT_IS_CACHE,        /* a dependency must also own the global, and have made the object */
    /* Threads and processes. */
    LT_IS_TASK_POOL, /* its threads and children are meant to last */
    LT_IS_TASK_POOL_ENTRY,
    LT_IS_THREAD_WRAPPER,
    LT_IS_EXECUTOR_WRAPPER,
    LT_IS_CHILD_PIPE_OWNER,
    LT_IS_MANAGER, /* both a frame's file and its function must match */
    LT_IS_RANK_LAUNCHER,
    /* Sites and tests' names. */
    LT_IS_TEST_STARTER,   /* a site ends at this frame of the runner's */
    LT_IS_THREAD_STARTER, /* a site ends at this frame of the system's */
    LT_IS_TEST_CALLER,
    LT_IS_NUMBERED_TEST,
    LT_IS_MERGED_TEST,
    LT_IS_BARE_CALLER, /* all that a tail call leaves of a thread's or a test's function */
    LT_IS_EVENT_LOOP,
    LT_IS_CLEANUP_CALLER,
    LT_IS_FINALIZER,
    LT_IS_PYTHON_START_UP,
    LT_IS_REPORT_OPTION,
    /* For --bpf, which sees what passes the hooks by. */
    LT_IS_SYSCALL_WRAPPER,
    LT_IS_RUNTIME_OWNED,
    LT_IS_RAW_MAPPER,
    LT_IS_PART_OF_DESCRIPTOR,
    LT_KNOWN_TRAITS
};

#define LT_PATTERN_SIZE 119

_Static_assert(LT_KNOWN_TRAITS <= 64, "a row has one bit for each trait");

#define LT_NAME(constant, text, reason) static const char lt_##constant[] __attribute__((unused)) = text;
#include "known.def"

/* If `c` matches the character or the set such as [a-z] or [!t] at `pattern`, returns what follows that. */
static inline const char *lt_glob_step(const char *pattern, char c)
{
    const char *end = *pattern == '[' ? strchr(pattern, ']') : NULL;
    bool negated = end && pattern[1] == '!', found = false;

    if (!end)
        return *pattern == c && c != '|' ? pattern + 1 : NULL;
    for (const char *at = pattern + 1 + negated; at < end; at++) {
        const char *first = at;

        if (at[1] == '-' && at + 2 < end)
            at += 2;
        found |= c >= *first && c <= *at;
    }
    return found != negated ? end + 1 : NULL;
}

/* Whether the whole text matches the pattern up to its first '|'. A '*' matches slashes too. */
static inline bool lt_glob_one(const char *pattern, const char *text)
{
    const char *after_star = NULL, *star_end = NULL, *next;

    while (*text || *pattern == '*') {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
        } else if ((next = lt_glob_step(pattern, *text))) {
            pattern = next;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    return !*pattern || *pattern == '|';
}

static inline bool lt_glob(const char *patterns, const char *text)
{
    while (!lt_glob_one(patterns, text)) {
        if (!(patterns = strchr(patterns, '|')))
            return false;
        patterns++;
    }
    return true;
}

/* Whether a row for the subject matches the text, which may be NULL, and has the trait. */
static inline bool lt_known(enum lt_known_subject subject, const char *text, enum lt_known_trait trait)
{
    /* A row holds its pattern: a pointer would cost every watched process a relocation. */
    static const struct {
        uint64_t traits;
        uint8_t subject;
        char pattern[LT_PATTERN_SIZE];
    } rows[] = {
#define IS(trait) (UINT64_C(1) << LT_IS_##trait)
#define LT_KNOWN(subject, pattern, traits, reason) {traits, LT_BY_##subject, pattern},
#include "known.def"
#undef IS
    };

    if (text && subject == LT_BY_FILE_NAME && strrchr(text, '/'))
        text = strrchr(text, '/') + 1;
    for (size_t i = 0; text && i < sizeof rows / sizeof *rows; i++)
        if (rows[i].traits >> trait & 1 && rows[i].subject == subject && lt_glob(rows[i].pattern, text))
            return true;
    return false;
}
