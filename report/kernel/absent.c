#include "kernel/watch.h"
#include "load/trouble.h"

bool bpf_is_built_in(void)
{
    return false;
}

struct watch *watch_begin(const struct watched_run *run)
{
    trouble_note(
        run->launcher, LT_TROUBLE_NO_BPF, 0,
        "this leaktrail was built without it. Building it needs x86-64, clang and libbpf 1.0 or later "
        "(libbpf-dev)");
    return NULL;
}

bool watch_collect(struct watch *watch)
{
    (void)watch;
    return false;
}

void watch_end(struct watch *watch, const struct watched_run *run)
{
    (void)watch, (void)run;
}
