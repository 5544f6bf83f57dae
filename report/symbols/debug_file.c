#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/result.h"
#include "symbols/debug_info.h"

#define SERVERS "DEBUGINFOD_URLS"
#define CLIENT "libdebuginfod.so.1"
#define TIMEOUT "DEBUGINFOD_TIMEOUT"
#define DEFAULT_TIMEOUT "10" /* seconds; the client's own is 90, for each file */

static bool is_offline;

/* libdw goes by the variable alone, and the commands that `provoke` starts later must still have it. */
static int find(bool may_ask, Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                const char *path, const char *link, GElf_Word checksum, char **found)
{
    const char *servers = may_ask || !getenv(SERVERS) ? NULL : format("%s", getenv(SERVERS));

    if (servers)
        unsetenv(SERVERS);
    int fd = dwfl_standard_find_debuginfo(module, user, name, base, path, link, checksum, found);
    if (servers)
        setenv(SERVERS, servers, true);
    return fd;
}

int debug_file_find_installed(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    return find(false, module, user, name, base, path, link, checksum, found);
}

/* The debug file stands for the binary too. */
static int find_by_build_id(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, char **found,
                            Elf **elf)
{
    (void)elf;
    return find(!is_offline, module, user, name, base, NULL, NULL, 0, found);
}

static bool has_servers(struct list *warnings)
{
    const char *servers = getenv(SERVERS);

    if (is_offline || !servers || !*servers)
        return false;
    if ((is_offline = !dlopen(CLIENT, RTLD_LAZY)))
        remark_add(
            warnings, SERVERS " is set, but " CLIENT " is not installed",
            "Install libdebuginfod1 or elfutils-debuginfod-client, to get lines for system libraries.");
    setenv(TIMEOUT, DEFAULT_TIMEOUT, false);
    return !is_offline;
}

struct debug_info *debug_file_open(const struct lt_module_record *record, struct list *warnings)
{
    static char *directories;
    static const Dwfl_Callbacks callbacks = {find_by_build_id, dwfl_standard_find_debuginfo,
                                             .debuginfo_path = &directories};
    static struct list sessions; /* names point into them until the command ends */
    bool asks = has_servers(warnings);
    uint64_t began = nanoseconds(CLOCK_MONOTONIC);
    Dwarf_Addr unused;

    directories = getenv("LEAKTRAIL_DEBUG_PATH");
    Dwfl *session = record->build_id_size ? dwfl_begin(&callbacks) : NULL;
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, record->end - record->start) : NULL;
    list_add(&sessions, session);
    if (!module || dwfl_module_report_build_id(module, record->build_id, record->build_id_size, 0) != 0 ||
        dwfl_report_end(session, NULL, NULL) != 0)
        return NULL;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &unused);
    const char *timeout = asks ? getenv(TIMEOUT) : NULL;
    double limit = timeout ? strtod(timeout, NULL) : 0;
    if (!dwarf && limit > 0 && (double)(nanoseconds(CLOCK_MONOTONIC) - began) / 1e9 >= limit) {
        is_offline = true;
        remark_add(warnings,
                   "a server in " SERVERS " did not answer in time, so some frames lack their lines",
                   "Check the server, raise " TIMEOUT ", or unset " SERVERS ".");
    }
    return dwarf ? debug_info_open(dwarf) : NULL;
}
