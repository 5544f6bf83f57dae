/* A forked child records the descriptors that it passes on, and their stacks are in an ancestor's dump. */
#include "load/dump.h"

struct image {
    uint64_t run, started, pid;
};

void link_passings(const struct list *dumps)
{
    const struct lt_passed_fd_record *record;
    struct map by_image = {0};
    struct dump *dump;

    FOR_EACH(dump, *dumps) {
        const struct image image = {dump->header->run, dump->header->started, (uint64_t)dump->header->pid};

        dump->passings = (struct list){0};
        if (!(dump->header->flags & LT_LAUNCHER))
            *map_place(&by_image, &image, sizeof image) = dump;
    }
    FOR_EACH(dump, *dumps) {
        FOR_EACH(record, dump->records[LT_PASSED_FD]) {
            const struct image image = {dump->header->run, record->opener_started,
                                        (uint64_t)record->opener_pid};
            struct dump *opener = map_get(&by_image, &image, sizeof image);
            struct passing *passing;

            if (!record->program || dump->header->flags & LT_LAUNCHER || !opener ||
                !dump_has_opening(opener, &record->opening))
                continue;
            passing = NEW(struct passing);
            *passing = (struct passing){record, dump};
            list_add(&opener->passings, passing);
        }
    }
}
