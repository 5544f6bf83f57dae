/* Streams and directories. glibc opens and closes their descriptors without going through any other
 * hook. What it allocates for one is inner to the descriptor, so a leaked FILE or DIR is one finding. */
#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>

#include "core/environment.h"
#include "format/known.h"
#include "kinds/fd/cloexec.h"
#include "kinds/fd/descriptors.h"
#include "kinds/file/files.h"
#include "kinds/task/tasks.h"
#include "life/spawn.h"
#include "os/libc.h"
#include "record/owner.h"
#include "record/provoke.h"
#include "record/thread.h"
#include "runners/gtest.h"
#include "runners/gtest_repeat.h"
#include "stack/context.h"

struct opening {
    struct lt_origin origin;
    struct lt_owner outer;
    struct lt_pending pending;
};

/* `fd` is the descriptor that the stream is made from, or -1 if the call opens its own. */
static void begin(struct opening *opening, const char *call, int fd)
{
    opening->origin = (struct lt_origin){call, 0};
    opening->pending.record = NULL;
    if (lt_enter_briefly()) {
        if (fd < 0 || !(opening->origin.stack = lt_fd_stack(fd)))
            opening->origin.stack = lt_stack_merged();
        lt_pending_note(&opening->pending, call, fd < 0 ? opening->origin.stack : 0, 0);
        lt_leave();
    }
    lt_owner_push(&opening->outer, 0, opening->origin.stack);
}

static void end(struct opening *opening, const void *result)
{
    lt_owner_pop(&opening->outer);
    lt_pending_end(&opening->pending);
    if (!result)
        lt_fd_failed(opening->origin.call);
}

/* A stream in memory has none, and asking sets errno. */
static int descriptor_of(FILE *stream)
{
    int saved_errno = errno, fd = stream ? fileno_unlocked(stream) : -1;

    errno = saved_errno;
    return fd;
}

static void give(int fd, const char *holder, lt_ref owner)
{
    if (fd >= 0 && lt_enter_briefly()) {
        lt_fd_set_holder(fd, holder, owner);
        lt_leave();
    }
}

static FILE *opened(struct opening *opening, FILE *stream, const char *path)
{
    end(opening, stream);
    give(lt_fd_opened_at(descriptor_of(stream), opening->origin, path, false), "a FILE", 0);
    return stream;
}

static FILE *open_stream(__typeof__(fopen) *real, const char *call, const char *path, const char *mode)
{
    struct opening opening;

    begin(&opening, call, -1);
    if (lt_runs_gtest && lt_gtest_hides_file(path, mode))
        path = "/dev/null";
    bool counts = *mode != 'r' && lt_file_would_count(AT_FDCWD, path, false);
    FILE *stream = opened(&opening, LT_FAILS(LT_FD, call, EMFILE) ? NULL : real(path, mode), path);
    if (counts)
        lt_file_created(descriptor_of(stream), call);
    return stream;
}

LT_EXPORT FILE *fopen(const char *path, const char *mode)
{
    return open_stream(REAL(fopen), "fopen", path, mode);
}

LT_EXPORT FILE *fopen64(const char *path, const char *mode)
{
    return open_stream(REAL(fopen64), "fopen", path, mode);
}

LT_EXPORT FILE *setmntent(const char *path, const char *mode)
{
    return open_stream(REAL(setmntent), "setmntent", path, mode);
}

/* The child is the resource, and the pipe is inner to it. */
LT_EXPORT FILE *popen(const char *command, const char *mode)
{
    struct lt_spawn_record spawn = lt_spawn_begin(LT_SPAWN_SHELL, lt_glibc_shell);
    uint64_t cloexec_check = lt_cloexec_check("popen", lt_glibc_shell, NULL);
    struct opening opening;

    begin(&opening, "popen", -1);
    char **own = lt_environment_lend();
    FILE *stream = LT_FAILS(LT_PROCESS, "popen", EMFILE) ? NULL : REAL(popen)(command, mode);
    lt_environment_take_back(own);
    if (!(stream = opened(&opening, stream, "pipe"))) {
        lt_cloexec_retract(cloexec_check);
        return NULL;
    }
    lt_spawn_done(spawn, 0);
    if (lt_child_piped(stream, opening.origin))
        give(descriptor_of(stream), "a FILE", opening.origin.stack);
    return stream;
}

