#include "pack/write.h"

#include <jansson.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/files.h"
#include "base/json.h"
#include "base/progress.h"
#include "base/text.h"
#include "load/pack.h"
#include "model/frame.h"
#include "symbols/linked_in.h"
#include "symbols/owner.h"
#include "symbols/symbolize.h"

struct writer {
    struct result *result;
    json_t *frames;
    struct map frame_numbers;
    /* Of the dump at hand: */
    const struct dump *dump;
    json_t *stacks;
    struct map named, trunks;
};

static json_t *frame_number(struct writer *writer, const struct frame *frame)
{
    const char *texts[] = {intern(frame->function), intern(frame->file), intern(frame->module),
                           intern(frame->name), intern(frame->exported)};
    const uint64_t key[] = {(uintptr_t)texts[0], (uintptr_t)texts[1], (uintptr_t)texts[2],
                            (uintptr_t)texts[3], frame->offset,       frame->line,
                            frame->after_gap};
    size_t *number = MAP_OBJECT(&writer->frame_numbers, key, size_t);

    if (!*number) {
        json_array_append_new(writer->frames,
                              json_pack("[s?s?s?s?s?IIIbbbio*]", texts[0], texts[1], texts[2], texts[3],
                                        texts[4], (json_int_t)frame->offset, (json_int_t)frame->line,
                                        (json_int_t)frame->site_origin, frame->python, frame->after_gap,
                                        frame->passes_no_pointer, (int)frame->build,
                                        frame->aliases ? texts_to_json(frame->aliases) : NULL));
        *number = json_array_size(writer->frames);
    }
    return json_integer((json_int_t)*number - 1);
}

static void name_stack(void *context, lt_ref stack, lt_ref call)
{
    struct writer *writer = context;

    const struct list *frames;

    (void)call;
    if (!stack || !MAP_ADD(&writer->named, stack) || dump_context(writer->dump, stack).stack != stack)
        return;
    frames = stack_symbolize(writer->dump, stack, &writer->result->warnings);
    json_t *numbers = json_pack("[I]", (json_int_t)stack);
    FOR_EACH(const struct frame *, frame, *frames)
        json_array_append_new(numbers, frame_number(writer, frame));
    json_array_append_new(writer->stacks, numbers);
}

static json_t *remark_json(const void *item)
{
    const struct remark *remark = item;

    return json_pack("[ss]", remark->cause, remark->remedy);
}

static json_t *facts_json(const void *item)
{
    const struct file_facts *facts = item;

    return json_pack("[ss?bs?]", facts->path, facts->soname, facts->is_dependency, facts->why_not_preloaded);
}

/* Asks whose each file is that judging will ask about, so that the facts are there to be packed. */
static void survey_files(const struct dump *dump)
{
    stacks_adopt_packed(dump);
    FOR_EACH(const struct lt_module_record *, module, dump->records[LT_MODULE])
        module_is_project(dump, module);
    FOR_EACH(const struct lt_python_frame_record *, frame, dump->records[LT_PYTHON_FRAME])
        path_is_project(dump_string(dump, frame->file));
    FOR_EACH(const struct lt_spawn_record *, spawn, dump->records[LT_SPAWN])
        if (spawn->program)
            program_is_project(dump_string(dump, spawn->program));
    path_is_project(dump_string(dump, dump->header->program));
}

static bool is_named(const struct writer *writer, lt_ref stack)
{
    return MAP_GET(&writer->named, stack);
}

static void keep_trunks(void *context, lt_ref stack, lt_ref call)
{
    struct writer *writer = context;

    (void)call;
    stack = dump_context(writer->dump, stack).stack;
    while ((stack = lt_stack_parts(dump_record(writer->dump, stack)).trunk))
        *MAP_PLACE(&writer->trunks, stack) = writer;
}

