/* Walks a copy of the top of a stack, by .eh_frame or Go's own table, so that frame pointers are not needed.
 */
#include <dwarf.h>
#include <stdlib.h>

#include "base/text.h"
#include "kernel/code.h"

struct walk {
    const struct snapshot *snapshot;
    uint64_t registers[REGISTERS];
    uint64_t frame; /* the canonical frame address */
};

static bool load_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
    const struct snapshot *snapshot = walk->snapshot;
    uint64_t offset = address - snapshot->registers[REGISTER_SP];

    if (offset >= snapshot->size || snapshot->size - offset < sizeof *word)
        return false;
    memcpy(word, snapshot->stack + offset, sizeof *word);
    return true;
}

/* Compilers' rules, and glibc's for signal frames, need no more than one value at a time. */
static bool evaluate(const struct walk *walk, const Dwarf_Op *ops, size_t count, bool is_place,
                     uint64_t *value)
{
    *value = 0;
    if (!count)
        return false;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (op->atom == DW_OP_call_frame_cfa)
            *value = walk->frame;
        else if (op->atom == DW_OP_plus_uconst)
            *value += op->number;
        else if (op->atom >= DW_OP_breg0 && op->atom < DW_OP_breg0 + REGISTERS)
            *value = walk->registers[op->atom - DW_OP_breg0] + op->number;
        else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number < REGISTERS)
            *value = walk->registers[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
        else if (op->atom != DW_OP_stack_value &&
                 (op->atom != DW_OP_deref || !load_word(walk, *value, value)))
            return false;
        is_place &= op->atom != DW_OP_stack_value && op->atom != DW_OP_regx;
    }
    return !is_place || load_word(walk, *value, value);
}

static bool apply_rules(struct walk *walk, Dwarf_Frame *rules)
{
    uint64_t callers[REGISTERS], value;
    Dwarf_Op room[3], *ops;
    bool is_signal = false;
    size_t count;

    if (dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(walk, ops, count, false, &value))
        return false;
    walk->frame = value;
    for (int i = 0; i < REGISTERS; i++) {
        bool saved = dwarf_frame_register(rules, i, room, &ops, &count) == 0 &&
                     evaluate(walk, ops, count, true, &value);

        if (!saved && i == REGISTER_PC)
            return false;
        callers[i] = saved ? value : walk->registers[i];
    }
    callers[REGISTER_SP] = walk->frame;
    /* An interrupted instruction has not run yet, and a frame's address is the one after. */
    dwarf_frame_info(rules, NULL, NULL, &is_signal);
    callers[REGISTER_PC] += is_signal;
    memcpy(walk->registers, callers, sizeof callers);
    return true;
}

static bool leave_go_function(struct walk *walk, const struct go_place *place)
{
    uint64_t slot = walk->registers[REGISTER_SP] + (uint64_t)place->frame_size;

    walk->registers[REGISTER_SP] = slot + sizeof slot;
    return place->has_caller && load_word(walk, slot, &walk->registers[REGISTER_PC]);
}

static bool step_out(struct walk *walk, const struct loaded *in)
{
    uint64_t address = walk->registers[REGISTER_PC] - 1 - in->bias;
    Dwarf_Frame *rules = NULL;
    struct go_place place;

    if (go_place_at(in->code->go, address, &place))
        return leave_go_function(walk, &place);
    bool stepped = in->code->rules && dwarf_cfi_addrframe(in->code->rules, address, &rules) == 0 &&
                   apply_rules(walk, rules);
    free(rules);
    return stepped;
}

static const struct loaded *loaded_at(const struct loaded *loaded, uint64_t address)
{
    while (loaded &&
           (address - loaded->bias < loaded->code->start || address - loaded->bias >= loaded->code->end))
        loaded = loaded->earlier;
    return loaded;
}

void snapshot_unwind(const struct snapshot *snapshot, struct trace *trace)
{
    struct walk walk = {.snapshot = snapshot};

    memcpy(walk.registers, snapshot->registers, sizeof walk.registers);
    for (trace->count = 0; trace->count < LT_MAX_FRAMES && walk.registers[REGISTER_PC];) {
        const struct loaded *in = loaded_at(snapshot->loaded, walk.registers[REGISTER_PC] - 1);

        trace->steps[trace->count++] = (struct trace_step){in, walk.registers[REGISTER_PC]};
        if (!in || !step_out(&walk, in))
            return;
    }
}

const char *trace_step_module(const struct trace_step *step)
{
    return step->in ? step->in->code->path : NULL;
}

bool trace_step_in_preload(const struct trace_step *step)
{
    return step->in && text_starts(path_base(trace_step_module(step)), "libleaktrail.so");
}
