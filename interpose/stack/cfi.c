#include "stack/cfi.h"

#include <string.h>

#include "os/loaded.h"

enum encoding {
    PE_WORD = 0x00,
    PE_ULEB = 0x01,
    PE_U2 = 0x02,
    PE_U4 = 0x03,
    PE_U8 = 0x04,
    PE_SLEB = 0x09,
    PE_S2 = 0x0a,
    PE_S4 = 0x0b,
    PE_S8 = 0x0c,
    PE_PC_RELATIVE = 0x10,
    PE_DATA_RELATIVE = 0x30,
};

enum instruction {
    NOP,
    SET_LOC,
    ADVANCE_LOC1,
    ADVANCE_LOC2,
    ADVANCE_LOC4,
    OFFSET_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    REGISTER,
    REMEMBER_STATE,
    RESTORE_STATE,
    DEF_CFA,
    DEF_CFA_REGISTER,
    DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION,
    EXPRESSION,
    OFFSET_EXTENDED_SF,
    DEF_CFA_SF,
    DEF_CFA_OFFSET_SF,
    VAL_OFFSET,
    VAL_OFFSET_SF,
    VAL_EXPRESSION,
    AARCH64_NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    /* These carry an operand in their low six bits. */
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

enum {
    OP_DEREF = 0x06,
    OP_BREG0 = 0x70
};

struct machine {
    const uint8_t *at;
    uintptr_t location, target;
    uint64_t code_unit;
    int64_t data_unit;
    uint8_t address_encoding;
    bool augmented;
    unsigned depth;
    struct lt_cfi_row row, initial, remembered[3];
};

static uint64_t fixed(const uint8_t **at, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)(*at)[i] << 8 * i;
    *at += size;
    return value;
}

