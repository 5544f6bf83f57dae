/* Two ranks both fork before either child calls exec. The children meet at a FIFO, and then each leaks. */
#include "support.h"

int main(int argc, char **argv)
{
    const char *rank = getenv("RANK");

    if (argc > 1 || !rank)
        return NULL_FD() < 0;
    leaktrail_test_begin(rank);
    if (!fork()) {
        close(ok(open("meeting", *rank == '0' ? O_RDONLY : O_WRONLY)));
        execl(argv[0], argv[0], "child", NULL);
    }
    wait(NULL);
    leaktrail_test_end();
    return 0;
}
