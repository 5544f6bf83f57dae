#include "hooks/lsan.h"

#include "kinds/heap/annotations.h"
#include "kinds/heap/heap.h"
#include "os/image.h"

static const struct link_map *sanitizer;

#define PASS_ON(function, ...)                                                                               \
    do {                                                                                                     \
        __typeof__(function) *real = sanitizer ? lt_symbol_in(sanitizer, #function) : NULL;                  \
        if (real)                                                                                            \
            real(__VA_ARGS__);                                                                               \
    } while (0)

void lt_lsan_start(void)
{
    const struct link_map *own = lt_own_dso();

    sanitizer = own ? lt_dso_defining(own->l_next, "__lsan_ignore_object") : NULL;
}

void __lsan_ignore_object(const void *address)
{
    if (address && lt_heap_tracked && lt_enter_memory()) {
        lt_block_ignore((uintptr_t)address);
        lt_leave();
    }
    PASS_ON(__lsan_ignore_object, address);
}

void __lsan_disable(void)
{
    lt_self.lsan_disabled++;
    PASS_ON(__lsan_disable);
}

void __lsan_enable(void)
{
    lt_self.lsan_disabled -= lt_self.lsan_disabled > 0;
    PASS_ON(__lsan_enable);
}

static void change_region(void (*change)(struct lt_range), const void *start, size_t size)
{
    if (lt_enter_memory_locked()) {
        change((struct lt_range){(uintptr_t)start, (uintptr_t)start + size});
        lt_leave_locked();
    }
}

void __lsan_register_root_region(const void *start, size_t size)
{
    change_region(lt_root_region_add, start, size);
    PASS_ON(__lsan_register_root_region, start, size);
}

void __lsan_unregister_root_region(const void *start, size_t size)
{
    change_region(lt_root_region_remove, start, size);
    PASS_ON(__lsan_unregister_root_region, start, size);
}
