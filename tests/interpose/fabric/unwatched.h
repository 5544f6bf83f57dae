/* Shows that a stretch of code runs none of leaktrail's, by taking away the right to run it. */
#ifndef UNWATCHED_H
#define UNWATCHED_H

#include <link.h>

#include "support.h"

static struct {
    uintptr_t start, size;
} leaktrail_code;

static inline int find_leaktrail_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(object->dlpi_name, "libleaktrail.so") && i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_LOAD && object->dlpi_phdr[i].p_flags & PF_X) {
            leaktrail_code.start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
            leaktrail_code.size = object->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

static inline void allow_leaktrail(int allowed)
{
    dl_iterate_phdr(find_leaktrail_code, NULL);
    CHECK(leaktrail_code.size);
    ok(mprotect((void *)leaktrail_code.start, leaktrail_code.size, PROT_READ | (allowed ? PROT_EXEC : 0)));
}

#endif