static bool is_needed(const struct writer *writer, const struct lt_record *record)
{
    const struct lt_heap_total_record *total = (const void *)record;
    const struct lt_native_stack_record *native = (const void *)record;

    if (record->type == LT_HEAP_TOTAL)
        return total->live.count || total->lost.count || total->reachable.count;
    if (record->type == LT_HANDLE)
        return ((const struct lt_handle_record *)record)->state != LT_UNUSED;
    if (record->type == LT_NATIVE_STACK || record->type == LT_SMALL_BLOCK_STACK)
        return is_named(writer, native->stack) && is_named(writer, native->native);
    lt_ref ref = dump_ref(writer->dump, record);
    return (record->type != LT_STACK && record->type != LT_STACK_CONTEXT) || is_named(writer, ref) ||
           MAP_GET(&writer->trunks, ref);
}

/* Records refer to one another by offset, so those that are not needed stay, as zeros. A run of them becomes
 * one, which compresses to nothing. */
static char *blank_copy(const struct writer *writer)
{
    const struct lt_header *header = writer->dump->header;
    char *copy = memcpy(memory_allocate(header->used), header, header->used);
    struct lt_record *padding = NULL;

    ((struct lt_header *)copy)->checksum = 0;
    for (uint64_t at = header->size, size; at < header->used; at += size) {
        const struct lt_record *record = (const void *)((const char *)header + at);

        size = record->size;
        if (is_needed(writer, record)) {
            padding = NULL;
            continue;
        }
        memset(copy + at, 0, size);
        padding = padding ? padding : (struct lt_record *)(copy + at);
        *padding = (struct lt_record){LT_PADDING, padding->size + record->size};
    }
    return copy;
}

static const char *compress_and_write(const char *path, const char *index, const struct list *copies)
{
    struct pack_header header = {.version = PACK_VERSION, .index_size = (strlen(index) + 7) & ~(size_t)7};

    memcpy(header.magic, PACK_MAGIC, sizeof header.magic);
    header.size = header.index_size;
    FOR_EACH(const struct lt_header *, copy, *copies)
        header.size += copy->used;
    if (header.size > MAX_PACK)
        return "it would unpack to more than the limit of 2 GB; pack fewer dumps at once";
    char *data = memset(memory_allocate(header.size), ' ', header.index_size);
    mempcpy(data, index, strlen(index));
    char *end = data + header.index_size;
    FOR_EACH(const struct lt_header *, copy, *copies)
        end = mempcpy(end, copy, copy->used);
    uLongf size = compressBound(header.size);
    char *file = memcpy(memory_allocate(sizeof header + size), &header, sizeof header);
    if (compress((Bytef *)file + sizeof header, &size, (const Bytef *)data, header.size) != Z_OK)
        return "there is not enough memory to compress it";
    return file_replace(path, file, sizeof header + size, 0600);
}

const char *pack_write(const char *path, const struct list *dumps, struct result *result)
{
    struct writer writer = {result, .frames = json_array()};
    json_t *items = json_array(), *index;
    struct list copies = {0};

    FOR_EACH(const struct dump *, dump, *dumps)
        survey_files(dump);
    FOR_EACH(const struct dump *, dump, *dumps) {
        struct list linked_in = linked_in_find(dump);

        writer.dump = dump;
        writer.stacks = json_array();
        writer.named = writer.trunks = (struct map){0};
        dump_visit_stacks(dump, name_stack, &writer);
        dump_visit_stacks(dump, keep_trunks, &writer);
        list_add(&copies, blank_copy(&writer));
        json_array_append_new(items,
                              json_pack("{s:s, s:I, s:o, s:o}", "name", intern(path_base(dump->path)), "size",
                                        (json_int_t)dump->header->used, "stacks", writer.stacks, "linked_in",
                                        list_to_json(&linked_in, remark_json)));
    }
    progress_clear();
    struct list files = file_facts_so_far();
    index = json_pack("{s:o, s:o, s:o, s:o, s:o}", "frames", writer.frames, "files",
                      list_to_json(&files, facts_json), "dumps", items, "unjudged",
                      list_to_json(&result->unjudged, remark_json), "warnings",
                      list_to_json(&result->warnings, remark_json));
    char *text = json_dumps(index, JSON_COMPACT);
    const char *error = text ? compress_and_write(path, text, &copies) : "there is not enough memory";
    free(text);
    json_decref(index);
    return error;
}
