/* Separate files of debug information: from installed packages, and from the servers in DEBUGINFOD_URLS. */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/list.h"
#include "interpose/format/format.h"

/* The callback for what is judged. It asks no server, so that a verdict never depends on the network. */
int debug_file_find_installed(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found);

/* From either source, by the build id alone: the binary need not be on this machine. NULL if there is none.
 */
struct debug_info *debug_file_open(const struct lt_module_record *module, struct list *warnings);
