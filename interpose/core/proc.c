#include "core/proc.h"

#include <errno.h>

#include "core/text.h"

int lt_proc_read(int32_t pid, uint32_t thread, const char *name, char *text, size_t size)
{
    char path[64];
    struct lt_text built = lt_format(path, sizeof path, pid ? "/proc/%u/" : "/proc/self/", (unsigned)pid);

    if (thread)
        lt_text_printf(&built, "task/%u/", thread);
    lt_text_add(&built, name);
    return lt_read_file(path, text, size);
}

/* Counts from the state, which is the third field in proc(5). */
static uint64_t field(const char *state, int index)
{
    while (index-- > 0 && (state = strchr(state, ' ')))
        state++;
    return state ? lt_parse_number(&state, 10) : 0;
}

/* The name in parentheses may hold anything. The state follows it. */
int lt_proc_status(int32_t pid, uint32_t thread, struct lt_task_status *status)
{
    char line[400];
    int error = lt_proc_read(pid, thread, "stat", line, sizeof line);
    const char *at = strrchr(line, ')');

    if (error || !at || !at[1])
        return error ? error : EINVAL;
    at += 2;
    *status = (struct lt_task_status){*at, field(at, 6), field(at, 11) + field(at, 12)};
    return 0;
}

uint64_t lt_number_after(const char *text, const char *label, unsigned base)
{
    const char *at = strstr(text, label);

    if (!at)
        return 0;
    at += strlen(label);
    at += strspn(at, " \t");
    return lt_parse_number(&at, base);
}
