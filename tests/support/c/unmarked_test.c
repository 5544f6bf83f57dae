/* A test program as a build system runs it, which knows nothing of leaktrail. It acts by its own name and its
 * first argument. Every leak has the same site. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int asked(char **words, const char *what)
{
    const char *slash = strrchr(*words, '/');

    return strstr(slash ? slash : *words, what) || (words[1] && strcmp(words[1], what) == 0);
}

int main(int count, char **words)
{
    if (asked(words, "tap"))
        puts("1..2\nok 1 - one\nok 2 - two # SKIP");
    for (int i = 1; i < count; i++)
        printf("<%s>", words[i]);
    if (asked(words, "leaks") || (asked(words, "later") && getenv("LEAK_LATER")))
        open("/dev/null", O_RDONLY);
    if (asked(words, "aborts"))
        abort();
    return asked(words, "skips") ? 77 : asked(words, "fails");
}
