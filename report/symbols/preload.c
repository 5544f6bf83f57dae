#include "symbols/preload.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

const char *elf_why_not_preloaded(const char *program)
{
    const char *reason = NULL;
    struct stat status;
    size_t count = 0;
    Elf *elf;
    int fd;

    if (!program || stat(program, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    if (status.st_mode & (S_ISUID | S_ISGID))
        return "is setuid or setgid";
    if (elf_version(EV_CURRENT) == EV_NONE || (fd = open(program, O_RDONLY | O_CLOEXEC)) < 0)
        return NULL;
    if ((elf = elf_begin(fd, ELF_C_READ, NULL)) && elf_kind(elf) == ELF_K_ELF &&
        elf_getphdrnum(elf, &count) == 0)
        reason = "is statically linked";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;

        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP)
            reason = gelf_getclass(elf) == ELFCLASS64 ? NULL : "is a 32-bit program";
    }
    elf_end(elf);
    close(fd);
    return reason;
}
