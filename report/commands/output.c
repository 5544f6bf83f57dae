#include "commands/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "commands/formats.h"
#include "load/pack.h"

struct report_file {
    renderer *render;
    const char *given, *path;
    bool failed;
};

const char *report_files_add(struct list *files, const char *request)
{
    size_t colon = strcspn(request, ":");
    const char *error;
    renderer *render;

    if (!request[colon] || !request[colon + 1])
        return format("'%s' is not FORMAT:FILE, as in --write json:leaktrail.json", request);
    if ((error = format_parse(text_copy(request, colon), &render)))
        return error;
    if (strcmp(request + colon + 1, "-") == 0)
        return "--write needs a file; for standard output, give /dev/stdout";
    list_add(files, COPY((struct report_file){render, request + colon + 1, request + colon + 1, false}));
    return NULL;
}

/* /dev/stdout may lead to a regular file, which has other output in it. */
static bool is_stream(const char *path)
{
    struct stat status;

    return text_starts(path, "/dev/std") || text_starts(path, "/dev/fd/") || text_starts(path, "/proc/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static const char *path_for_rank(const char *path, int rank)
{
    const char *name = path_base(path), *dot = *name ? strrchr(name + 1, '.') : NULL;

    dot = dot ? dot : name + strlen(name);
    return format("%.*s.rank%d%s", (int)(dot - path), path, rank, dot);
}

void report_files_name_for_rank(const struct arguments *arguments)
{
    FOR_EACH(struct report_file *, file, arguments->report_files)
        if (arguments->policy.one_rank && !is_stream(file->given))
            file->path = path_for_rank(file->given, arguments->launch.job.rank);
}

static bool is_among(const char *path, const struct list *paths)
{
    FOR_EACH(const char *, other, *paths)
        if (path_is_same(path, other))
            return true;
    return false;
}

static bool is_input(const struct arguments *arguments, const char *path)
{
    return text_ends(path, LT_SUFFIX) || text_ends(path, PACK_SUFFIX) ||
           is_among(path, &arguments->view.paths) || is_among(path, &arguments->suppression_files) ||
           (arguments->view.baseline && path_is_same(path, arguments->view.baseline));
}

const char *report_files_check(struct arguments *arguments)
{
    struct list kept = {0}, paths = {0};
    const char *error = NULL;

    FOR_EACH(const struct report_file *, file, arguments->report_files) {
        if (!is_stream(file->path) && (is_input(arguments, file->given) || is_input(arguments, file->path)))
            error = format("--write would replace %s, which is an input or is named like one", file->given);
        else if (!is_stream(file->path) && is_among(file->path, &paths))
            error = format("--write names %s twice", file->path);
        else
            list_add(&kept, file);
        list_add(&paths, file->path);
    }
    arguments->report_files = kept;
    return error;
}

/* The caller frees it. */
static char *rendered(renderer *render, const struct result *result, const struct view *view, size_t *size)
{
    struct capture capture;

    render(capture_begin(&capture), result, view);
    char *text = capture_end(&capture);
    *size = capture.size;
    return text;
}

/* For a file in a directory that allows no new ones. If that fails too, the old contents must still go. */
static const char *overwrite(const char *path, const char *text, size_t size, const char *error)
{
    if (truncate(path, 0) == 0 && !file_append(path, text, size))
        return NULL;
    if (unlink(path) != 0 && access(path, F_OK) == 0 && truncate(path, 0) != 0)
        return format("%s; what it holds is from an earlier run", error);
    return error;
}

static const char *store(const char *path, const char *text, size_t size)
{
    const char *error;

    if (is_stream(path))
        return file_append(path, text, size);
    if (path_base(path) != path && (error = directory_make(path_directory(path))))
        return error;
    return (error = file_replace(path, text, size, 0666)) ? overwrite(path, text, size, error) : NULL;
}

static const char *write_report(const struct report_file *file, const struct result *result, struct view view)
{
    static const struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction on_limit, on_pipe;
    size_t size;
    char *text = rendered(file->render, result, &view, &size);

    sigaction(SIGXFSZ, &ignore, &on_limit);
    sigaction(SIGPIPE, &ignore, &on_pipe);
    const char *error = store(file->path, text, size);
    sigaction(SIGXFSZ, &on_limit, NULL);
    sigaction(SIGPIPE, &on_pipe, NULL);
    free(text);
    return error;
}

/* An earlier run may have had no ranks, or more. */
static void remove_other_runs_files(const struct report_file *file, const struct lt_job *job)
{
    int rank = job->size;

    if (file->path == file->given || job->rank != 0)
        return;
    unlink(file->given);
    while (rank && unlink(path_for_rank(file->given, rank)) == 0)
        rank++;
}

void report_files_void(const struct arguments *arguments, const char *cause, const char *remedy)
{
    struct result result = {0};

    remark_add(&result.unjudged, cause, remedy);
    FOR_EACH(const struct report_file *, file, arguments->report_files) {
        if (is_stream(file->path))
            continue;
        write_report(file, &result, (struct view){0});
        remove_other_runs_files(file, &arguments->launch.job);
    }
}

void report_files_begin(const struct arguments *arguments)
{
    report_files_void(arguments, "leaktrail has not finished: it is still running, or it was killed",
                      "Run it to its end.");
}

static bool is_wanted(enum when when, bool by_default)
{
    return when == AUTO ? by_default : when == ALWAYS;
}

static struct view view_for(const struct arguments *arguments, renderer *render, bool on_terminal)
{
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct view view = arguments->view;

    if (render != render_text && render != render_postmortem)
        return view;
    view.quotes = is_wanted(arguments->source, on_terminal);
    view.colored = is_wanted(arguments->color, on_terminal && !(no_color && *no_color) &&
                                                   !(terminal && strcmp(terminal, "dumb") == 0));
    return view;
}

/* Returns whether all were written. */
static bool write_each(const struct arguments *arguments, struct result *result, bool streams)
{
    bool written = true;

    FOR_EACH(struct report_file *, file, arguments->report_files) {
        struct view view = view_for(arguments, file->render, false);
        const char *error;

        view.colored = false;
        if (file->failed || is_stream(file->path) != streams || !(error = write_report(file, result, view)))
            continue;
        file->failed = true;
        written = false;
        remark_add(&result->unjudged, format("cannot write %s: %s", file->path, error),
                   "Give --write a file that you can write to, on a disk that has room.");
    }
    return written;
}

void report_files_write(const struct arguments *arguments, struct result *result)
{
    while (!write_each(arguments, result, false))
        continue;
    /* A stream cannot be written twice, so those come last. */
    if (!write_each(arguments, result, true))
        while (!write_each(arguments, result, false))
            continue;
}

/* In one piece, so that the reports of parallel jobs do not mix their lines. */
void result_print(FILE *out, const struct arguments *arguments, const struct result *result)
{
    struct view view = view_for(arguments, arguments->render, isatty(fileno(out)));
    size_t size;

    if (out != stderr) {
        arguments->render(out, result, &view);
        return;
    }
    char *text = rendered(arguments->render, result, &view, &size);
    fwrite(text, 1, size, out);
    fflush(out);
    free(text);
}

void warnings_print(const struct list *warnings)
{
    FOR_EACH(const struct remark *, warning, *warnings)
        fprintf(stderr, "leaktrail: warning: %s. %s\n", text_printable(warning->cause),
                text_printable(warning->remedy));
}
