#include "stack/modules.h"

#include <limits.h>

#include "core/index.h"
#include "core/ledger.h"
#include "core/libraries.h"
#include "core/pool.h"
#include "core/text.h"

struct module {
    const struct link_map *map;
    struct lt_range range;
    uintptr_t dynamic; /* an address that the loader attributes to it */
    uint64_t identity;
    struct module *next;
    char path[];
};

static struct module *loaded_modules;
static struct lt_index number_by_identity, number_by_map;
static unsigned last_number;

static void read_build_id(const struct lt_image *image, struct lt_module_record *record)
{
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++) {
        const char *at = (const char *)(image->map->l_addr + segment->p_vaddr), *end = at + segment->p_memsz;
        size_t mask = segment->p_align == 8 ? 7 : 3;

        while (segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= end) {
            const Elf64_Nhdr *note = (const void *)at;
            const char *data = at + ((sizeof *note + note->n_namesz + mask) & ~mask);

            at = data + ((note->n_descsz + mask) & ~mask);
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0) {
                record->build_id_size =
                    note->n_descsz < sizeof record->build_id ? note->n_descsz : sizeof record->build_id;
                memcpy(record->build_id, data, record->build_id_size);
                return;
            }
        }
    }
}

static uint64_t describe(const struct lt_image *image, struct lt_module_record *record)
{
    const struct link_map *map = image->map;

    *record = (struct lt_module_record){
        .bias = map->l_addr,
        .start = image->range.start,
        .end = image->range.end,
        .flags = (map == lt_first_dso() ? LT_MODULE_PROGRAM : 0) |
                 (lt_python_is_interpreter(map) ? LT_MODULE_INTERPRETER : 0),
    };
    read_build_id(image, record);
    return lt_hash(lt_hash(0, record, sizeof *record), map->l_name, strlen(map->l_name)) | 1;
}

static bool has_relative_name(const struct link_map *map)
{
    return map->l_name[0] != '/' && strchr(map->l_name, '/');
}

static const char *find_path(const struct link_map *map)
{
    static char path[PATH_MAX];
    struct lt_text text = lt_text_in(path, sizeof path);

    if (!map->l_name[0])
        return lt_program_path(path, sizeof path) ? path : program_invocation_name;
    if (has_relative_name(map) && lt_current_directory(path, sizeof path)) {
        text.at += strlen(path);
        lt_text_add(&text, "/");
    }
    lt_text_add(&text, map->l_name);
    return path;
}

static struct module *find_or_add(const struct lt_image *image, uint64_t identity)
{
    struct module *module;

    LL_SEARCH_SCALAR(loaded_modules, module, map, image->map);
    if (module)
        return module;
    const char *path = find_path(image->map);
    if (!(module = lt_alloc(sizeof *module + strlen(path) + 1)))
        return NULL;
    *module =
        (struct module){image->map, image->range, (uintptr_t)image->map->l_ld, identity, loaded_modules};
    memcpy(module->path, path, strlen(path) + 1);
    return loaded_modules = module;
}

static bool runs_scripts(const struct link_map *map)
{
#define LT_INTERPRETER(symbol, reason) lt_find_symbol(map, symbol) ||
    return
#include "format/known.def"
        false;
}

static unsigned enter_in_ledger(const struct link_map *map)
{
    struct lt_module_record record;
    struct lt_image image;
    struct module *module;

    if (!lt_image_of(map, &image) || !(module = find_or_add(&image, describe(&image, &record))))
        return 0;
    unsigned number = (unsigned)lt_index_get(&number_by_identity, module->identity);
    if (!number && last_number + 1 < LT_FRAME_HOOK) {
        number = record.number = (uint16_t)++last_number;
        record.path = lt_ledger_string(module->path);
        record.flags |= lt_library_flags(map) | (runs_scripts(map) ? LT_MODULE_RUNS_SCRIPTS : 0);
        lt_ledger_append(LT_MODULE, &record, sizeof record, NULL);
        lt_index_put(&number_by_identity, module->identity, number);
    }
    lt_index_put(&number_by_map, (uintptr_t)map, number);
    return number;
}

unsigned lt_module_tag(uintptr_t address)
{
    const struct link_map *map = lt_dso_at(address);
    unsigned number;

    if (!map)
        return 0;
    if (map->l_ld == _DYNAMIC)
        return LT_FRAME_HOOK;
    if (!(number = (unsigned)lt_index_get(&number_by_map, (uintptr_t)map))) {
        lt_lock();
        number = enter_in_ledger(map);
        lt_unlock();
    }
    return number;
}

bool lt_modules_prune(const struct link_map *loaded)
{
    struct lt_module_record record;
    struct lt_image image;
    uint64_t identity = loaded && lt_image_of(loaded, &image) ? describe(&image, &record) : 0;
    bool pruned = false;

    lt_lock();
    for (struct module **link = &loaded_modules, *module; (module = *link);) {
        if (lt_dso_at(module->dynamic) == module->map &&
            (module->map != loaded || module->identity == identity)) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        lt_free(module, sizeof *module + strlen(module->path) + 1);
        pruned = true;
    }
    if (pruned)
        lt_index_clear(&number_by_map);
    /* The program may change directory before a frame lies in it. */
    if (identity && has_relative_name(loaded))
        find_or_add(&image, identity);
    lt_unlock();
    return pruned;
}

void lt_modules_after_fork(void)
{
    lt_index_abandon(&number_by_identity);
    lt_index_abandon(&number_by_map);
    last_number = 0;
}
