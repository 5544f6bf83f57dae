#include "load/parse.h"

#include <inttypes.h>

#include "base/text.h"

static const size_t sizes[LT_RECORD_TYPES] = {
    [LT_MODULE] = sizeof(struct lt_module_record),
    [LT_PYTHON_FRAME] = sizeof(struct lt_python_frame_record),
    [LT_SCOPE] = sizeof(struct lt_scope_record),
    [LT_TALLY] = sizeof(struct lt_tally_record),
    [LT_HANDLE] = sizeof(struct lt_handle_record),
    [LT_EVENT] = sizeof(struct lt_event_record),
    [LT_HEAP_TOTAL] = sizeof(struct lt_heap_total_record),
    [LT_SPAWN] = sizeof(struct lt_spawn_record),
    [LT_THREAD] = sizeof(struct lt_thread_record),
    [LT_CRASH] = sizeof(struct lt_crash_record),
    [LT_KILLED_CHILD] = sizeof(struct lt_killed_child_record),
    [LT_WAITING] = sizeof(struct lt_waiting_record),
    [LT_SCOPE_USAGE] = sizeof(struct lt_scope_usage_record),
    [LT_SHORTAGE] = sizeof(struct lt_shortage_record),
    [LT_LOCATION] = sizeof(struct lt_location_record),
    [LT_IPC] = sizeof(struct lt_ipc_record),
    [LT_REMOVAL] = sizeof(struct lt_removal_record),
    [LT_PASSED_FD] = sizeof(struct lt_passed_fd_record),
    [LT_NATIVE_STACK] = sizeof(struct lt_native_stack_record),
    [LT_SMALL_BLOCK_STACK] = sizeof(struct lt_native_stack_record),
    [LT_ROUND] = sizeof(struct lt_round_record),
    [LT_CHANGE] = sizeof(struct lt_change_record),
    [LT_HOLDING] = sizeof(struct lt_holding_record),
    [LT_PEAK] = sizeof(struct lt_peak_record),
    [LT_KEPT_MEMORY] = sizeof(struct lt_kept_record),
    [LT_SUPPRESSION] = sizeof(struct lt_suppression_record),
    [LT_SITE] = sizeof(struct lt_site_record),
    [LT_STACK_CONTEXT] = sizeof(struct lt_stack_context_record),
    [LT_ALLOWANCE] = sizeof(struct lt_allowance_record),
    [LT_MISUSE] = sizeof(struct lt_misuse_record),
    [LT_BLIND_SPOT] = sizeof(struct lt_blind_spot_record),
};

const char *dump_check_header(const struct lt_header *header, uint64_t file_size, bool *too_new)
{
    if (file_size == 0)
        return "it is empty";
    if (memcmp(header->magic, LT_MAGIC, file_size < 8 ? file_size : 8) != 0)
        return "it is not a leaktrail dump";
    if ((*too_new = file_size >= offsetof(struct lt_header, size) && header->version > LT_FORMAT_VERSION))
        return format("it has format version %" PRIu32 ", and this leaktrail reads up to version %d",
                      header->version, LT_FORMAT_VERSION);
    if (file_size < sizeof *header)
        return "it is truncated inside its header";
    if (!header->version || header->size != sizeof *header || header->used < sizeof *header ||
        header->used % 8 || header->used > LT_MAX_LEDGER || header->end > LT_END_EXEC ||
        header->scan > LT_SCAN_NO_HEAP || header->trouble >= LT_TROUBLE_COUNT ||
        !memchr(header->host, 0, sizeof header->host) ||
        !memchr(header->trouble_text, 0, sizeof header->trouble_text))
        return "its header is damaged";
    if (file_size < header->used)
        return format("it is truncated: %" PRIu64 " of its %" PRIu64 " bytes are there", file_size,
                      header->used);
    return NULL;
}

static bool is_exactly(const struct dump *dump, uint64_t ref, enum lt_record_type type)
{
    return ref < dump->header->used / 8 && dump->starts[ref / 8] >> ref % 8 & 1 &&
           ((const struct lt_record *)((const char *)dump->header + ref * 8))->type == type;
}

static bool is_record(const struct dump *dump, uint64_t ref, enum lt_record_type type)
{
    return is_exactly(dump, ref, type) || (type == LT_STACK && is_exactly(dump, ref, LT_STACK_CONTEXT));
}

/* A live process may have pointed a field at a record that it added after we read its header. */
static bool optional(const struct dump *dump, lt_ref *ref, enum lt_record_type type)
{
    if (dump->header->end == LT_END_NONE && (uint64_t)*ref * 8 >= dump->header->used)
        *ref = 0;
    return !*ref || is_record(dump, *ref, type);
}

