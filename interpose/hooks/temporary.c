/* The functions that make temporary files and directories. */
#include <fcntl.h>
#include <stdlib.h>

#include "kinds/fd/descriptors.h"
#include "kinds/file/files.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/thread.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own */
#define MAKES_FILE(function, call, parameters, arguments)                                                    \
    LT_EXPORT int function parameters                                                                        \
    {                                                                                                        \
        LT_PENDING_CALL(call);                                                                               \
        int fd = LT_FAILS(LT_FD, call, EMFILE) ? -1 : REAL(function) arguments;                              \
        return lt_file_created(lt_fd_opened(fd, call, path), call);                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

MAKES_FILE(mkstemp, "mkstemp", (char *path), (path))
MAKES_FILE(mkstemp64, "mkstemp", (char *path), (path))
MAKES_FILE(mkostemp, "mkostemp", (char *path, int flags), (path, flags))
MAKES_FILE(mkostemp64, "mkostemp", (char *path, int flags), (path, flags))
MAKES_FILE(mkstemps, "mkstemps", (char *path, int suffix), (path, suffix))
MAKES_FILE(mkstemps64, "mkstemps", (char *path, int suffix), (path, suffix))
MAKES_FILE(mkostemps, "mkostemps", (char *path, int suffix, int flags), (path, suffix, flags))
MAKES_FILE(mkostemps64, "mkostemps", (char *path, int suffix, int flags), (path, suffix, flags))

LT_EXPORT char *mkdtemp(char *path)
{
    char *made = LT_FAILS(LT_FILE, "mkdtemp", ENOSPC) ? NULL : REAL(mkdtemp)(path);

    if (made)
        lt_directory_created(AT_FDCWD, made, "mkdtemp");
    return made;
}

static int made_directory(int result, bool counts, int directory, const char *path, const char *call)
{
    if (result == 0 && counts)
        lt_directory_created(directory, path, call);
    return result;
}

LT_EXPORT int mkdir(const char *path, mode_t mode)
{
    bool counts = lt_file_would_count(AT_FDCWD, path, true);
    int result = counts && LT_FAILS(LT_FILE, "mkdir", ENOSPC) ? -1 : REAL(mkdir)(path, mode);

    return made_directory(result, counts, AT_FDCWD, path, "mkdir");
}

LT_EXPORT int mkdirat(int directory, const char *path, mode_t mode)
{
    bool counts = lt_file_would_count(directory, path, true);
    int result = counts && LT_FAILS(LT_FILE, "mkdirat", ENOSPC) ? -1 : REAL(mkdirat)(directory, path, mode);

    return made_directory(result, counts, directory, path, "mkdirat");
}
