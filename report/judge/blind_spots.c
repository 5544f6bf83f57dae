/* Libraries whose objects could not be recorded. */
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "base/text.h"
#include "judge/completeness.h"
#include "symbols/origin.h"

static const struct family {
    const char *name, *package;
    const char *entry; /* a function that every user calls, and that allocates or opens something */
} families[LT_FAMILY_COUNT] = {
    [LT_FAMILY_VERBS] = {"libibverbs", "libibverbs-dev", "ibv_get_device_list"},
    [LT_FAMILY_UCX] = {"UCX", "libucx-dev", "ucp_init_version"},
    [LT_FAMILY_RDMACM] = {"librdmacm", "librdmacm-dev", "rdma_create_event_channel"},
    [LT_FAMILY_LIBFABRIC] = {"libfabric", "libfabric-dev", "fi_ini"},
    [LT_FAMILY_CUDA] = {"CUDA", "the CUDA toolkit's cuda.h", NULL}, /* there is no static driver */
};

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
            if (families[family].entry && strcmp(name, families[family].entry) == 0) {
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
    Elf *elf;

    if (*place)
        return *place;
    *place = NEW(struct entries);
    if (elf_version(EV_CURRENT) == EV_NONE || (fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return *place;
    elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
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
    const struct lt_stack_record *stack;

    FOR_EACH(stack, dump->records[LT_STACK]) {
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

static void report_linked_in(const char *path, const struct family *family, struct list *remarks)
{
    add_remark_once(
        remarks, format("%s has %s linked into it, where its objects cannot be watched", path, family->name),
        format("Link %s as a shared library, or judge without its objects: --kinds='-%s'.", family->name,
               family_pattern(family - families)));
}

struct list find_linked_in(const struct dump *dump)
{
    const struct lt_module_record *module;
    struct list remarks = {0};

    if (dump->packed)
        return dump->linked_in;

    FOR_EACH(module, dump->records[LT_MODULE]) {
        const char *path = dump_string(dump, module->path);
        const struct entries *entries = module_origin(dump, module) == RUNTIME ||
                                                (is_system_path(path) && is_fabric_library(dump, module))
                                            ? NULL
                                            : entries_in(path);

        for (unsigned family = 0; entries && entries->any && family < LT_FAMILY_COUNT; family++) {
            if (entries->of[family].size && lt_family_in(&dump->header->kinds, family) &&
                ran_unhooked(dump, module, entries->of[family].start, entries->of[family].size))
                report_linked_in(path, &families[family], &remarks);
        }
    }
    return remarks;
}

void check_blind_spots(const struct process *process, struct result *result)
{
    const struct dump *dump = process->dump;
    const struct lt_blind_spot_record *spot;
    struct list linked_in = find_linked_in(dump);
    const struct remark *remark;

    FOR_EACH(remark, linked_in)
        add_remark_once(&result->obstacles, remark->cause, remark->remedy);
    FOR_EACH(spot, dump->records[LT_BLIND_SPOT]) {
        const struct family *family = &families[spot->family];
        const char *path =
            spot->path && *dump_string(dump, spot->path) ? dump_string(dump, spot->path) : process->program;

        if (spot->reason == LT_OTHER_NAMESPACE)
            add_remark_once(
                &result->unwatched,
                format("%s was loaded into another namespace by dlmopen, where nothing is watched", path),
                "Load it with dlopen in the tests.");
        else if (!family->name || !lt_family_in(&dump->header->kinds, spot->family))
            continue;
        else if (spot->reason == LT_NOT_BUILT)
            add_remark_once(&result->unwatched,
                            format("%s was loaded, and this leaktrail was built without hooks for %s", path,
                                   family->name),
                            format("Install %s, and build leaktrail again.", family->package));
        else if (!linked_in.count)
            add_remark_once(&result->unwatched,
                            format("%s opened %s outside every hook, as a statically linked %s would",
                                   process->program, path, family->name),
                            format("Link %s as a shared library, to have its objects judged.", family->name));
    }
}
