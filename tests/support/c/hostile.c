/* Each argument names a test, which leaks a file whose name is markup, on a line whose comment is markup. */
#include "support.h"

NOINLINE int leak(void)
{
    return ok(open("<i>]]>`\377\n", O_CREAT, 0600)); /* </script><b>bold</b> ]]> ``` */
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        TEST(argv[i], leak());
    return 0;
}
