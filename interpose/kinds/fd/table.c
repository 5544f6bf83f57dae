#include "kinds/fd/table.h"

#include <fcntl.h>

#include "core/ledger.h"
#include "core/pool.h"

enum {
    PROBED_NUMBERS = 1024
};

/* The compiler would align it as it does the large buffers, and so put it on a page that nothing else
 * touches. */
struct lt_fd_table lt_fds __attribute__((aligned(8)));

void lt_fd_table_begin(void)
{
    struct lt_fd_table *older = lt_fds.pid ? lt_alloc(sizeof *older) : NULL;

    if (older)
        *older = lt_fds;
    lt_fds = (struct lt_fd_table){.started = lt_ledger->started, .pid = lt_ledger->pid, .older = older};
}

struct lt_descriptor *lt_fd_entry(size_t fd)
{
    struct lt_descriptor **larger =
        lt_grow(lt_fds.blocks, &lt_fds.block_count, fd / LT_FD_BLOCK + 1, sizeof(void *));

    if (!larger)
        return NULL;
    lt_fds.blocks = larger;
    if (!lt_fds.blocks[fd / LT_FD_BLOCK])
        lt_fds.blocks[fd / LT_FD_BLOCK] = lt_alloc(LT_FD_BLOCK * sizeof(struct lt_descriptor));
    return lt_fd_in(&lt_fds, fd);
}

struct lt_descriptor *lt_fd_next(size_t *fd)
{
    for (; *fd / LT_FD_BLOCK < lt_fds.block_count; ++*fd) {
        struct lt_descriptor *descriptor = lt_fd_in(&lt_fds, *fd);

        if (!descriptor)
            *fd |= LT_FD_BLOCK - 1;
        else if (descriptor->state != LT_FD_CLOSED)
            return descriptor;
    }
    return NULL;
}

uint64_t lt_fd_identify(int fd)
{
    struct stat status;

    if (!lt_fstat(fd, &status))
        return errno != EBADF;
    return lt_mix(lt_mix(0, status.st_dev), status.st_ino) | 1;
}

static void notice(int directory, int fd, void *state)
{
    struct lt_descriptor *descriptor = fd == directory ? NULL : lt_fd_entry((size_t)fd);

    if (descriptor && descriptor->state == LT_FD_CLOSED)
        descriptor->state = *(const enum lt_fd_state *)state;
}

/* From Linux 6.2 on, the directory's size is their number, and costs a tenth of a listing. Before, it is
 * zero. */
bool lt_fds_are_all_known(void)
{
    struct stat status;
    off_t known = 0;

    for (size_t fd = 0; lt_fd_next(&fd); fd++)
        known++;
    return known && lt_stat("/proc/thread-self/fd", &status) && status.st_size == known;
}

void lt_fds_add_open(enum lt_fd_state state)
{
    int directory = lt_open("/proc/thread-self/fd", O_RDONLY | O_DIRECTORY);
    size_t end = lt_fds.block_count * LT_FD_BLOCK, limit;

    if (directory >= 0) {
        lt_list_numbers(directory, notice, &state);
        lt_close(directory);
        return;
    }
    /* With none free, every number below the limit is open, and trying each costs no more than a listing. */
    if (errno == EMFILE && (limit = lt_limit(RLIMIT_NOFILE, 0)) > end)
        end = limit;
    for (size_t fd = 0; fd < end || fd < PROBED_NUMBERS; fd++)
        if (lt_fd_identify((int)fd))
            notice(-1, (int)fd, &state);
}