static bool valid_moment(const struct dump *dump, struct lt_moment *moment)
{
    return optional(dump, &moment->stack, LT_STACK) && optional(dump, &moment->scope, LT_SCOPE) &&
           optional(dump, &moment->call, LT_STRING);
}

bool dump_has_opening(const struct dump *dump, const struct lt_fd_origin *opening)
{
    return (!opening->stack || is_record(dump, opening->stack, LT_STACK)) &&
           (!opening->scope || is_record(dump, opening->scope, LT_SCOPE)) &&
           (!opening->call || is_record(dump, opening->call, LT_STRING)) &&
           (!opening->owner || is_record(dump, opening->owner, LT_STACK));
}

static bool valid_stack(const struct dump *dump, const struct lt_stack_record *stack)
{
    struct lt_stack_parts parts = lt_stack_parts(stack);

    for (size_t i = 0; i < parts.own; i++) {
        unsigned tag = LT_FRAME_TAG(stack->words[i]);

        if (tag == LT_FRAME_PYTHON ? !is_record(dump, LT_FRAME_VALUE(stack->words[i]), LT_PYTHON_FRAME)
                                   : tag != LT_FRAME_HOOK && tag > dump->records[LT_MODULE].count)
            return false;
    }
    if (parts.shared && (!is_exactly(dump, parts.trunk, LT_STACK) ||
                         lt_stack_parts(dump_record(dump, parts.trunk)).shared >= parts.shared ||
                         lt_frame_count(dump_record(dump, parts.trunk)) < parts.shared))
        return false;
    return lt_frame_count(stack) <= LT_MAX_DEEP_FRAMES;
}

static bool valid_handle(const struct dump *dump, struct lt_handle_record *handle)
{
    handle->detail[sizeof handle->detail - 1] = '\0';
    return handle->state == LT_UNUSED ||
           (handle->state <= LT_RELEASED && handle->kind < LT_KIND_COUNT &&
            valid_moment(dump, &handle->acquired) && valid_moment(dump, &handle->released) &&
            optional(dump, &handle->owner, LT_STACK));
}

static bool valid_misuse(const struct dump *dump, struct lt_misuse_record *misuse)
{
    misuse->detail[sizeof misuse->detail - 1] = '\0';
    return misuse->state == LT_DISMISSED ||
           (misuse->state <= LT_CONFIRMED && misuse->type < LT_MISUSE_TYPES && misuse->kind < LT_KIND_COUNT &&
            valid_moment(dump, &misuse->acquired) && valid_moment(dump, &misuse->earlier) &&
            valid_moment(dump, &misuse->moment) && optional(dump, &misuse->owner, LT_STACK) &&
            optional(dump, &misuse->inside, LT_STACK));
}

/* Threads write their own records up to the last instant, so a name may be from after the seal. */
static bool valid_thread(const struct dump *dump, struct lt_thread_record *thread)
{
    for (size_t i = 0; i < LT_MAX_CALLS; i++) {
        if (!is_record(dump, thread->calls[i].name, LT_STRING))
            thread->calls[i].name = 0;
        if (!is_record(dump, thread->calls[i].stack, LT_STACK))
            thread->calls[i].stack = 0;
    }
    return thread->depth <= LT_MAX_CALLS && thread->heap_call < LT_HEAP_CALLS;
}

static bool valid_holders(const struct dump *dump, struct lt_holder *holders, size_t count)
{
    for (struct lt_holder *holder = holders; holder < holders + count; holder++)
        if (holder->kind >= LT_KIND_COUNT || !optional(dump, &holder->stack, LT_STACK) ||
            !optional(dump, &holder->scope, LT_SCOPE) || !optional(dump, &holder->call, LT_STRING))
            return false;
    return true;
}

static bool valid_change(const struct dump *dump, struct lt_change_record *change)
{
    return change->source.kind < LT_KIND_COUNT && optional(dump, &change->source.stack, LT_STACK) &&
           optional(dump, &change->source.owner, LT_STACK) &&
           optional(dump, &change->source.type, LT_STRING) && is_record(dump, change->scope, LT_SCOPE) &&
           optional(dump, &change->call, LT_STRING);
}

static bool valid_holding(const struct dump *dump, struct lt_holding_record *holding)
{
    for (size_t i = 0; i < COUNT(holding->blocks); i++)
        if (!optional(dump, &holding->blocks[i], LT_STACK))
            return false;
    return optional(dump, &holding->stack, LT_STACK) && optional(dump, &holding->scope, LT_SCOPE) &&
           optional(dump, &holding->type, LT_STRING) && optional(dump, &holding->global, LT_STACK) &&
           optional(dump, &holding->path, LT_STRING) && optional(dump, &holding->file, LT_STRING);
}

