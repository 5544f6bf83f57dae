/* Reads lines of FIRST_LINE NAME FILE, and prints the qualified name of each, then the number of warnings. */
#include <stdio.h>
#include <stdlib.h>

#include "symbols/python_names.h"

int main(void)
{
    static struct {
        struct lt_record head;
        char text[4088];
    } strings[3];
    struct dump dump = {.header = (void *)strings};
    struct lt_python_frame_record frame = {.file = 512, .function = 1024};
    struct list warnings = {0};
    char line[16];

    while (scanf("%15s %4000s %4000[^\n]", line, strings[2].text, strings[1].text) == 3) {
        frame.first_line = strtoul(line, NULL, 10);
        puts(python_name(&dump, &frame, &warnings));
    }
    printf("%zu\n", warnings.count);
    return 0;
}
