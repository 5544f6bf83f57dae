#include "bind/patch.h"

#include <sys/mman.h>

#include "core/trouble.h"

/* The loader makes whole pages of the RELRO segment read-only once it has relocated them. */
static int protection_at(const struct lt_image *image, uintptr_t address)
{
    int protection = PROT_READ;

    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++) {
        uintptr_t start = image->map->l_addr + segment->p_vaddr, end = start + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO &&
            lt_within((struct lt_range){start & -lt_page_size(), end & -lt_page_size()}, address))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && lt_within((struct lt_range){start, end}, address))
            protection |=
                (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

void lt_patch(const struct lt_image *image, uintptr_t *word, uintptr_t value)
{
    uintptr_t page = (uintptr_t)word & -lt_page_size();
    int protection = protection_at(image, (uintptr_t)word);
    /* Another library may have left a read-only page writable for its own patches, as UCX does. */
    bool writable = protection & PROT_WRITE || lt_writable(word);

    if (!writable && !lt_protect_page(page, protection | PROT_WRITE)) {
        lt_ledger_trouble(LT_TROUBLE_BINDING, errno, image->map->l_name);
        return;
    }
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (!writable)
        lt_protect_page(page, protection);
}