static bool valid_context(const struct dump *dump, const struct lt_stack_context_record *context)
{
    return (!context->stack || is_exactly(dump, context->stack, LT_STACK)) &&
           (!context->outer || is_exactly(dump, context->outer, LT_STACK)) &&
           (!context->allowance || is_record(dump, context->allowance, LT_ALLOWANCE));
}

/* The one around it is earlier in the file, so they form no loop. */
static bool valid_allowance(const struct dump *dump, struct lt_allowance_record *allowance)
{
    return is_record(dump, allowance->kinds, LT_STRING) && is_record(dump, allowance->reason, LT_STRING) &&
           optional(dump, &allowance->stack, LT_STACK) && optional(dump, &allowance->outer, LT_ALLOWANCE) &&
           allowance->outer < dump_ref(dump, allowance);
}

static bool valid_record(const struct dump *dump, struct lt_record *head, size_t number)
{
    union {
        struct lt_record *head;
        struct lt_module_record *module;
        struct lt_python_frame_record *frame;
        struct lt_scope_record *scope;
        struct lt_tally_record *tally;
        struct lt_handle_record *handle;
        struct lt_event_record *event;
        struct lt_heap_total_record *total;
        struct lt_spawn_record *spawn;
        struct lt_misuse_record *misuse;
        struct lt_blind_spot_record *spot;
        struct lt_thread_record *thread;
        struct lt_crash_record *crash;
        struct lt_waiting_record *waiting;
        struct lt_scope_usage_record *usage;
        struct lt_shortage_record *shortage;
        struct lt_location_record *place;
        struct lt_ipc_record *ipc;
        struct lt_file_record *file;
        struct lt_removal_record *removal;
        struct lt_passed_fd_record *passed;
        struct lt_native_stack_record *native;
        struct lt_round_record *round;
        struct lt_change_record *change;
        struct lt_holding_record *holding;
        struct lt_peak_record *peak;
        struct lt_kept_record *kept;
        struct lt_site_record *site;
        struct lt_suppression_record *suppression;
    } as = {head};

    switch (head->type) {
    case LT_STRING:
        return memchr(head + 1, 0, head->size - sizeof *head) &&
               head->size <= sizeof *head + LT_MAX_STRING + 1;
    case LT_MODULE:
        return as.module->number == number && as.module->build_id_size <= sizeof as.module->build_id &&
               is_record(dump, as.module->path, LT_STRING);
    case LT_PYTHON_FRAME:
        return is_record(dump, as.frame->file, LT_STRING) && is_record(dump, as.frame->function, LT_STRING);
    case LT_STACK:
        return valid_stack(dump, (const void *)head);
    case LT_STACK_CONTEXT:
        return valid_context(dump, (const void *)head);
    case LT_ALLOWANCE:
        return valid_allowance(dump, (void *)head);
    case LT_ROUND:
        return is_record(dump, as.round->scope, LT_SCOPE) && optional(dump, &as.round->reason, LT_STRING);
    case LT_CHANGE:
        return valid_change(dump, as.change);
    case LT_HOLDING:
        return valid_holding(dump, as.holding);
    case LT_PEAK:
        return as.peak->kind < LT_KIND_COUNT && optional(dump, &as.peak->scope, LT_SCOPE) &&
               valid_holders(dump, as.peak->sites, COUNT(as.peak->sites));
    case LT_KEPT_MEMORY:
        return is_record(dump, as.kept->scope, LT_SCOPE);
    case LT_SITE:
        return as.site->kind < LT_KIND_COUNT && valid_moment(dump, &as.site->moment) &&
               as.site->moment.call && optional(dump, &as.site->test, LT_SCOPE) &&
               is_record(dump, as.site->error, LT_STRING);
    case LT_SUPPRESSION:
        return optional(dump, &as.suppression->line, LT_STRING);
    case LT_SMALL_BLOCK_STACK:
    case LT_NATIVE_STACK:
        return optional(dump, &as.native->stack, LT_STACK) && optional(dump, &as.native->native, LT_STACK);
    case LT_SCOPE:
        return is_record(dump, as.scope->name, LT_STRING) && as.scope->type <= LT_FIXTURE &&
               as.scope->outcome < LT_OUTCOMES && optional(dump, &as.scope->allowed, LT_STRING);
    case LT_TALLY:
        return as.tally->kind < LT_KIND_COUNT && optional(dump, &as.tally->scope, LT_SCOPE);
    case LT_HANDLE:
        return valid_handle(dump, as.handle);
    case LT_EVENT:
        return as.event->type < LT_EVENT_TYPES && valid_moment(dump, &as.event->moment);
    case LT_HEAP_TOTAL:
        return optional(dump, &as.total->stack, LT_STACK) && optional(dump, &as.total->scope, LT_SCOPE) &&
               optional(dump, &as.total->owner, LT_STACK) && optional(dump, &as.total->call, LT_STRING);
    case LT_SPAWN:
        return as.spawn->type < LT_SPAWN_TYPES && optional(dump, &as.spawn->scope, LT_SCOPE) &&
               optional(dump, &as.spawn->program, LT_STRING);
    case LT_MISUSE:
        return valid_misuse(dump, as.misuse);
    case LT_BLIND_SPOT:
        return as.spot->reason < LT_BLIND_SPOT_REASONS && as.spot->family < LT_FAMILY_COUNT &&
               optional(dump, &as.spot->path, LT_STRING);
    case LT_THREAD:
        return valid_thread(dump, as.thread);
    case LT_CRASH:
        return valid_moment(dump, &as.crash->moment);
    case LT_WAITING:
        return memchr(as.waiting->text, 0, sizeof as.waiting->text);
    case LT_SCOPE_USAGE:
        return optional(dump, &as.usage->scope, LT_SCOPE);
    case LT_SHORTAGE:
        return as.shortage->kind < LT_KIND_COUNT && valid_moment(dump, &as.shortage->moment) &&
               valid_holders(dump, as.shortage->scopes, COUNT(as.shortage->scopes)) &&
               valid_holders(dump, as.shortage->sites, COUNT(as.shortage->sites));
    case LT_LOCATION:
        return as.place->rank >= LT_NO_RANK && as.place->rank <= LT_MAX_RANKS && as.place->size >= 0 &&
               as.place->size <= LT_MAX_RANKS;
    case LT_IPC:
        as.ipc->name.text[sizeof as.ipc->name.text - 1] = '\0';
        return as.ipc->name.type < LT_IPC_TYPES;
    case LT_FILE_PATH:
        return head->size > sizeof *as.file && memchr(as.file->path, 0, head->size - sizeof *as.file);
    case LT_REMOVAL:
        return !as.removal->key || valid_moment(dump, &as.removal->moment);
    case LT_PASSED_FD:
        as.passed->detail[sizeof as.passed->detail - 1] = '\0';
        return optional(dump, &as.passed->program, LT_STRING) &&
               (!as.passed->program || valid_moment(dump, &as.passed->moment));
    default:
        return true;
    }
}

