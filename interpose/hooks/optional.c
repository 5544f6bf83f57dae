#include "hooks/optional.h"

#include "bind/patch.h"

/* Arrays, since a pointer would cost every watched process a relocation. */
static const char names[][24] = {
    "pthread_clockjoin_np", "close_range",  "closefrom", "execveat",   "pidfd_open",
    "pidfd_getfd",          "fsopen",       "fsmount",   "fspick",     "open_tree",
    "pidfd_spawn",          "pidfd_spawnp", "openat2",   "free_sized", "free_aligned_sized",
};

void lt_optional_hooks_start(void)
{
    const struct link_map *own = lt_own_dso();
    struct lt_redirection absent[LT_COUNT(names)];
    uintptr_t *values[LT_COUNT(names)];
    struct lt_image image;
    size_t count = 0;

    if (!own || !lt_image_of(own, &image))
        return;
    for (size_t i = 0; i < LT_COUNT(names); i++) {
        Elf64_Sym *symbol = lt_dso_defining(own->l_next, names[i]) ? NULL : lt_find_symbol(own, names[i]);

        if (!symbol)
            continue;
        values[count] = &symbol->st_value;
        absent[count++] = (struct lt_redirection){own->l_addr + symbol->st_value, 0, .name = names[i]};
    }
    lt_patch_each(&image, values, count, 0); /* the loader skips a symbol without a value */
    lt_redirect_everywhere(absent, count);
}
