#include "life/lsan_rules.h"

#include <fcntl.h>

#include "core/ledger.h"
#include "format/known.h"
#include "os/image.h"

static void note_loss(const struct lt_record *record, void *any)
{
    if (record->type == LT_HEAP_TOTAL && ((const struct lt_heap_total_record *)record)->lost.count)
        *(bool *)any = true;
}

static bool read_section(int fd, const Elf64_Ehdr *header, size_t index, Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           lt_read_at(fd, section, sizeof *section, header->e_shoff + index * sizeof *section) ==
               sizeof *section;
}

static uintptr_t search(const Elf64_Sym *symbols, size_t count, const char *names, size_t size)
{
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name + sizeof lt_lsan_suppressions <= size &&
            memcmp(names + symbol->st_name, lt_lsan_suppressions, sizeof lt_lsan_suppressions) == 0)
            return symbol->st_value;
    return 0;
}

/* A program that is not linked with a sanitizer does not export the function. */
static int find_in_file(int fd, void *address)
{
    Elf64_Shdr table = {0}, names;
    Elf64_Ehdr header;

    if (lt_read_at(fd, &header, sizeof header, 0) != sizeof header)
        return EIO;
    for (size_t i = 0; table.sh_type != SHT_SYMTAB; i++)
        if (!read_section(fd, &header, i, &table))
            return ENOENT;
    size_t size = read_section(fd, &header, table.sh_link, &names) ? table.sh_size + names.sh_size : 0;
    char *copy = size > table.sh_size ? lt_map(size, -1, 0) : NULL;
    if (copy && lt_read_at(fd, copy, table.sh_size, table.sh_offset) == (long)table.sh_size &&
        lt_read_at(fd, copy + table.sh_size, names.sh_size, names.sh_offset) == (long)names.sh_size)
        *(uintptr_t *)address = search((const Elf64_Sym *)copy, table.sh_size / sizeof(Elf64_Sym),
                                       copy + table.sh_size, names.sh_size);
    lt_unmap(copy, size);
    return 0;
}

static void *find_function(void)
{
    void *exported = lt_symbol_from(lt_first_dso(), lt_lsan_suppressions);
    uintptr_t offset = 0;

    if (!exported)
        lt_with_file(LT_PROGRAM_LINK, O_RDONLY, find_in_file, &offset);
    return offset ? (void *)(lt_first_dso()->l_addr + offset) : exported;
}

/* LeakSanitizer too calls the function in the middle of its check, so that does no more than return a text.
 */
void lt_lsan_rules_record(void)
{
    static char line[LT_MAX_STRING + 1];
    const char *(*function)(void);
    bool any_lost = false;

    lt_ledger_visit(note_loss, &any_lost);
    if (!any_lost || !(function = find_function()))
        return;
    for (const char *text = function(); text && *(text += strspn(text, " \t\r\n"));) {
        size_t length = strcspn(text, "\r\n");

        if (length < sizeof line) {
            *(char *)mempcpy(line, text, length) = '\0';
            struct lt_suppression_record record = {.line = lt_ledger_string(line)};
            lt_ledger_append(LT_SUPPRESSION, &record, sizeof record, NULL);
        }
        text += length;
    }
}
