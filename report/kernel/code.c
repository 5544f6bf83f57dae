#include "kernel/code.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"

static void read_segments(struct code *code, Elf *elf)
{
    GElf_Phdr segment;
    const Elf_Data *data;

    code->start = UINT64_MAX;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP &&
            (data = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE)))
            code->loader = text_copy(data->d_buf, strnlen(data->d_buf, data->d_size));
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_vaddr < code->start)
            code->start = segment.p_vaddr;
        if (segment.p_vaddr + segment.p_memsz > code->end)
            code->end = segment.p_vaddr + segment.p_memsz;
        if (segment.p_flags & PF_X)
            list_add(&code->segments, COPY(segment));
    }
}

static struct code *read_code(const char *path, int fd)
{
    static struct list files; /* the rules point into them until the command ends */
    Elf *elf = elf_version(EV_CURRENT) == EV_NONE ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    const void *build_id;
    GElf_Ehdr header;
    ssize_t size;

    if (!gelf_getehdr(elf, &header) || header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64) {
        elf_end(elf);
        return NULL;
    }
    struct code *code = NEW(struct code);
    code->path = format("%s", path);
    code->entry = header.e_entry;
    read_segments(code, elf);
    if ((size = dwelf_elf_gnu_build_id(elf, &build_id)) > 0) {
        code->build_id_size = (size_t)size < sizeof code->build_id ? (size_t)size : sizeof code->build_id;
        memcpy(code->build_id, build_id, code->build_id_size);
    }
    code->rules = dwarf_getcfi_elf(elf);
    code->is_go = elf_is_go(elf);
    code->go = go_table_open(elf);
    elf_cntl(elf, ELF_C_FDDONE);
    list_add(&files, elf);
    return code;
}

const struct code *code_open(const char *path)
{
    static struct map known;
    struct stat status;
    uint64_t key[4];
    int fd;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    key[0] = (uintptr_t)intern(path);
    key[1] = status.st_ino;
    key[2] = (uint64_t)status.st_size;
    key[3] = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    void **place = MAP_PLACE(&known, key);
    if (!*place && (fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) >= 0) {
        *place = read_code(path, fd);
        close(fd);
    }
    return *place;
}

const struct loaded *loaded_add(const struct loaded *earlier, const struct code *code, uint64_t bias)
{
    if (!code || (earlier && earlier->code == code && earlier->bias == bias))
        return earlier;
    return COPY((struct loaded){earlier, code, bias});
}

const struct loaded *loaded_add_mapping(const struct loaded *earlier, const char *path, uint64_t address,
                                        uint64_t offset)
{
    const struct code *code = code_open(path);

    if (code)
        FOR_EACH(const GElf_Phdr *, segment, code->segments)
            if (offset == (segment->p_offset & -(uint64_t)getpagesize()))
                return loaded_add(earlier, code, address - offset + segment->p_offset - segment->p_vaddr);
    return earlier;
}
