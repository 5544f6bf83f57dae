/* Whose code a file is. Every rule asks here. docs/concepts/libraries.md has the evidence in words. */
#pragma once

#include "load/dump.h"

/* A file is the project's unless a package manager installed it. An installed one is the project's again if
 * it was built from the source root, or if --project names it. `path` is a program, a library or a Python
 * file. */
bool path_is_project(const char *path);
/* Whether --project names it. */
bool path_is_named(const char *path);
bool module_is_project(const struct dump *dump, const struct lt_module_record *module);
/* The library's soname, or else the file's name. */
const char *path_soname(const char *path);

/* For a program that was started by this path, or by this name in PATH. The second is as
 * elf_why_not_preloaded(), or as a pack has it. */
bool program_is_project(const char *name);
const char *program_why_not_preloaded(const char *name);

/* Adds a pattern of --project. */
void project_add_pattern(const char *pattern);
/* The patterns that have matched no file so far. */
struct list project_unmatched_patterns(void);

/* What this machine's files say, for a pack to carry to another. Each is a `struct file_facts`. */
struct list file_facts_so_far(void);
void file_facts_adopt(const struct file_facts *facts);
