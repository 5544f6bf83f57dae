/* Finds the header as an installed project does. */
#include <leaktrail.h>

int main(void)
{
    leaktrail_test_begin("marked");
    leaktrail_test_end();
    return 0;
}