static const char *damaged_at(uint64_t offset)
{
    return format("it is damaged at byte %" PRIu64, offset);
}

/* With a checksum that has matched, the record is as its writer meant it. */
static const char *bad_record(const struct lt_header *header, uint64_t offset, bool *too_new)
{
    if ((*too_new = header->checksum != 0))
        return format("it has a record or a kind that this leaktrail does not know, at byte %" PRIu64,
                      offset);
    return damaged_at(offset);
}

static void index_native_stacks(struct dump *dump, enum lt_record_type type)
{
    FOR_EACH(struct lt_native_stack_record *, native, dump->records[type])
        if (native->stack && native->native)
            *MAP_PLACE(&dump->native_stacks, native->stack) = native;
}

const char *dump_parse(struct dump *dump, char *bytes, bool *too_new)
{
    struct lt_header *header = (struct lt_header *)bytes;
    uint64_t unknown = 0;

    dump->header = header;
    dump->whole_stacks = NEW(struct map);
    dump->starts = memory_allocate(header->used / 64 + 1);
    for (uint64_t at = header->size; at < header->used;) {
        struct lt_record *record = (struct lt_record *)(bytes + at);

        if (record->type < LT_PADDING || record->size < sizeof *record || record->size % 8 ||
            record->size > header->used - at ||
            (record->type < LT_RECORD_TYPES && sizes[record->type] && record->size != sizes[record->type]))
            return damaged_at(at);
        if (record->type < LT_RECORD_TYPES)
            list_add(&dump->records[record->type], record);
        else if (!unknown)
            unknown = at;
        dump->starts[at / 64] |= (uint8_t)(1 << at / 8 % 8);
        at += record->size;
    }
    if (header->checksum && header->checksum != (dump_sum_records(lt_checksum_header(header), header) | 1))
        return "it is damaged: its checksum does not match";
    if (unknown)
        return bad_record(header, unknown, too_new);
    if (!optional(dump, &header->program, LT_STRING) || !optional(dump, &header->test, LT_STRING))
        return "its header is damaged";
    for (size_t type = 0; type < LT_RECORD_TYPES; type++)
        FOR_EACH(struct lt_record *, record, dump->records[type])
            if (!valid_record(dump, record, record_at + 1))
                return bad_record(header, (uint64_t)dump_ref(dump, record) * 8, too_new);
    index_native_stacks(dump, LT_NATIVE_STACK);
    index_native_stacks(dump, LT_SMALL_BLOCK_STACK);
    return NULL;
}
