/* Function and module names, for people and for sites. Results are interned. */
#pragma once

/* Demangled, and without a symbol version or a compiler's clone suffix. */
const char *name_readable(const char *symbol);
/* A readable name without return type, template arguments, parameters or ABI tags. */
const char *name_plain(const char *readable);
/* A file's name without directory, version or wheel hash: /x/libfoo-1a2b3c4d.so.1.2 gives libfoo. */
const char *module_stem(const char *path);
