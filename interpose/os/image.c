#include "os/image.h"

#include <string.h>
#include <sys/auxv.h>

#include "os/arch.h"
#include "os/loaded.h"

enum {
    HIDDEN_VERSION = 0x8000
};

const struct link_map *lt_first_dso(void)
{
    return _r_debug.r_map;
}

const struct link_map *lt_own_dso(void)
{
    const struct link_map *map = lt_first_dso();

    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

const struct link_map *lt_dso_at(uintptr_t address)
{
    struct lt_loaded found;

    return lt_find_loaded(address, &found) ? found.map : NULL;
}

bool lt_is_own_code(uintptr_t address)
{
    const struct link_map *map = lt_dso_at(address);

    return map && map->l_ld == _DYNAMIC;
}

static const Elf64_Ehdr *elf_header(const struct link_map *map)
{
    struct lt_loaded found;

    if (!lt_find_loaded((uintptr_t)map->l_ld, &found))
        return NULL;
    /* For an object with holes, the loader gives the start of a segment and not of the object. */
    const uintptr_t candidates[] = {found.start, map->l_addr};

    for (size_t i = 0; i < LT_COUNT(candidates); i++)
        if (lt_readable(candidates[i]) && memcmp((void *)candidates[i], ELFMAG, SELFMAG) == 0)
            return (const Elf64_Ehdr *)candidates[i];
    return NULL;
}

bool lt_image_of(const struct link_map *map, struct lt_image *image)
{
    *image = (struct lt_image){.map = map, .range = {UINTPTR_MAX, 0}};
    if (map == lt_first_dso()) {
        image->segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
        image->segment_count = getauxval(AT_PHNUM);
    } else {
        const Elf64_Ehdr *header = elf_header(map);

        if (!header)
            return false;
        image->segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
        image->segment_count = header->e_phnum;
        /* Tools that edit binaries may move the table to a place that is mapped elsewhere. */
        if (header->e_phoff + header->e_phnum * sizeof *image->segments > lt_page_size() &&
            (!lt_readable((uintptr_t)image->segments) ||
             !lt_readable((uintptr_t)(image->segments + image->segment_count) - 1)))
            return false;
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        uintptr_t start = map->l_addr + image->segments[i].p_vaddr, end = start + image->segments[i].p_memsz;

        if (image->segments[i].p_type != PT_LOAD)
            continue;
        if (start < image->range.start)
            image->range.start = start;
        if (end > image->range.end)
            image->range.end = end;
    }
    return lt_within(image->range, (uintptr_t)map->l_ld) && image->range.end;
}

struct lt_range lt_segment_at(const struct lt_image *image, uintptr_t address)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++) {
        uintptr_t start = image->map->l_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && address - start < segment->p_memsz)
            return (struct lt_range){start, start + segment->p_memsz};
    }
    return (struct lt_range){0};
}

uintptr_t lt_dynamic_value(const struct link_map *map, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the bias to these entries, except where the section is read-only, as in the vDSO. */
static void *with_bias(const struct link_map *map, uintptr_t value)
{
    return (void *)(value && value < map->l_addr ? value + map->l_addr : value);
}

void *lt_dynamic_address(const struct link_map *map, Elf64_Sxword tag)
{
    return with_bias(map, lt_dynamic_value(map, tag));
}

struct symbols {
    Elf64_Sym *entries;
    const char *names;
    const Elf64_Half *versions;
    unsigned old; /* zero for the default version, or which of the others is wanted, counting from 1 */
};

static bool defines(struct symbols *symbols, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &symbols->entries[index];
    bool hidden = symbols->versions && symbols->versions[index] & HIDDEN_VERSION;

    return symbol->st_shndx != SHN_UNDEF &&
           (symbol->st_value || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) && hidden == (symbols->old > 0) &&
           lt_same_name(symbols->names + symbol->st_name, name) && (!hidden || --symbols->old == 0);
}

static uint32_t search_gnu_hash(struct symbols *symbols, const uint32_t *table, const char *name)
{
    uint32_t bucket_count = table[0], first = table[1], hash = 5381, index;
    const uint32_t *buckets = table + 4 + (size_t)table[2] * 2, *chain = buckets + bucket_count;

    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    /* Most names are absent, and the filter says so from fewer pages. */
    if (table[2] && !(((const uint64_t *)(table + 4))[hash / 64 & (table[2] - 1)] >> hash % 64 & 1))
        return 0;
    if (!bucket_count || (index = buckets[hash % bucket_count]) < first || !index)
        return 0;
    for (;; index++) {
        if ((chain[index - first] ^ hash) >> 1 == 0 && defines(symbols, index, name))
            return index;
        if (chain[index - first] & 1)
            return 0;
    }
}

size_t lt_symbol_count(const struct link_map *map)
{
    const uint32_t *table = lt_dynamic_address(map, DT_GNU_HASH), *buckets = table + 4 + (size_t)table[2] * 2;
    uint32_t last = table[1];

    for (uint32_t i = 0; i < table[0]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (!(buckets[table[0] + last - table[1]] & 1))
        last++;
    return last + 1;
}

static uint32_t search_sysv_hash(struct symbols *symbols, const uint32_t *table, const char *name)
{
    const uint32_t *buckets = table + 2, *chain = buckets + table[0];
    uint32_t hash = 0, index;

    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (index = table[0] ? buckets[hash % table[0]] : 0; index && !defines(symbols, index, name);)
        index = chain[index];
    return index;
}

Elf64_Sym *lt_find_version(const struct link_map *map, const char *name, unsigned old)
{
    struct symbols symbols = {.old = old};
    const uint32_t *gnu_table = NULL, *sysv_table = NULL;
    uint32_t index = 0;

    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            symbols.entries = with_bias(map, entry->d_un.d_val);
        else if (entry->d_tag == DT_STRTAB)
            symbols.names = with_bias(map, entry->d_un.d_val);
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = with_bias(map, entry->d_un.d_val);
        else if (entry->d_tag == DT_GNU_HASH)
            gnu_table = with_bias(map, entry->d_un.d_val);
        else if (entry->d_tag == DT_HASH)
            sysv_table = with_bias(map, entry->d_un.d_val);
    }
    if (!symbols.entries || !symbols.names)
        return NULL;
    if (gnu_table)
        index = search_gnu_hash(&symbols, gnu_table, name);
    else if (sysv_table)
        index = search_sysv_hash(&symbols, sysv_table, name);
    return index ? &symbols.entries[index] : NULL;
}

Elf64_Sym *lt_find_symbol(const struct link_map *map, const char *name)
{
    return lt_find_version(map, name, 0);
}

void *lt_symbol_in(const struct link_map *map, const char *name)
{
    const Elf64_Sym *symbol = lt_find_symbol(map, name);

    if (!symbol)
        return NULL;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return lt_call_resolver(map->l_addr + symbol->st_value);
    return (void *)(map->l_addr + symbol->st_value);
}

const struct link_map *lt_dso_defining(const struct link_map *map, const char *name)
{
    while (map && !lt_find_symbol(map, name))
        map = map->l_next;
    return map;
}

void *lt_symbol_from(const struct link_map *map, const char *name)
{
    map = lt_dso_defining(map, name);
    return map ? lt_symbol_in(map, name) : NULL;
}
