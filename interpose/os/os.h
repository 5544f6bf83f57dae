/* The narrow layer over the kernel: private memory, time, locks and files. Nothing here calls a hooked
 * function or is a cancellation point. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LT_COUNT(array) (sizeof(array) / sizeof *(array))
#define LT_MILLISECOND UINT64_C(1000000)

struct lt_range {
    uintptr_t start, end;
};

static inline bool lt_within(struct lt_range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

size_t lt_page_size(void);
size_t lt_round_to_pages(size_t size);

/* Zeroed private pages, or with `fd` >= 0 a shared view of that file. NULL on failure. */
void *lt_map(size_t size, int fd, uint64_t offset);
/* Sets some aside, for when the program has run out. */
void lt_reserve_memory(void);
void lt_unmap(void *pages, size_t size);
/* Where lt_map() puts its memory. */
struct lt_range lt_own_memory(void);
bool lt_readable(uintptr_t address);

uint64_t lt_now(void);
void lt_sleep(uint64_t nanoseconds);
uint32_t lt_thread_id(void);
bool lt_other_threads(void);

void lt_futex_wait(atomic_uint *word, unsigned value, uint64_t nanoseconds);
void lt_futex_wake(atomic_uint *word, int waiters);

typedef atomic_uint lt_mutex; /* 0 free, 1 held, 2 held and wanted */

static inline void lt_mutex_lock(lt_mutex *mutex)
{
    unsigned unheld = 0;

    if (!atomic_compare_exchange_strong(mutex, &unheld, 1))
        while (atomic_exchange(mutex, 2) != 0)
            lt_futex_wait(mutex, 2, 1000 * LT_MILLISECOND);
}

static inline void lt_mutex_unlock(lt_mutex *mutex)
{
    if (atomic_exchange(mutex, 0) == 2)
        lt_futex_wake(mutex, 1);
}

int lt_open(const char *path, int flags);
void lt_close(int fd);
bool lt_fstat(int fd, struct stat *status);
/* Ends the text with a zero. Returns false if the link cannot be read. */
bool lt_read_link(const char *path, char *text, size_t size);
bool lt_program_path(char *path, size_t size);
/* Whether the program runs under qemu-user. */
bool lt_emulated(void);

/* Opens `path`, calls `use` and closes it again; returns 0 or an errno. When the program has no descriptor
 * to spare, all this happens in a helper that shares our memory and has a descriptor table of its own. */
int lt_with_file(const char *path, int flags, int (*use)(int fd, void *context), void *context);

/* Calls `visit` with the descriptor used and each number that the directory lists. */
bool lt_list_numbers(int directory, void (*visit)(int directory, int number, void *context), void *context);
