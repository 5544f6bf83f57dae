/* The functions behind the exported hooks. Each is looked up when its call site first runs. */
#ifndef LT_LIBC_H
#define LT_LIBC_H

#include <stdatomic.h>
#include <stdbool.h>

void *lt_resolve(void *_Atomic *slot, const char *name, bool libc_only);

#define LT_LOOK_UP(name, libc_only)                                                                          \
    __extension__({                                                                                          \
        static void *_Atomic slot;                                                                           \
        void *known_ = atomic_load_explicit(&slot, memory_order_relaxed);                                    \
        (__typeof__(name) *)(known_ ? known_ : lt_resolve(&slot, #name, libc_only));                         \
    })

/* The definition that the program would have reached without us, another preload's perhaps. */
#define REAL(name) LT_LOOK_UP(name, false)
/* glibc's own, for our own use: another preload may fake the time, or wrap the call. */
#define LT_LIBC(name) LT_LOOK_UP(name, true)

#endif
