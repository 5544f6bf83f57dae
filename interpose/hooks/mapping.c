#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "kinds/mapping/mappings.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/thread.h"

LT_EXPORT void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
    LT_PENDING_CALL("mmap");
    void *address = LT_FAILS(LT_MAPPING, "mmap", ENOMEM)
                        ? MAP_FAILED
                        : REAL(mmap)(hint, size, protection, flags, fd, offset);

    lt_mapped(address, size, flags, fd, "mmap");
    return address;
}

LT_EXPORT void *mmap64(void *hint, size_t size, int protection, int flags, int fd, off64_t offset)
{
    LT_PENDING_CALL("mmap");
    void *address = LT_FAILS(LT_MAPPING, "mmap", ENOMEM)
                        ? MAP_FAILED
                        : REAL(mmap64)(hint, size, protection, flags, fd, offset);

    lt_mapped(address, size, flags, fd, "mmap");
    return address;
}

LT_EXPORT int munmap(void *address, size_t size)
{
    LT_PENDING_CALL("munmap");
    uint64_t epoch = lt_mapping_epoch();
    int result = REAL(munmap)(address, size);

    if (result == 0)
        lt_unmapped(address, size, epoch, "munmap");
    return result;
}

LT_EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    LT_PENDING_CALL("mremap");
    uint64_t epoch = lt_mapping_epoch();
    va_list rest;

    va_start(rest, flags);
    void *address = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    address = size > old_size && LT_FAILS(LT_MAPPING, "mremap", ENOMEM)
                  ? MAP_FAILED
                  : REAL(mremap)(old, old_size, size, flags, address);
    lt_remapped(old, flags & MREMAP_DONTUNMAP ? 0 : old_size, address, size, epoch);
    return address;
}

LT_EXPORT void *shmat(int segment, const void *hint, int flags)
{
    LT_PENDING_CALL("shmat");
    void *address = LT_FAILS(LT_MAPPING, "shmat", ENOMEM) ? MAP_FAILED : REAL(shmat)(segment, hint, flags);

    lt_segment_attached(address, segment, flags & SHM_REMAP);
    return address;
}

LT_EXPORT int shmdt(const void *address)
{
    LT_PENDING_CALL("shmdt");
    uint64_t epoch = lt_mapping_epoch();
    int result = REAL(shmdt)(address);

    if (result == 0)
        lt_segment_detached(address, epoch);
    return result;
}
