/* The library's stand-in for snprintf() must agree with the real one, also where the text does not fit. */
#include <string.h>

#include "check.h"
#include "core/text.h"

#define FORMAT "%s: %u, 0x%x, %lu, 0x%lx and %016lx%s"

int main(void)
{
    for (int round = 0; round < 10000; round++) {
        unsigned long value = round ? next_random() << 24 >> next_random() % 64 : 0;
        size_t size = 1 + next_random() % 120;
        char ours[128], real[128];
        struct lt_text text;

        memset(ours, '#', sizeof ours);
        text =
            lt_format(ours, size, FORMAT, "50%s", (unsigned)value, (unsigned)value, value, value, value, "");
        snprintf(real, size, FORMAT, "50%s", (unsigned)value, (unsigned)value, value, value, value, "");
        CHECK(strcmp(ours, real) == 0 && text.at == ours + strlen(real) && ours[size] == '#');
    }
    return 0;
}
