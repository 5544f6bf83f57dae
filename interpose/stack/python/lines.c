#include "stack/python/lines.h"

/* Only an entry's first byte has the top bit. Below it are the form, and how many instructions it covers. */
enum {
    ENTRY = 0x80,
    FORM_SAME_LINE = 10, /* the next two add one line and two */
    FORM_NO_COLUMNS = 13,
    FORM_NO_LINE = 15,
    MORE = 0x40,
    OLD_NO_LINE = -128,
};

/* Six bits to a byte, low ones first, and the sign in the lowest bit. */
static int signed_number(const uint8_t *at, const uint8_t *end)
{
    unsigned value = 0;

    for (int shift = 0; at < end && shift < 32; shift += 6) {
        value |= (unsigned)(*at & (MORE - 1)) << shift;
        if (!(*at++ & MORE))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

uint32_t lt_python_line(struct lt_python_lines lines, ptrdiff_t index)
{
    const uint8_t *end = lines.table + lines.size;
    uint32_t line = (uint32_t)lines.first;

    for (const uint8_t *at = lines.table; at < end && index >= 0; at++) {
        int form = *at >> 3 & 15;

        if (!(*at & ENTRY))
            continue;
        if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form < FORM_NO_COLUMNS ? form - FORM_SAME_LINE : signed_number(at + 1, end);
        if ((index -= (*at & 7) + 1) < 0)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return index < 0 ? line : 0;
}

/* Pairs of bytes: how many bytes of code, and how far the line moves for them. */
uint32_t lt_python_old_line(struct lt_python_lines lines, ptrdiff_t index)
{
    uint32_t line = (uint32_t)lines.first;
    ptrdiff_t offset = index * 2;

    for (size_t i = 0; i + 1 < lines.size && offset >= 0; i += 2) {
        int move = lines.table[i + 1] - (lines.table[i + 1] < 128 ? 0 : 256);

        line += move == OLD_NO_LINE ? 0 : move;
        if ((offset -= lines.table[i]) < 0)
            return move == OLD_NO_LINE ? 0 : line;
    }
    return offset < 0 ? line : 0;
}
