/* What this machine's files say about where a program, a library or a script came from. */
#pragma once

#include <stdbool.h>

/* Whether a package manager put it there. */
bool path_is_installed(const char *path);
/* Whether its debug information, or pip's record of its package, leads to the source root. */
bool path_is_from_source_root(const char *path);
/* The site-packages or dist-packages that it lies in, with its slash; or NULL. */
const char *python_packages_of(const char *path);
/* Interned, or NULL. */
const char *elf_soname(const char *path);
