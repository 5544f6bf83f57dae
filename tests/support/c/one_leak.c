/* It needs no header of ours, so that any command can compile it. */
#include <unistd.h>

int main(void)
{
    return dup(0) < 0; /* the leak */
}
