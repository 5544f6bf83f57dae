#include "kernel/watch.h"

bool bpf_is_built_in(void)
{
    return false;
}

struct watch *watch_begin(struct journal *journal)
{
    note_trouble(
        journal, LT_TROUBLE_NO_BPF, 0,
        "this leaktrail was built without it. Building it needs x86-64, clang and libbpf 1.0 or later "
        "(libbpf-dev)");
    return NULL;
}

bool watch_collect(struct watch *watch)
{
    (void)watch;
    return false;
}

void watch_end(struct watch *watch, struct journal *journal, const char *directory)
{
    (void)watch, (void)journal, (void)directory;
}
