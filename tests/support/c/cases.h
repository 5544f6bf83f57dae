/* Several small programs in one file. The first argument names the case to run:
 *
 *     CASE(opens)                  ./program opens /dev/null
 *     {
 *         ok(open(arguments[0], O_RDONLY));
 *     }
 *
 * The status is 0 if the case returns. */
#ifndef CASES_H
#define CASES_H

#include "support.h"

struct program_case {
    const char *name;
    void (*run)(char **arguments);
    const struct program_case *next;
};

static const struct program_case *all_cases;
/* The program's own path, for a case that starts another. */
static char *own_path;

#define CASE(name)                                                                                           \
    static void name(char **arguments);                                                                      \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        static struct program_case entry = {#name, name, NULL};                                              \
        entry.next = all_cases;                                                                              \
        all_cases = &entry;                                                                                  \
    }                                                                                                        \
    static NOINLINE void name(char **arguments __attribute__((unused)))

int main(int argc, char **argv) // NOLINT(misc-definitions-in-headers)
{
    const struct program_case *chosen = all_cases;

    own_path = argv[0];
    while (argc > 1 && chosen && strcmp(chosen->name, argv[1]) != 0)
        chosen = chosen->next;
    if (argc < 2 || !chosen) {
        fprintf(stderr, "%s: the first argument must name a case\n", own_path);
        return 98;
    }
    chosen->run(argv + 2);
    return 0;
}

#endif
