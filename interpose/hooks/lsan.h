/* LeakSanitizer's annotations, from <sanitizer/lsan_interface.h>. */
#pragma once

#include "core/guard.h"

LT_EXPORT void __lsan_ignore_object(const void *address);
LT_EXPORT void __lsan_disable(void);
LT_EXPORT void __lsan_enable(void);
LT_EXPORT void __lsan_register_root_region(const void *start, size_t size);
LT_EXPORT void __lsan_unregister_root_region(const void *start, size_t size);

/* Finds a sanitizer's own, which must still be called. Call it before any library can be unloaded. */
void lt_lsan_start(void);
