#include "symbols/golang.h"

#include <string.h>

#include "base/memory.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

/* Offsets are from the start of this. */
struct go_header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, values, functions;
};

struct go_function {
    uint32_t entry, name, arguments, defer_return, frame_sizes, files, lines, value_count, unit;
};

enum {
    TOP_FRAME = 1,
    WRITES_SP = 2,
    LONGEST_INLINED = 4096,
    MODULE_TEXT = 22 * 8, /* the offset of `text` in `moduledata` */
    INLINING_LIST = 2,    /* among those that follow a function's record */
};

struct go_table {
    const char *bytes;
    size_t size;
    struct go_header header;
};

static Elf_Scn *section_named(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    const char *name;
    size_t names;

    if (elf_getshdrstrndx(elf, &names) == 0)
        while ((section = elf_nextscn(elf, section)))
            if (gelf_getshdr(section, header) && (name = elf_strptr(elf, names, header->sh_name)) &&
                strcmp(name, wanted) == 0)
                break;
    return section;
}

bool elf_is_go(Elf *elf)
{
    GElf_Shdr header;

    return section_named(elf, ".go.buildinfo", &header) || section_named(elf, ".gopclntab", &header);
}

/* Zeros, for what lies outside the table. */
static void *copy_out(const struct go_table *table, uint64_t at, void *to, size_t size)
{
    return at <= table->size && size <= table->size - at ? memcpy(to, table->bytes + at, size)
                                                         : memset(to, 0, size);
}

static uint32_t word_at(const struct go_table *table, uint64_t at)
{
    uint32_t word;

    copy_out(table, at, &word, sizeof word);
    return word;
}

static const char *text_at(const struct go_table *table, uint64_t at)
{
    return at < table->size && memchr(table->bytes + at, 0, table->size - at) ? table->bytes + at : "";
}

static bool begins_table(struct go_table *table)
{
    const struct go_header *header = copy_out(table, 0, &table->header, sizeof *header);

    return (header->magic == GO_1_18 || header->magic == GO_1_20) && header->pointer_size == 8 &&
           header->instruction_size && header->names >= sizeof *header && header->names < header->functions &&
           header->functions < table->size && header->function_count < table->size / 8;
}

/* From Go 1.26 on, the header does not say where the code starts. The runtime's `moduledata` does, and it is
 * the one place that points to the header and then to the names. Zero if it is not found. */
static uint64_t text_in_module(Elf *elf, const struct go_table *table, uint64_t address)
{
    const uint64_t start[] = {address, address + table->header.names};
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    uint64_t text = 0;

    while (!text && (section = elf_nextscn(elf, section))) {
        const Elf_Data *data = elf_getdata(section, NULL);
        const char *module;

        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_WRITE && data && data->d_buf &&
            (module = memmem(data->d_buf, data->d_size, start, sizeof start)) &&
            (size_t)(module - (const char *)data->d_buf) + MODULE_TEXT + sizeof text <= data->d_size)
            memcpy(&text, module + MODULE_TEXT, sizeof text);
    }
    return text;
}

const struct go_table *go_table_open(Elf *elf)
{
    /* In a position-independent program, the system's linker merges it with other data. */
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;

    for (size_t i = 0; i < COUNT(names) && elf_is_go(elf); i++) {
        const Elf_Data *data = elf_getdata(section_named(elf, names[i], &header), NULL);

        for (size_t at = 0; data && data->d_buf && at < data->d_size; at += 8) {
            struct go_table table = {(const char *)data->d_buf + at, data->d_size - at, {0}};

            if (!begins_table(&table))
                continue;
            if (table.header.text || (table.header.text = text_in_module(elf, &table, header.sh_addr + at)))
                return COPY(table);
        }
    }
    return NULL;
}

static uint32_t next_number(const struct go_table *table, uint64_t *at)
{
    uint32_t number = 0;

    for (unsigned shift = 0; shift < 32 && *at < table->size; shift += 7) {
        uint8_t byte = (uint8_t)table->bytes[(*at)++];

        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* A list has pairs of a zigzag-coded change of the value and the length of code that it holds for. -1 if it
 * has nothing for that distance into the function. */
static int32_t value_at(const struct go_table *table, uint32_t list, uint64_t distance)
{
    uint64_t at = table->header.values + list, covered = 0;
    uint32_t value = UINT32_MAX, change;

    while (list && at < table->size && ((change = next_number(table, &at)) || !covered)) {
        value += change >> 1 ^ -(change & 1);
        covered += (uint64_t)next_number(table, &at) * table->header.instruction_size;
        if (distance < covered)
            return (int32_t)value;
    }
    return -1;
}

/* The tree of inlined calls is outside the table. But the compiler puts an instruction with the call's own
 * line next to an inlined body, so the nearest one that is not inlined stands for it. That is the one before,
 * unless it is of the function's prologue. */
static uint64_t outside_inlined_code(const struct go_table *table, const struct go_function *function,
                                     uint32_t list, uint64_t distance)
{
    uint64_t before = distance, after = distance;

    while (before && value_at(table, list, before) >= 0)
        before--;
    if (value_at(table, function->lines, before) != value_at(table, function->lines, 0))
        return before;
    while (after - distance < LONGEST_INLINED && value_at(table, list, after) >= 0)
        after++;
    return value_at(table, list, after) < 0 && value_at(table, function->lines, after) >= 0 ? after : before;
}

bool go_place_at(const struct go_table *table, uint64_t address, struct go_place *place)
{
    const struct go_header *header = table ? &table->header : NULL;
    uint64_t low = 0;
    struct go_function function;
    uint8_t id_and_flags[4];

    if (!header)
        return false;
    /* The index has the entry and the record's offset for each function, and then the end of the last. */
    uint64_t high = header->function_count;
    uint64_t offset = address - header->text;
    if (offset < word_at(table, header->functions) || offset >= word_at(table, header->functions + high * 8))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;

        *(word_at(table, header->functions + middle * 8) <= offset ? &low : &high) = middle;
    }
    uint64_t at = header->functions + word_at(table, header->functions + low * 8 + 4);
    copy_out(table, at, &function, sizeof function);
    /* Go 1.20 put the function's first line before these. */
    at += sizeof function + (header->magic == GO_1_20 ? 4 : 0);
    copy_out(table, at, id_and_flags, sizeof id_and_flags);
    uint64_t own = offset -= function.entry;
    if (function.value_count > INLINING_LIST)
        own = outside_inlined_code(table, &function,
                                   word_at(table, at + sizeof id_and_flags + 4 * INLINING_LIST), offset);
    int32_t file = value_at(table, function.files, own);
    *place = (struct go_place){
        .function = text_at(table, header->names + function.name),
        .file = file < 0 ? ""
                         : text_at(table,
                                   header->files +
                                       word_at(table, header->units + ((uint64_t)function.unit + file) * 4)),
        .line = value_at(table, function.lines, own),
        .frame_size = value_at(table, function.frame_sizes, offset),
        .has_caller = !(id_and_flags[1] & (TOP_FRAME | WRITES_SP)),
    };
    return place->frame_size >= 0;
}
