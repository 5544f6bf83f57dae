#include "account/files.h"

#include "base/text.h"
#include "interpose/format/known.h"
#include "model/frame.h"

struct left {
    const struct account *account;
    struct history *history;
    const char *path;
};

bool file_is_runners(const struct account *account, const struct history *history)
{
    FOR_EACH(const struct frame *, frame, *account_stack(account, history->record->acquired.stack)) {
        if (frame->origin == PROJECT)
            break;
        if (frame->python && lt_known(LT_BY_PYTHON_FILE, frame->file, LT_IS_RUNNERS_FILE) &&
            lt_known(LT_BY_PYTHON_FUNCTION, frame->name, LT_IS_RUNNERS_FILE))
            return true;
    }
    return false;
}

static void **place_of(struct map *by_path, const struct left *left, size_t length)
{
    const struct lt_header *header = left->account->dump->header;
    const uint64_t key[] = {header->run, (uintptr_t)intern(header->host),
                            (uintptr_t)intern(text_copy(left->path, length))};

    return MAP_PLACE(by_path, key);
}

void files_fold(const struct list *accounts)
{
    struct list all = {0};
    struct map by_path = {0};

    FOR_EACH(const struct account *, account, *accounts) {
        FOR_EACH(const struct lt_file_record *, file, account->dump->records[LT_FILE_PATH]) {
            struct left left = {account, MAP_GET(&account->by_serial, file->serial), file->path};

            if (!left.history || left.history->record->state != LT_LIVE)
                continue;
            *place_of(&by_path, &left, strlen(left.path)) = left.history;
            list_add(&all, COPY(left));
        }
    }
    FOR_EACH(const struct left *, left, all) {
        struct history *around = NULL;

        for (const char *slash = strchr(left->path, '/'); slash && !around; slash = strchr(slash + 1, '/'))
            around = *place_of(&by_path, left, (size_t)(slash - left->path));
        if ((left->history->around = around))
            around->contents += !file_is_runners(left->account, left->history);
    }
}
