#pragma once

/* Why the loader ignores a preload for this program, such as "is statically linked"; or NULL. */
const char *elf_why_not_preloaded(const char *program);
