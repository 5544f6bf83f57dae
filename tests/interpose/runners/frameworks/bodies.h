/* What the tests of each framework do. manual.h, which test_frameworks.py writes, has the manual's lines. */
#include <fcntl.h>
#include <unistd.h>

#define CLEAN close(open("/dev/null", O_RDONLY))
#define LEAK open("/dev/null", O_RDONLY)
