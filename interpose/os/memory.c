#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "os/arch.h"
#include "os/os.h"

enum {
    RESERVE = 2 * 1024 * 1024
};

static atomic_size_t mapped_so_far;

size_t lt_page_size(void)
{
    return (size_t)getpagesize();
}

size_t lt_round_to_pages(size_t size)
{
    return (size + lt_page_size() - 1) & -lt_page_size();
}

/* Untouched pages, given up when the program has used all the rest of its memory limit. That is when the
 * ledger is needed most. */
static char *reserve;
static atomic_size_t reserve_left;

void lt_reserve_memory(void)
{
    if ((reserve = lt_map(RESERVE, -1, 0)))
        reserve_left = RESERVE;
}

static bool give_up_reserve(size_t size)
{
    size_t left = reserve_left;

    while (left >= size && !atomic_compare_exchange_weak(&reserve_left, &left, left - size))
        continue;
    return left >= size && syscall(SYS_munmap, reserve + left - size, size) == 0;
}

/* The hint keeps us out of holes that the program has unmapped and means to fill with MAP_FIXED. */
static void *map(size_t size, int protection, int fd, uint64_t offset)
{
    uintptr_t hint = lt_private_base() + atomic_fetch_add(&mapped_so_far, lt_round_to_pages(size));
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    long address = syscall(SYS_mmap, hint, size, protection, flags, fd, offset);

    while (address == -1 && errno == ENOMEM && give_up_reserve(lt_round_to_pages(size)))
        address = syscall(SYS_mmap, hint, size, protection, flags, fd, offset);
    return address == -1 ? NULL : (void *)address;
}

void *lt_map(size_t size, int fd, uint64_t offset)
{
    return map(size, PROT_READ | PROT_WRITE, fd, offset);
}

void *lt_map_closed(size_t size)
{
    return map(size, PROT_NONE, -1, 0);
}

void lt_unmap(void *pages, size_t size)
{
    if (pages)
        syscall(SYS_munmap, pages, size);
}

void lt_map_over(void *pages, size_t size)
{
    syscall(SYS_mmap, pages, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

bool lt_advise(void *pages, size_t size, int advice)
{
    return syscall(SYS_madvise, pages, size, advice) == 0;
}

void lt_populate(void *memory, size_t size)
{
    const int populate_write = 23; /* from Linux 5.14 on */
    uintptr_t start = (uintptr_t)memory & -lt_page_size();

    lt_advise((void *)start, (uintptr_t)memory + size - start, populate_write);
}

bool lt_protect(uintptr_t pages, size_t size, int protection)
{
    return syscall(SYS_mprotect, pages, size, protection) == 0;
}

struct lt_range lt_own_memory(void)
{
    return (struct lt_range){lt_private_base(), lt_private_base() + mapped_so_far};
}

/* The kernel is asked to compare the word, and then to wake and move no waiters. */
bool lt_readable(uintptr_t address)
{
    uint32_t unused = 0;

    return syscall(SYS_futex, address & ~(uintptr_t)3, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, 0) >= 0 ||
           errno == EAGAIN;
}

/* The kernel is asked to add zero to the word. */
bool lt_writable(uintptr_t *word)
{
    uint32_t unused = 0;

    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

size_t lt_copy_safely(void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &local, 1, &remote, 1, 0);

    return copied < 0 ? 0 : (size_t)copied;
}

size_t lt_segment_size(int segment)
{
    struct shmid_ds status;

    return syscall(SYS_shmctl, segment, IPC_STAT, &status) == 0 ? status.shm_segsz : 0;
}

bool lt_has_hole(struct lt_range range)
{
    uintptr_t start = range.start & -lt_page_size();

    return syscall(SYS_msync, start, range.end - start, MS_ASYNC) != 0 && errno == ENOMEM;
}
