/* Takes the steps that its arguments name, in order. It is the program of any test that needs only a plain
 * leak or a plain death. For example, `steps test=a leak test=b abort` leaks in one test and dies in the
 * next.
 */
#include <stdbool.h>

#include "support.h"

static void *volatile kept;
static bool in_test;

/* Returns what follows `name` in the step, or NULL if the step is another. */
static const char *after(const char *step, const char *name)
{
    return strncmp(step, name, strlen(name)) == 0 ? step + strlen(name) : NULL;
}

static void switch_test(const char *name)
{
    if (in_test)
        leaktrail_test_end();
    in_test = name != NULL;
    if (name)
        leaktrail_test_begin(name);
}

static void end_in_a_way(const char *step)
{
    const char *value;

    if (strcmp(step, "abort") == 0)
        abort();
    if (strcmp(step, "fault") == 0)
        *(volatile int *)use(NULL) = 1;
    if (strcmp(step, "_exit") == 0)
        _exit(0);
    if (strcmp(step, "raw-exit") == 0)
        syscall(SYS_exit_group, 0);
    if ((value = after(step, "raise=")))
        raise(to_int(value));
    if ((value = after(step, "exit=")))
        exit(to_int(value));
    CHECK(!"the step is known");
}

static void free_twice(void)
{
    void *block = use(malloc(9));

    free(use(block));
    free(use(block));
}

/* The steps after `fork` are the child's. The parent waits for it, and ends. */
static void leave_the_rest_to_a_child(void)
{
    pid_t child = ok(fork());

    if (child) {
        exit_status(child);
        switch_test(NULL);
        exit(0);
    }
}

/* Acquisitions are made here, so that the site of each is `main`. */
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i], *value;

        if ((value = after(step, "test=")))
            switch_test(value);
        else if (strcmp(step, "end") == 0)
            switch_test(NULL);
        else if (strcmp(step, "leak") == 0)
            NULL_FD(); /* the leak */
        else if (strcmp(step, "dup") == 0)
            ok(dup(0)); /* the copy */
        else if (strcmp(step, "dup-again") == 0)
            ok(dup(1)); /* the other copy */
        else if ((value = after(step, "create=")))
            ok(creat(value, 0600));
        else if (strcmp(step, "tidy") == 0)
            ok(close(NULL_FD()));
        else if (strcmp(step, "tidy-block") == 0)
            free(use(malloc(1)));
        else if (strcmp(step, "free-twice") == 0)
            free_twice();
        else if (strcmp(step, "lose") == 0)
            use(malloc(3));
        else if (strcmp(step, "keep") == 0)
            kept = malloc(1);
        else if ((value = after(step, "say=")))
            puts(value);
        else if ((value = after(step, "system=")))
            CHECK(system(value) == 0);
        else if (strcmp(step, "fork") == 0)
            leave_the_rest_to_a_child();
        else
            end_in_a_way(step);
    }
    switch_test(NULL);
    return 0;
}
