#include "symbols/linked_in.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "model/result.h"
#include "symbols/origin.h"

struct entries {
    struct {
        uint64_t start, size;
    } of[LT_FAMILY_COUNT];
    bool any;
};

static void read_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct entries *entries)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF
                               ? elf_strptr(elf, header->sh_link, symbol.st_name)
                               : NULL;

        for (unsigned family = 0; name && family < LT_FAMILY_COUNT; family++) {
            if (lt_family_info(family)->entry && strcmp(name, lt_family_info(family)->entry) == 0) {
                entries->of[family].start = symbol.st_value;
                entries->of[family].size = symbol.st_size;
                entries->any = true;
            }
        }
    }
}

static const struct entries *entries_in(const char *path)
{
    static struct map known;
    void **place = map_place(&known, path, strlen(path));
    int fd;

    if (*place)
        return *place;
    *place = NEW(struct entries);
    if (elf_version(EV_CURRENT) == EV_NONE || (fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return *place;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;

        if (gelf_getshdr(section, &header) && (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            read_symbols(elf, section, &header, *place);
    }
    elf_end(elf);
    close(fd);
    return *place;
}

/* Whether some stack runs through the code, and does not come from a hook. */
static bool ran_unhooked(const struct dump *dump, const struct lt_module_record *module, uint64_t start,
                         uint64_t size)
{
    FOR_EACH(const struct lt_stack_record *, stack, dump->records[LT_STACK]) {
        const uint64_t *frames;
        size_t count = dump_frames(dump, dump_ref(dump, stack), &frames), at = 0;

        while (at < count && !(dump_module(dump, frames[at]) == module &&
                               LT_FRAME_VALUE(frames[at]) - module->bias - 1 - start < size))
            at++;
        if (at == count)
            continue;
        while (at < count && dump_module(dump, frames[at]) == module)
            at++;
        if (at < count && LT_FRAME_TAG(frames[at]) != LT_FRAME_HOOK)
            return true;
    }
    return false;
}

static void report_linked_in(const char *path, const struct lt_family_info *family, struct list *remarks)
{
    remark_add_once(
        remarks, format("%s has %s linked into it, where its objects cannot be watched", path, family->name),
        format("Link %s as a shared library, or judge without its objects: --kinds='-%s'.", family->name,
               family->pattern));
}

struct list linked_in_find(const struct dump *dump)
{
    struct list remarks = {0};

    if (dump->packed)
        return dump->linked_in;

    FOR_EACH(const struct lt_module_record *, module, dump->records[LT_MODULE]) {
        const char *path = dump_string(dump, module->path);
        const struct entries *entries =
            origin_of_module(dump, module) == RUNTIME ||
                    (lt_known(LT_BY_PATH, path, LT_IS_SYSTEM) && module_is_watched(dump, module))
                ? NULL
                : entries_in(path);

        for (unsigned family = 0; entries && entries->any && family < LT_FAMILY_COUNT; family++) {
            if (entries->of[family].size && lt_family_in(&dump->header->kinds, family) &&
                ran_unhooked(dump, module, entries->of[family].start, entries->of[family].size))
                report_linked_in(path, lt_family_info(family), &remarks);
        }
    }
    return remarks;
}
