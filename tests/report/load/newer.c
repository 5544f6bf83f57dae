/* Rewrites a dump as a later leaktrail might have written it: its first handle gets an unknown `kind` or
 * `type`. */
#include "interpose/format/format.h"
#include "support.h"

int main(int argc, char **argv)
{
    struct stat status;

    CHECK(argc == 3 && stat(argv[1], &status) == 0);
    char *bytes =
        mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, ok(open(argv[1], O_RDWR)), 0);
    struct lt_header *header = (struct lt_header *)bytes;
    uint64_t sum = lt_checksum_header(header);
    bool has_changed = false;

    for (uint64_t at = header->size; at < header->used; at += ((struct lt_record *)(bytes + at))->size) {
        struct lt_handle_record *record = (struct lt_handle_record *)(bytes + at);

        if (!has_changed && record->head.type == LT_HANDLE && record->state == LT_LIVE) {
            has_changed = true;
            if (strcmp(argv[2], "kind") == 0)
                record->kind = LT_KIND_COUNT;
            else
                record->head.type = LT_RECORD_TYPES;
        }
        sum = lt_checksum_record(sum, &record->head);
    }
    header->checksum = sum | 1;
    return !has_changed;
}
