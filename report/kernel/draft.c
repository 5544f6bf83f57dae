#include "kernel/draft.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "load/dump.h"

static struct lt_header *header_of(const struct draft *draft)
{
    return (struct lt_header *)draft->bytes;
}

static void make_room(struct draft *draft, size_t size)
{
    if (size <= draft->capacity && draft->bytes)
        return;
    draft->capacity = size + size / 2 + 4096;
    draft->bytes = memory_resize(draft->bytes, draft->capacity);
}

static uint16_t *number_of(struct draft *draft, const struct lt_module_record *module, const char *path)
{
    const uint64_t key[] = {module->bias, module->build_id_size
                                              ? lt_hash(0, module->build_id, module->build_id_size)
                                              : (uintptr_t)intern(path)};

    return MAP_OBJECT(&draft->numbers, key, uint16_t);
}

struct draft draft_from(const void *bytes)
{
    const struct lt_header *header = bytes;
    const struct lt_module_record *module;
    struct draft draft = {0};

    make_room(&draft, header->used);
    memcpy(draft.bytes, bytes, header->used);
    for (uint64_t at = header->size; at < header->used; at += module->head.size) {
        module = draft_at(&draft, (lt_ref)(at / 8));
        if (module->head.type == LT_MODULE)
            *number_of(&draft, module, ((struct lt_string_record *)draft_at(&draft, module->path))->text) =
                (uint16_t)++draft.modules;
    }
    return draft;
}

void *draft_at(const struct draft *draft, lt_ref ref)
{
    return draft->bytes + (uint64_t)ref * 8;
}

lt_ref draft_add(struct draft *draft, enum lt_record_type type, const void *record, size_t size)
{
    const struct lt_record head = {type, (uint32_t)(size + 7) & ~7U};
    uint64_t at = header_of(draft)->used;

    make_room(draft, at + head.size);
    memcpy(memset(draft->bytes + at, 0, head.size), record, size);
    memcpy(draft->bytes + at, &head, sizeof head);
    header_of(draft)->used += head.size;
    return (lt_ref)(at / 8);
}

static lt_ref add_once(struct draft *draft, const struct lt_record *record)
{
    lt_ref *ref = map_object(&draft->known, record, record->size, sizeof *ref);

    if (!*ref)
        *ref = draft_add(draft, record->type, record, record->size);
    return *ref;
}

lt_ref draft_string(struct draft *draft, const char *text)
{
    struct {
        struct lt_record head;
        char text[LT_MAX_STRING + 1];
    } string = {{LT_STRING, sizeof string.head + 1}, ""};

    if (!text || !*text)
        return 0;
    string.head.size += strnlen(text, LT_MAX_STRING);
    memcpy(string.text, text, strnlen(text, LT_MAX_STRING));
    return add_once(draft, &string.head);
}

static uint16_t add_module(struct draft *draft, const struct image *image, const struct loaded *loaded)
{
    const struct code *code = loaded->code;
    struct lt_module_record module = {
        .bias = loaded->bias,
        .start = code->start + loaded->bias,
        .end = code->end + loaded->bias,
        .flags = code == image->program ? LT_MODULE_PROGRAM : 0,
        .build_id_size = code->build_id_size,
    };

    memcpy(module.build_id, code->build_id, sizeof module.build_id);
    uint16_t *number = number_of(draft, &module, code->path);
    if (!*number && draft->modules + 1 < LT_FRAME_HOOK) {
        module.number = *number = (uint16_t)++draft->modules;
        module.path = draft_string(draft, code->path);
        draft_add(draft, LT_MODULE, &module, sizeof module);
    }
    return *number;
}

lt_ref draft_stack(struct draft *draft, const struct image *image, const struct trace *trace)
{
    struct {
        struct lt_record head;
        uint64_t frames[LT_MAX_FRAMES];
    } stack = {{LT_STACK, sizeof stack.head}, {0}};
    size_t count = 0;

    for (const struct trace_step *step = trace->steps; step < trace->steps + trace->count; step++)
        if (!trace_step_in_preload(step))
            stack.frames[count++] =
                LT_FRAME(step->in ? add_module(draft, image, step->in) : 0, LT_FRAME_VALUE(step->address));
    stack.head.size += count * sizeof *stack.frames;
    return count ? add_once(draft, &stack.head) : 0;
}

const char *draft_save(struct draft *draft, const char *path)
{
    struct lt_header *header = header_of(draft);

    const char *error;

    header->checksum = dump_sum_records(lt_checksum_header(header), header) | 1;
    error = file_replace(path, draft->bytes, header->used, 0600);
    free(draft->bytes);
    return error;
}
