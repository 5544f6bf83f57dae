#include "load/pack.h"

#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <zlib.h>

#include "base/text.h"
#include "load/parse.h"
#include "model/frame.h"

#define DAMAGED "its index is damaged"

enum {
    BEST_COMPRESSION = 1100, /* deflate cannot do better */
    BUILD_FIELD = 11,        /* of a frame; it and the next may be missing */
};

static const char *unpack(const char *bytes, size_t size, struct pack_header *header, char **data,
                          bool *too_new)
{
    if (size < sizeof *header)
        return "it is truncated inside its header";
    memcpy(header, bytes, sizeof *header);
    if ((*too_new = header->version > PACK_VERSION))
        return format("it has format version %" PRIu32 ", and this leaktrail reads packs up to version %d",
                      header->version, PACK_VERSION);
    if (header->size > MAX_PACK)
        return "it unpacks to more than the limit of 2 GB";
    if (!header->version || header->index_size > header->size || header->index_size % 8)
        return "its header is damaged";
    uLongf got = header->size;
    uLongf used = size - sizeof *header;
    if (header->size / BEST_COMPRESSION > size ||
        uncompress2((Bytef *)(*data = memory_allocate(got + 1)), &got, (const Bytef *)bytes + sizeof *header,
                    &used) != Z_OK ||
        got != header->size)
        return "it is truncated or damaged";
    return used == size - sizeof *header ? NULL : "other data follows its end; `leaktrail pack` joins packs";
}

static const struct list *read_names(const json_t *array)
{
    struct list *names = array ? NEW(struct list) : NULL;
    const json_t *name;
    size_t index;

    json_array_foreach(array, index, name)
        list_add(names, intern(json_string_value(name)));
    return names;
}

static bool read_frame(json_t *item, struct frame *frame)
{
    const char *texts[5];
    json_t *fields[COUNT(texts)];
    json_int_t offset, line, origin;
    int python, after_gap, passes_no_pointer = false;

    if (json_unpack(item, json_array_size(item) > 10 ? "[oooooIIIbbb]" : "[oooooIIIbb]", &fields[0],
                    &fields[1], &fields[2], &fields[3], &fields[4], &offset, &line, &origin, &python,
                    &after_gap, &passes_no_pointer) != 0)
        return false;
    for (size_t i = 0; i < COUNT(texts); i++)
        texts[i] = intern(json_string_value(fields[i]));
    *frame = (struct frame){texts[0],
                            texts[1],
                            texts[2],
                            texts[3],
                            texts[4],
                            (uint64_t)offset,
                            (unsigned)line,
                            (enum origin)origin,
                            (enum origin)origin,
                            passes_no_pointer,
                            python,
                            after_gap,
                            .build = (unsigned)json_integer_value(json_array_get(item, BUILD_FIELD)),
                            .aliases = read_names(json_array_get(item, BUILD_FIELD + 1))};
    return origin >= 0 && origin < ORIGINS && (!python || (frame->name && frame->file));
}

/* Each stack is its reference, and then the numbers of its frames. */
static bool read_stacks(const json_t *stacks, const struct list *frames, struct dump *dump)
{
    const json_t *stack, *number;
    size_t index, at;

    json_array_foreach(stacks, index, stack) {
        lt_ref ref = (lt_ref)json_integer_value(json_array_get(stack, 0));
        struct list *list = MAP_OBJECT(&dump->named_stacks, ref, struct list);

        json_array_foreach(stack, at, number) {
            if (!json_is_integer(number) || (at && (uint64_t)json_integer_value(number) >= frames->count))
                return false;
            if (at)
                list_add(list, frames->items[json_integer_value(number)]);
        }
    }
    return json_is_array(stacks);
}

static bool read_remarks(const json_t *remarks, struct list *list)
{
    const char *cause, *remedy;
    json_t *remark;
    size_t index;

    json_array_foreach(remarks, index, remark) {
        if (json_unpack(remark, "[ss]", &cause, &remedy) != 0)
            return false;
        remark_add_once(list, cause, remedy);
    }
    return json_is_array(remarks);
}

/* Version 1 has none. */
static bool read_files(const json_t *files, struct list *list)
{
    json_t *file, *soname;
    const char *path;
    int is_dependency;
    size_t index;

    json_array_foreach(files, index, file) {
        if (json_unpack(file, "[sob]", &path, &soname, &is_dependency) != 0)
            return false;
        list_add(list,
                 COPY((struct file_facts){intern(path), intern(json_string_value(soname)), is_dependency,
                                          intern(json_string_value(json_array_get(file, 3)))}));
    }
    return true;
}

struct reader {
    const char *path;
    char *data;
    uint64_t left;
    bool *too_new;
    struct list frames, files;
};

static const char *read_dump(struct reader *reader, json_t *item, struct dump *dump)
{
    const struct lt_header *header = (const void *)reader->data;
    json_t *stacks, *linked_in;
    const char *name, *error;
    json_int_t size;

    if (json_unpack(item, "{s:s, s:I, s:o, s:o}", "name", &name, "size", &size, "stacks", &stacks,
                    "linked_in", &linked_in) != 0 ||
        size < (json_int_t)sizeof *header || size % 8 || (uint64_t)size > reader->left ||
        !read_stacks(stacks, &reader->frames, dump) || !read_remarks(linked_in, &dump->linked_in))
        return DAMAGED;
    dump->path = format("%s in %s", name, reader->path);
    dump->packed = true;
    dump->files = reader->files;
    if ((error = dump_check_header(header, (uint64_t)size, reader->too_new)) ||
        (error = dump_parse(dump, reader->data, reader->too_new)))
        return format("of its dump %s, %s", name, error);
    reader->data += size;
    reader->left -= (uint64_t)size;
    return NULL;
}

static const char *read_index(struct reader *reader, json_t *index, struct list *dumps, struct result *result)
{
    json_t *frames, *items, *unjudged, *warnings, *item;
    const char *error = NULL;
    size_t at;

    if (!index ||
        json_unpack(index, "{s:o, s:o, s:o, s:o}", "frames", &frames, "dumps", &items, "unjudged", &unjudged,
                    "warnings", &warnings) != 0 ||
        !json_is_array(items) || !read_files(json_object_get(index, "files"), &reader->files) ||
        !read_remarks(unjudged, &result->unjudged) || !read_remarks(warnings, &result->warnings))
        return DAMAGED;
    json_array_foreach(frames, at, item) {
        list_add(&reader->frames, NEW(struct frame));
        if (!read_frame(item, reader->frames.items[at]))
            return DAMAGED;
    }
    json_array_foreach(items, at, item) {
        struct dump *dump = NEW(struct dump);

        if ((error = read_dump(reader, item, dump)))
            break;
        list_add(dumps, dump);
    }
    return error;
}

const char *pack_parse(const char *path, const char *bytes, size_t size, struct list *dumps,
                       struct result *result, bool *too_new)
{
    struct pack_header header;
    const char *error;
    char *data = NULL;

    if ((error = unpack(bytes, size, &header, &data, too_new)))
        return error;
    json_t *index = json_loadb(data, header.index_size, 0, NULL);
    error = read_index(
        &(struct reader){path, data + header.index_size, header.size - header.index_size, too_new, {0}, {0}},
        index, dumps, result);
    json_decref(index);
    return error;
}
