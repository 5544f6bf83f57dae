#include "load/trouble.h"

#include "base/text.h"
#include "model/result.h"

static const struct remark troubles[LT_TROUBLE_COUNT] = {
    [LT_TROUBLE_GROWTH] =
        {"lost records, because its dump could not grow",
         "Give the dump directory room, keep it writable for the whole run, and check `ulimit -f`."},
    [LT_TROUBLE_FULL] = {"lost records, because its dump reached the limit of 2 GB",
                         "Split the suite over several processes, or drop a kind, as in --kinds=-heap."},
    [LT_TROUBLE_MEMORY] = {"lost records, because leaktrail ran out of memory",
                           "Raise the memory limit (`ulimit -v`), or use --kinds=-heap."},
    [LT_TROUBLE_UNMAPPABLE] =
        {"recorded nothing, because its dump could not be mapped",
         "Put the dump directory on a file system that allows shared mappings, such as a local one."},
    [LT_TROUBLE_OPTION] = {"was given an invalid setting", "See `leaktrail run --help` for the values."},
    [LT_TROUBLE_BINDING] =
        {"used a library that leaktrail could not hook",
         "Build the program without -pg and the library without -nostartfiles, or preload the "
         "library after libleaktrail.so."},
    [LT_TROUBLE_ADAPTER] =
        {"could not tell its Python tests apart, because the adapter failed",
         "Keep share/leaktrail beside the library's directory, as `make` and `make install` lay "
         "it out, and use Python 3.7 or later with ctypes."},
    [LT_TROUBLE_SCAN] = {"could not have its memory scanned",
                         "Make sure that /proc is mounted and threads end before exit, or judge handles "
                         "alone with --kinds=-heap,-mapping."},
    [LT_TROUBLE_UNWIND] = {"failed the check against libunwind",
                           "Report this as a bug, and meanwhile set LEAKTRAIL_UNWIND=libunwind."},
    [LT_TROUBLE_NO_DUMP] = {"could not create its dump",
                            "Keep the dump directory writable, with room, for the whole run."},
    [LT_TROUBLE_NO_BPF] =
        {"could not start",
         "Leave --bpf out, or run a build that has it as root, outside a user namespace, on Linux "
         "5.15 or later with BTF and kprobes. LEAKTRAIL_BPF_DEBUG=1 shows libbpf's messages."},
    [LT_TROUBLE_DROPPED] = {"lost records",
                            "Set LEAKTRAIL_BPF_BUFFER to more megabytes than the default of 64, or run fewer "
                            "processes at once."},
};

const char *trouble_text(const struct lt_header *header)
{
    if (!header->trouble)
        return NULL;
    return intern(format("%s%s%s%s%s", troubles[header->trouble].cause, *header->trouble_text ? ": " : "",
                         header->trouble_text, header->trouble_errno ? ": " : "",
                         header->trouble_errno ? strerror(header->trouble_errno) : ""));
}

const char *trouble_remedy(const struct lt_header *header)
{
    return troubles[header->trouble].remedy;
}

void trouble_note(struct lt_header *header, enum lt_trouble trouble, int error, const char *text)
{

    if (header->trouble)
        return;
    header->trouble = trouble;
    header->trouble_errno = error;
    snprintf(header->trouble_text, sizeof header->trouble_text, "%s", text);
}
