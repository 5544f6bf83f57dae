/* Each argument is TEST:CALLS, and each character of CALLS leaks once. `a` and `b` leak a descriptor through
 * one helper, `o` leaks one elsewhere, and any other character loses a block of as many bytes as its code. */
#include "support.h"

NOINLINE void helper(void)
{
    NULL_FD();
    use(NULL);
}

NOINLINE void a(void)
{
    helper();
    use("a");
}

NOINLINE void b(void)
{
    helper();
    use("b");
}

NOINLINE void other(void)
{
    ok(dup(0));
    use(NULL);
}

NOINLINE void memory(int size)
{
    use(malloc(size));
    use(NULL);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        leaktrail_test_begin(strsep(&argv[i], ":"));
        for (const char *call = argv[i]; call && *call; call++) {
            if (*call == 'a')
                a();
            else if (*call == 'b')
                b();
            else if (*call == 'o')
                other();
            else
                memory(*call);
        }
        leaktrail_test_end();
    }
    return 0;
}