static uint64_t leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;

    do {
        byte = *(*at)++;
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t uleb(const uint8_t **at)
{
    return leb(at, false);
}

static int64_t sleb(const uint8_t **at)
{
    return (int64_t)leb(at, true);
}

static uintptr_t encoded(const uint8_t **at, unsigned encoding)
{
    uintptr_t base = (encoding & 0x70) == PE_PC_RELATIVE ? (uintptr_t)*at : 0;

    switch (encoding & 0x0f) {
    case PE_ULEB:
        return base + uleb(at);
    case PE_SLEB:
        return base + (uintptr_t)sleb(at);
    case PE_U2:
        return base + fixed(at, 2);
    case PE_S2:
        return base + (uintptr_t)(int16_t)fixed(at, 2);
    case PE_U4:
        return base + fixed(at, 4);
    case PE_S4:
        return base + (uintptr_t)(int32_t)fixed(at, 4);
    default:
        return base + fixed(at, 8);
    }
}

/* Searches the sorted table in .eh_frame_hdr for the last entry that starts at or before the address. */
static const uint8_t *nearest_entry(const uint8_t *header, uintptr_t address)
{
    const uint8_t *at = header + 4;
    size_t low = 0;

    if (header[0] != 1 || header[3] != (PE_DATA_RELATIVE | PE_S4))
        return NULL;
    encoded(&at, header[1]);
    size_t high = encoded(&at, header[2]);
    const int32_t *table = (const void *)at;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((uintptr_t)(header + table[2 * middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header + table[2 * low - 1] : NULL;
}

static void save(struct machine *m, uint64_t number, enum lt_save_rule rule, int64_t offset)
{
    enum lt_register which = lt_register_from_dwarf(number);

    if (which != LT_REGISTERS) {
        m->row.saved[which] = rule;
        m->row.offset[which] = (int32_t)offset;
    }
}

static void restore(struct machine *m, uint64_t number)
{
    enum lt_register which = lt_register_from_dwarf(number);

    if (which != LT_REGISTERS)
        save(m, number, m->initial.saved[which], m->initial.offset[which]);
}

static void base_cfa_on(struct machine *m, uint64_t number)
{
    m->row.cfa = number == LT_DWARF_SP ? LT_CFA_SP : number == LT_DWARF_BP ? LT_CFA_BP : LT_CFA_UNKNOWN;
}

/* Compilers emit just two expressions at call sites: bp + offset, and the word stored there. */
static bool is_bp_expression(struct machine *m, bool loads, int64_t *offset)
{
    uint64_t size = uleb(&m->at);
    const uint8_t *at = m->at;

    m->at += size;
    *offset = 0;
    if (size < 2 || *at++ != OP_BREG0 + LT_DWARF_BP)
        return false;
    *offset = sleb(&at);
    return loads ? at + 1 == m->at && *at == OP_DEREF : at == m->at;
}

static void save_instruction(struct machine *m, unsigned instruction)
{
    uint64_t number = uleb(&m->at);
    int64_t offset;
    bool known;

    switch (instruction) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        save(m, number, LT_SAVE_AT_CFA, (int64_t)leb(&m->at, instruction != OFFSET_EXTENDED) * m->data_unit);
        break;
    case RESTORE_EXTENDED:
        restore(m, number);
        break;
    case SAME_VALUE:
    case UNDEFINED:
        save(m, number, instruction == UNDEFINED ? LT_SAVE_UNKNOWN : LT_SAVE_UNCHANGED, 0);
        break;
    case EXPRESSION:
    case VAL_EXPRESSION:
        known = is_bp_expression(m, false, &offset) && instruction == EXPRESSION;
        save(m, number, known ? LT_SAVE_AT_BP : LT_SAVE_UNKNOWN, offset);
        break;
    default:
        uleb(&m->at);
        save(m, number, LT_SAVE_UNKNOWN, 0);
    }
}

static bool step(struct machine *m)
{
    unsigned byte = *m->at++, instruction = byte >= ADVANCE_LOC ? byte & 0xc0 : byte, operand = byte & 0x3f;
    int64_t offset;

    switch (instruction) {
    case NOP:
    case AARCH64_NEGATE_RA_STATE: /* every return address has its signature removed */
        break;
    case GNU_ARGS_SIZE:
        uleb(&m->at);
        break;
    case SET_LOC:
        m->location = encoded(&m->at, m->address_encoding);
        break;
    case ADVANCE_LOC:
        m->location += operand * m->code_unit;
        break;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        m->location += fixed(&m->at, (size_t)1 << (instruction - ADVANCE_LOC1)) * m->code_unit;
        break;
    case OFFSET:
        save(m, operand, LT_SAVE_AT_CFA, (int64_t)uleb(&m->at) * m->data_unit);
        break;
    case RESTORE:
        restore(m, operand);
        break;
    case REMEMBER_STATE:
        if (m->depth == sizeof m->remembered / sizeof m->row)
            return false;
        m->remembered[m->depth++] = m->row;
        break;
    case RESTORE_STATE:
        if (m->depth == 0)
            return false;
        m->row = m->remembered[--m->depth];
        break;
    case DEF_CFA:
        base_cfa_on(m, uleb(&m->at));
        m->row.cfa_offset = (int32_t)uleb(&m->at);
        break;
    case DEF_CFA_SF:
        base_cfa_on(m, uleb(&m->at));
        m->row.cfa_offset = (int32_t)(sleb(&m->at) * m->data_unit);
        break;
    case DEF_CFA_REGISTER:
        base_cfa_on(m, uleb(&m->at));
        break;
    case DEF_CFA_OFFSET:
        m->row.cfa_offset = (int32_t)uleb(&m->at);
        break;
    case DEF_CFA_OFFSET_SF:
        m->row.cfa_offset = (int32_t)(sleb(&m->at) * m->data_unit);
        break;
    case DEF_CFA_EXPRESSION:
        m->row.cfa = is_bp_expression(m, true, &offset) ? LT_CFA_LOAD_VIA_BP : LT_CFA_UNKNOWN;
        m->row.cfa_offset = (int32_t)offset;
        break;
    default:
        if (instruction > VAL_EXPRESSION)
            return false;
        save_instruction(m, instruction);
    }
    return true;
}

static bool run(struct machine *m, const uint8_t *from, const uint8_t *end)
{
    for (m->at = from; m->at < end && m->location <= m->target;)
        if (!step(m))
            return false;
    return true;
}

static bool read_common_entry(struct machine *m, const uint8_t *at)
{
    uint64_t length = fixed(&at, 4);
    const uint8_t *end = at + length;
    unsigned version = at[4];
    const char *augmentation = (const char *)at + 5;

    at += 5 + strlen(augmentation) + 1;
    m->code_unit = uleb(&at);
    m->data_unit = sleb(&at);
    if (lt_register_from_dwarf(version == 1 ? *at++ : uleb(&at)) != LT_RA)
        return false;
    m->augmented = *augmentation == 'z';
    if (!m->augmented)
        return !*augmentation && run(m, at, end);
    length = uleb(&at);
    const uint8_t *instructions = at + length;
    while (*++augmentation) {
        if (*augmentation == 'S') {
            m->row.signal_frame = true;
        } else if (*augmentation == 'R') {
            m->address_encoding = *at++;
        } else if (*augmentation == 'L') {
            at++;
        } else if (*augmentation == 'P') {
            at++;
            encoded(&at, at[-1]);
        } else if (*augmentation != 'B' && *augmentation != 'G') { /* aarch64's, which have no data */
            break;
        }
    }
    return run(m, instructions, end);
}

bool lt_cfi_find(uintptr_t address, struct lt_cfi_row *row)
{
    struct machine m = {.target = address};
    struct lt_loaded object;
    const uint8_t *at;
    uint64_t length;

    if (!lt_find_loaded(address, &object) || !object.eh_frame ||
        !(at = nearest_entry(object.eh_frame, address)))
        return false;
    if ((length = fixed(&at, 4)) == UINT32_MAX)
        return false;
    const uint8_t *end = at + length;
    const uint8_t *common = at;
    common -= fixed(&at, 4);
    if (!read_common_entry(&m, common))
        return false;
    m.initial = m.row;
    m.location = encoded(&at, m.address_encoding);
    if (address - m.location >= encoded(&at, m.address_encoding & 0x0f))
        return false;
    length = m.augmented ? uleb(&at) : 0;
    if (!run(&m, at + length, end))
        m.row.cfa = LT_CFA_UNKNOWN;
    *row = m.row;
    return true;
}
