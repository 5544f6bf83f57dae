/* The functions behind the exported hooks. Each is looked up when its call site first runs. */
#pragma once

#include "os/image.h"

const struct link_map *lt_glibc(void);
/* Before 2.34, libpthread, libdl, librt and libutil are objects of their own. */
bool lt_is_glibc(const struct link_map *map);
bool lt_is_loader(const struct link_map *map);
/* Whether a hook was called by one of glibc's separate objects, as a part of another hooked call. */
bool lt_is_call_within_glibc(const void *return_address);
/* Takes the allocator's locks. Before glibc 2.33, the figure wraps at 4 GB. */
uint64_t lt_allocator_spare_bytes(void);
/* Call with lt_lock(), before one of glibc's symbols is changed. Returns false if it must not be. */
bool lt_remember_original(const Elf64_Sym *symbol, void *address);

/* A thread's static thread-locals, and the descriptor that holds its pthread keys' values. For a thread that
 * glibc started, they are the top of the block that has its stack. */
struct lt_range lt_thread_area(uintptr_t thread_pointer);

void *lt_resolve(void *_Atomic *slot, const char *name, bool libc_only);

#define LT_LOOK_UP(name, libc_only)                                                                          \
    __extension__({                                                                                          \
        static void *_Atomic slot;                                                                           \
        void *known_ = atomic_load_explicit(&slot, memory_order_relaxed);                                    \
        (__typeof__(name) *)(LT_UNLIKELY(!known_) ? lt_resolve(&slot, #name, libc_only) : known_);           \
    })

/* The definition that the program would have reached without us, another preload's perhaps. */
#define REAL(name) LT_LOOK_UP(name, false)
/* glibc's own, for our own use: another preload may fake the time, or wrap the call. */
#define LT_LIBC(name) LT_LOOK_UP(name, true)
