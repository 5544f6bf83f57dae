#include "life/nesting.h"

#include <fcntl.h>

#include "core/options.h"
#include "core/proc.h"
#include "core/text.h"

enum {
    MAX_ANCESTORS = 32
};

static int32_t marked_pid;

static const char *mark_of(int32_t pid)
{
    static char path[PATH_MAX];

    lt_format(path, sizeof path, "%s/.repeats-%s-%u", lt_options.directory, lt_options.prefix, (unsigned)pid);
    return path;
}

static int do_nothing(int fd, void *context)
{
    (void)fd, (void)context;
    return 0;
}

void lt_nesting_start(void)
{
    int32_t pid = lt_options.repeat ? lt_parent_pid() : 0;
    char status[512];

    for (int depth = 0; pid > 1 && depth < MAX_ANCESTORS; depth++) {
        if (lt_with_file(mark_of(pid), O_RDONLY, do_nothing, NULL) == 0) {
            lt_options.repeat = 0;
            return;
        }
        lt_proc_read(pid, 0, "status", status, sizeof status);
        pid = (int32_t)lt_number_after(status, "PPid:", 10);
    }
}

void lt_nesting_tests_begin(void)
{
    if (lt_options.repeat && !marked_pid)
        lt_with_file(mark_of(marked_pid = lt_pid()), O_WRONLY | O_CREAT, do_nothing, NULL);
}

void lt_nesting_end(void)
{
    if (marked_pid == lt_pid())
        lt_unlink(mark_of(marked_pid));
}