static FILE *reopen(__typeof__(freopen) *real, const char *path, const char *mode, FILE *stream)
{
    int fd = descriptor_of(stream);
    uint64_t epoch = lt_fd_epoch();
    struct opening opening;

    begin(&opening, "freopen", -1);
    stream = real(path, mode, stream);
    end(&opening, stream);
    /* glibc keeps the number if it succeeds. */
    if (!stream && fd >= 0)
        lt_fd_range_closed((unsigned)fd, (unsigned)fd, epoch, "freopen");
    give(lt_fd_opened_at(descriptor_of(stream), opening.origin, path, fd >= 0), "a FILE", 0);
    return stream;
}

LT_EXPORT FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    return reopen(REAL(freopen), path, mode, stream);
}

LT_EXPORT FILE *freopen64(const char *path, const char *mode, FILE *stream)
{
    return reopen(REAL(freopen64), path, mode, stream);
}

static FILE *open_temporary(__typeof__(tmpfile) *real)
{
    struct opening opening;

    begin(&opening, "tmpfile", -1);
    return opened(&opening, LT_FAILS(LT_FD, "tmpfile", EMFILE) ? NULL : real(), NULL);
}

LT_EXPORT FILE *tmpfile(void)
{
    return open_temporary(REAL(tmpfile));
}

LT_EXPORT FILE *tmpfile64(void)
{
    return open_temporary(REAL(tmpfile64));
}

LT_EXPORT FILE *fdopen(int fd, const char *mode)
{
    struct opening opening;

    begin(&opening, "fdopen", fd);
    FILE *stream = LT_FAILS(LT_FD, "fdopen", ENOMEM) ? NULL : REAL(fdopen)(fd, mode);
    end(&opening, stream);
    give(descriptor_of(stream), "a FILE", 0);
    return stream;
}

static int close_stream(int (*real)(FILE *), const char *call, FILE *stream)
{
    LT_PENDING_CALL(call);
    int fd = descriptor_of(stream);

    lt_child_pipe_closing(stream, call); /* in glibc, fclose waits for the child too */
    return lt_fd_closing(fd, call, LT_BY_HOLDER) ? lt_bad_close_returned(fd, call, real(stream))
                                                 : real(stream);
}

LT_EXPORT int fclose(FILE *stream)
{
    return close_stream(REAL(fclose), "fclose", stream);
}

LT_EXPORT int pclose(FILE *stream)
{
    return close_stream(REAL(pclose), "pclose", stream);
}

LT_EXPORT int endmntent(FILE *stream)
{
    return close_stream(REAL(endmntent), "endmntent", stream);
}

LT_EXPORT DIR *opendir(const char *path)
{
    struct opening opening;

    begin(&opening, "opendir", -1);
    DIR *directory = LT_FAILS(LT_FD, "opendir", EMFILE) ? NULL : REAL(opendir)(path);
    end(&opening, directory);
    if (directory)
        give(lt_fd_opened_at(dirfd(directory), opening.origin, path, false), "a DIR", 0);
    return directory;
}

LT_EXPORT DIR *fdopendir(int fd)
{
    struct opening opening;

    begin(&opening, "fdopendir", fd);
    DIR *directory = LT_FAILS(LT_FD, "fdopendir", ENOMEM) ? NULL : REAL(fdopendir)(fd);
    end(&opening, directory);
    if (directory)
        give(fd, "a DIR", 0);
    return directory;
}

/* glibc answers a null pointer with EINVAL, though its header tells the compiler that there is none. */
LT_EXPORT int closedir(DIR *directory)
{
    LT_PENDING_CALL("closedir");
    DIR *volatile checked = directory;
    int fd = checked ? dirfd(directory) : -1;

    if (lt_fd_closing(fd, "closedir", LT_BY_HOLDER))
        return lt_bad_close_returned(fd, "closedir", REAL(closedir)(directory));
    return REAL(closedir)(directory);
}
