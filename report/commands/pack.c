#include "load/pack.h"
#include "base/files.h"
#include "base/text.h"
#include "commands/output.h"
#include "load/dump.h"
#include "load/load.h"
#include "pack/write.h"

static int pack(struct arguments *arguments)
{
    const char *path = arguments->output, *error = NULL;
    struct result result = {0};
    struct list dumps = dumps_load(&arguments->view.paths, NULL, &result);

    FOR_EACH(const struct dump *, dump, dumps)
        if (!dump->packed && file_is_same(dump->path, path))
            error = "it is one of the dumps";
    /* What can be read is packed all the same. The pack remembers the rest, and so can never be judged clean.
     */
    if (dumps.count && (error || (error = pack_write(path, &dumps, &result))))
        remark_add(&result.unjudged, format("cannot write %s: %s", path, error),
                   "Give -o a new file in a directory that exists and that you can write to.");
    if (result.unjudged.count)
        render_text(stderr, &(struct result){.unjudged = result.unjudged}, &arguments->view);
    warnings_print(&result.warnings);
    if (dumps.count && !error)
        fprintf(stderr, "leaktrail: packed %s into %s\n", text_counted(dumps.count, "dump"),
                text_printable(path));
    else
        fprintf(stderr, "%s was not written.\n", text_printable(path));
    return result.unjudged.count || !dumps.count ? UNJUDGED : 0;
}

const struct command pack_command = {
    .id = PACK,
    .name = "pack",
    .summary = "Put dumps in one small file that needs no binaries",
    .usage = "leaktrail pack PATH... -o FILE",
    .description =
        "Writes the dumps, with the names and lines of their frames, to one compressed file.\n"
        "Every command reads it as a PATH, on any machine. Run this where the binaries still are.\n"
        "In a directory, packs are found by the suffix " PACK_SUFFIX ".",
    .statuses = "0 if everything was packed; 2 if not. FILE is still written if some dump could be read.",
    .failure_status = UNJUDGED,
    .run = pack,
};
