#include "bind/patch.h"

#include <sys/mman.h>

#include "core/trouble.h"
#include "os/arch.h"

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

void lt_patch_each(const struct lt_image *image, uintptr_t *const *words, size_t count, uintptr_t value)
{
    uintptr_t start = UINTPTR_MAX, end = 0;

    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        uintptr_t page = (uintptr_t)words[i] & -lt_page_size();

        start = page < start ? page : start;
        end = page < end ? end : page + lt_page_size();
    }
    int protection = protection_at(image, (uintptr_t)*words);
    /* Another library may have left a read-only page writable for its own patches, as UCX does. */
    bool writable = protection & PROT_WRITE || (count == 1 && lt_writable(*words));

    if (!writable && !lt_protect(start, end - start, protection | PROT_WRITE)) {
        lt_ledger_trouble(LT_TROUBLE_BINDING, errno, image->map->l_name);
        return;
    }
    for (size_t i = 0; i < count; i++)
        __atomic_store_n(words[i], value, __ATOMIC_RELEASE);
    if (!writable)
        lt_protect(start, end - start, protection);
}

void lt_patch(const struct lt_image *image, uintptr_t *word, uintptr_t value)
{
    lt_patch_each(image, &word, 1, value);
}

static const char *name_of(const struct link_map *map, const Elf64_Rela *entry)
{
    const Elf64_Sym *symbols = lt_dynamic_address(map, DT_SYMTAB);

    return (const char *)lt_dynamic_address(map, DT_STRTAB) + symbols[ELF64_R_SYM(entry->r_info)].st_name;
}

void lt_redirect(const struct lt_image *image, const struct lt_redirection *redirections, size_t count)
{
    static const Elf64_Sxword tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};

    for (size_t table = 0; table < LT_COUNT(tables); table++) {
        const Elf64_Rela *entries = lt_dynamic_address(image->map, tables[table][0]);
        size_t end = lt_dynamic_value(image->map, tables[table][1]) / sizeof *entries;

        /* The first ones of DT_RELA name no symbol, and are most. */
        for (size_t at = table ? 0 : lt_dynamic_value(image->map, DT_RELACOUNT); at < end; at++) {
            const Elf64_Rela *entry = &entries[at];
            uintptr_t *slot = (uintptr_t *)(image->map->l_addr + entry->r_offset);

            if (!lt_relocation_holds_address(ELF64_R_TYPE(entry->r_info)) || (uintptr_t)slot % sizeof *slot)
                continue;
            for (size_t i = 0; i < count; i++)
                if ((*slot == redirections[i].real ||
                     (redirections[i].unbound_too && tables[table][0] == DT_JMPREL)) &&
                    (!redirections[i].name || lt_same_name(redirections[i].name, name_of(image->map, entry))))
                    lt_patch(image, slot, redirections[i].hooked);
        }
    }
}

void lt_redirect_everywhere(const struct lt_redirection *redirections, size_t count)
{
    struct lt_image image;

    for (const struct link_map *map = lt_first_dso(); map && count; map = map->l_next)
        if (lt_image_of(map, &image))
            lt_redirect(&image, redirections, count);
}
