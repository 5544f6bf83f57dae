/* The layer over the kernel. Every raw system call of the library is made in this folder, so nothing here
 * reaches a hook or is a cancellation point. Any function may change errno. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/format.h"

#define LT_INLINE __attribute__((always_inline)) static inline
#define LT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LT_COUNT(array) (sizeof(array) / sizeof *(array))
#define LT_MILLISECOND UINT64_C(1000000)

/* `make debug` checks the rules in core/guard.h. A failure ends the process with status 70.
 */
#ifndef LT_DEBUG
#define LT_DEBUG 0
#endif
#define LT_ASSERT(condition, rule)                                                                           \
    (!LT_DEBUG || (condition)                                                                                \
         ? (void)0                                                                                           \
         : lt_assertion_failed("leaktrail: assertion failed in " __FILE__ ": " rule "\n"))
_Noreturn void lt_assertion_failed(const char *message);

struct lt_range {
    uintptr_t start, end;
};

static inline bool lt_within(struct lt_range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

/* memory.c */

size_t lt_page_size(void);
size_t lt_round_to_pages(size_t size);
/* Zeroed private pages, or with `fd` >= 0 a shared view of that file. NULL on failure. */
void *lt_map(size_t size, int fd, uint64_t offset);
/* Addresses that count against no limit on committed memory until lt_protect() opens them. */
void *lt_map_closed(size_t size);
/* Replaces mapped pages with zeroed private ones. */
void lt_map_over(void *pages, size_t size);
void lt_unmap(void *pages, size_t size);
bool lt_advise(void *pages, size_t size, int advice);
/* For memory that will soon be used all over. One call is much cheaper than a fault for each page, and a page
 * that is read before it is written takes two. */
void lt_populate(void *memory, size_t size);
bool lt_protect(uintptr_t pages, size_t size, int protection);
/* Sets address space aside for lt_map(), for when the program has run out. */
void lt_reserve_memory(void);
/* Where lt_map() puts its memory. */
struct lt_range lt_own_memory(void);
bool lt_readable(uintptr_t address);
bool lt_writable(uintptr_t *word);
/* Copies memory that another thread may be unmapping. Returns how many bytes it got. */
size_t lt_copy_safely(void *to, uintptr_t from, size_t size);
/* The size of a System V segment, or zero. */
size_t lt_segment_size(int segment);
/* Whether some page of the range is not mapped. */
bool lt_has_hole(struct lt_range range);

/* files.c */

/* How many descriptors this thread has from lt_open(). Only the debug build counts. */
extern _Thread_local int lt_open_files;

/* The one symbolic link that lt_open() follows. It leads to the running program, even if its file has been
 * replaced. */
#define LT_PROGRAM_LINK "/proc/thread-self/exe"

int lt_open(const char *path, int flags);
int lt_open_at(int directory, const char *path, int flags);
void lt_close(int fd);
/* Opens `path`, calls `use` and closes it again; returns 0 or an errno. When the program has no descriptor
 * to spare, all this happens in a helper that shares our memory and has a descriptor table of its own. */
int lt_with_file(const char *path, int flags, int (*use)(int fd, void *context), void *context);
/* Reads the start of a file as a string, which is empty on failure. Returns 0 or an errno. */
int lt_read_file(const char *path, char *text, size_t size);
/* The same for a symbolic link. Returns false on failure. */
bool lt_read_link(const char *path, char *text, size_t size);
long lt_read(int fd, void *buffer, size_t size);
long lt_read_at(int fd, void *buffer, size_t size, uint64_t offset);
long lt_write_at(int fd, const void *data, size_t size, uint64_t offset);
bool lt_stat(const char *path, struct stat *status);
bool lt_fstat(int fd, struct stat *status);
void lt_chmod(int fd, mode_t mode);
/* Claims disk space for a part of the file. Returns 0 or an errno. */
int lt_allocate(int fd, uint64_t offset, uint64_t size);
bool lt_truncate(int fd, uint64_t size);
bool lt_may_read(const char *path);
void lt_unlink(const char *path);
bool lt_rename(const char *from, const char *to);
/* Makes the directories that lead to the file. */
void lt_make_parents(char *path);
bool lt_current_directory(char *path, size_t size);
/* Calls `visit` with each number that a directory of /proc lists. */
bool lt_list_numbers(int directory, void (*visit)(int directory, int number, void *context), void *context);
/* Whether the descriptor is open and lacks FD_CLOEXEC. */
bool lt_survives_exec(int fd);
/* Zero on failure. */
int lt_socket_option(int fd, int option);
/* Returns the size of the socket's own address or its peer's, or zero if it has none. */
socklen_t lt_socket_address(int fd, bool of_peer, struct sockaddr_storage *address);
/* For the functions of format/ipc.h. */
extern lt_system_call *const lt_ipc_kernel;

/* process.c */

extern char lt_glibc_has_one_thread __asm__("__libc_single_threaded") __attribute__((weak));

/* Whether no second thread has ever been started. Before glibc 2.32, the answer is always no. */
static inline bool lt_single_threaded(void)
{
    return &lt_glibc_has_one_thread && lt_glibc_has_one_thread;
}

int32_t lt_pid(void);
int32_t lt_parent_pid(void);
uint32_t lt_thread_id(void);
bool lt_other_threads(void);
bool lt_thread_has_ended(int32_t pid, uint32_t thread);
/* Like waitid() with WNOHANG, but leaves the child, and any SIGCHLD, for the program. */
bool lt_peek_at_child(pid_t pid, siginfo_t *info);
/* The soft limit, or `otherwise` if the kernel does not say. */
uint64_t lt_limit(int resource, uint64_t otherwise);
bool lt_program_path(char *path, size_t size);
/* Whether the program runs under qemu-user. */
bool lt_emulated(void);
/* `name` must be zeroed. */
void lt_host_name(char *name, size_t size);
uint64_t lt_random(void);
/* CLOCK_MONOTONIC and CLOCK_REALTIME, in nanoseconds. */
uint64_t lt_now(void);
uint64_t lt_wall_clock(void);
void lt_sleep(uint64_t nanoseconds);
void lt_futex_wait(atomic_uint *word, unsigned value, uint64_t nanoseconds);
void lt_futex_wake(atomic_uint *word);

/* signals.c */

#define LT_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* glibc reserves this one for setuid(). scan/stop.c stops threads with it. */
#define LT_STOP_SIGNAL 33

/* Unlike glibc's struct sigaction, this can be used with the signals that glibc reserves. */
struct lt_kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* These take what sigprocmask(), sigaction() and sigaltstack() do, and return whether they succeeded. */
bool lt_signal_mask(int how, uint64_t signals, uint64_t *old);
bool lt_signal_action(int number, const struct lt_kernel_action *action, struct lt_kernel_action *old);
bool lt_signal_stack(const stack_t *stack, stack_t *old);
/* Sends the signal in `info` to a thread, with all its fields. */
bool lt_signal_queue(int32_t pid, uint32_t thread, const siginfo_t *info);
void lt_signal_self(int number);
