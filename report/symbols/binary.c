#include "symbols/binary.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "interpose/format/known.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/golang.h"
#include "symbols/names.h"

/* Variables are there for the ways to what they hold. Among aliases, the public name is the shortest with the
 * fewest leading underscores. */
static void add_symbol(struct ranges *table, const char *name, const GElf_Sym *symbol, uint64_t address)
{
    int type = GELF_ST_TYPE(symbol->st_info);

    if (name && *name && symbol->st_shndx != SHN_UNDEF &&
        (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT))
        ranges_add(table, address, address + symbol->st_size,
                   -(int)(strspn(name, "_") * 1000 + strcspn(name, "@")), name);
}

struct function_symbol {
    uint64_t start, size;
    const char *name;
};

static uint64_t start_of(const void *function)
{
    return ((const struct function_symbol *)function)->start;
}

static void read_symbols(struct binary *binary, Dwfl_Module *module)
{
    int count = dwfl_module_getsymtab(module);

    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

        if (!name)
            continue;
        add_symbol(&binary->symbols, name, &symbol, address);
        if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
            list_add(&binary->functions, COPY((struct function_symbol){address, symbol.st_size, name}));
        if (binary->debug && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            *map_place(&binary->address_by_symbol, name, strlen(name)) = (void *)(uintptr_t)address;
    }
    list_sort_by(&binary->functions, start_of);
}

static void read_exported(struct binary *binary, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        Elf_Data *data;

        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM ||
            !(data = elf_getdata(section, NULL)))
            continue;
        for (int i = 1; gelf_getsym(data, i, &symbol); i++)
            add_symbol(&binary->exported, elf_strptr(elf, header.sh_link, symbol.st_name), &symbol,
                       symbol.st_value);
    }
}

static const char *load(struct binary *binary, const char *path, const struct lt_module_record *record,
                        bool with_debug_info)
{
    static const Dwfl_Callbacks callbacks = {
        .find_elf = dwfl_build_id_find_elf,
        .find_debuginfo = debug_file_find_installed,
        .section_address = dwfl_offline_section_address,
    };
    static struct list sessions; /* names point into them until the command ends */
    const unsigned char *build_id = NULL;
    struct stat status;
    GElf_Addr unused;
    Dwfl *session;
    Dwarf *dwarf;
    Elf *elf;

    if (stat(path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (!(session = dwfl_begin(&callbacks)))
        return dwfl_errmsg(-1);
    list_add(&sessions, session);
    Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);
    if (!module || dwfl_report_end(session, NULL, NULL) != 0 || !(elf = dwfl_module_getelf(module, &unused)))
        return dwfl_errmsg(-1);
    int size = dwfl_module_build_id(module, &build_id, &unused);
    size = size < 0 ? 0 : size < (int)sizeof record->build_id ? size : (int)sizeof record->build_id;
    if (size != record->build_id_size || (size && memcmp(build_id, record->build_id, (size_t)size) != 0))
        return "it has been rebuilt since the run, and its build id differs";
    if (with_debug_info && (dwarf = dwfl_module_getdwarf(module, &unused)))
        binary->debug = debug_info_open(dwarf);
    read_symbols(binary, module);
    read_exported(binary, elf);
    binary->go = go_table_open(elf);
    binary->has_libc = binary_address_of(binary, lt_static_libc_symbol);
    return NULL;
}

struct binary *binary_open(const char *path, const struct lt_module_record *module, bool with_debug_info)
{
    static struct map binaries;
    struct {
        const char *path;
        uint8_t build_id[sizeof module->build_id];
    } key = {.path = intern(path)};

    memcpy(key.build_id, module->build_id, module->build_id_size);
    struct binary *binary = MAP_OBJECT(&binaries, key, struct binary);
    if (!binary->path) {
        binary->path = key.path;
        binary->error = intern(load(binary, path, module, with_debug_info));
    }
    return binary;
}

uint64_t binary_address_of(const struct binary *binary, const char *symbol)
{
    return (uintptr_t)map_get(&binary->address_by_symbol, symbol, strlen(symbol));
}

struct list binary_names_at(const struct binary *binary, uint64_t address)
{
    size_t end = list_count_below(&binary->functions, start_of, address + 1);
    struct list names = {0};

    for (size_t i = end;
         i-- > 0 && start_of(binary->functions.items[i]) == start_of(binary->functions.items[end - 1]);) {
        const struct function_symbol *function = binary->functions.items[i];
        const char *name = name_plain(name_readable(function->name));

        if (address - function->start < function->size && !list_has(&names, name))
            list_add(&names, name);
    }
    return names;
}
