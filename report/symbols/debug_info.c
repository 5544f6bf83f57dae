#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/map.h"
#include "base/ranges.h"
#include "base/text.h"
#include "model/frame.h"
#include "symbols/names.h"

enum {
    MAX_NESTING = 256
};

struct unit {
    Dwarf_Die die;
    bool indexed;
    bool has_types; /* -g1 describes none */
    struct ranges functions;
};

struct debug_info {
    struct ranges units;
    struct map units_by_entry;
    struct map prefixes; /* from a function's entry to the namespaces and classes around it */
};

static void add_ranges(struct ranges *table, Dwarf_Die *die, const void *value)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        ranges_add(table, start, end, 0, value);
}

struct debug_info *debug_info_open(Dwarf *dwarf)
{
    struct debug_info *info = NEW(struct debug_info);
    Dwarf_Die die, split;
    uint8_t type;

    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;) {
        struct unit *unit = NEW(struct unit);

        unit->die = type == DW_UT_skeleton && split.addr ? split : die;
        add_ranges(&info->units, &die, unit);
        *MAP_PLACE(&info->units_by_entry, unit->die.addr) = unit;
    }
    return info;
}

const char *debug_symbol(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;

    if (dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) ||
        dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
        return dwarf_formstring(&attribute);
    return dwarf_diename(function);
}

static struct unit *unit_of(struct debug_info *info, Dwarf_Die *die);

/* gcc gives a function with internal linkage no mangled name, so its scopes are found from its declaration.
 */
static const char *function_name(struct debug_info *info, Dwarf_Die die)
{
    const char *symbol = debug_symbol(&die), *prefix = NULL;
    Dwarf_Attribute link;

    if (!symbol || text_starts(symbol, "_Z"))
        return symbol ? name_readable(symbol) : NULL;
    for (int hops = 0; hops < 8; hops++) {
        /* Link-time optimisation leaves the declaration in a unit that has no code. */
        const char *found = unit_of(info, &die) ? MAP_GET(&info->prefixes, die.addr) : NULL;

        prefix = found ? found : prefix;
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    }
    return prefix ? intern(format("%s%s", prefix, symbol)) : name_readable(symbol);
}

/* What is around an entry: named scopes, or the function that it is local to. */
struct surroundings {
    const char *prefix;
    Dwarf_Die *function;
    int depth;
};

static const char *prefix_within(struct debug_info *info, Dwarf_Die *die, struct surroundings around)
{
    const char *name = dwarf_diename(die),
               *function = around.function ? function_name(info, *around.function) : NULL;

    if (!name)
        name = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
    return function ? format("%s::%s::", name_plain(function), name) : format("%s%s::", around.prefix, name);
}

static void index_children(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
                           struct surroundings around)
{
    Dwarf_Die die;

    for (int end = around.depth > MAX_NESTING || dwarf_child(parent, &die); !end;
         end = dwarf_siblingof(&die, &die)) {
        struct surroundings inside = {around.prefix, around.function, around.depth + 1};
        int tag = dwarf_tag(&die);

        unit->has_types |= tag == DW_TAG_base_type || tag == DW_TAG_pointer_type;
        if (tag == DW_TAG_subprogram) {
            inside.function = &die;
            if (*around.prefix && !dwarf_hasattr(&die, DW_AT_linkage_name))
                *MAP_PLACE(&info->prefixes, die.addr) = (void *)around.prefix;
            if (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))
                add_ranges(&unit->functions, &die, COPY(die));
        }
        if (!dwarf_haschildren(&die))
            continue;
        if (tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
            tag == DW_TAG_union_type)
            inside = (struct surroundings){prefix_within(info, &die, around), NULL, inside.depth};
        else if (tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block && tag != DW_TAG_module)
            continue;
        index_children(info, unit, &die, inside);
    }
}

static struct unit *indexed(struct debug_info *info, struct unit *unit)
{
    if (unit && !unit->indexed) {
        unit->indexed = true;
        index_children(info, unit, &unit->die, (struct surroundings){"", NULL, 0});
    }
    return unit;
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
    return indexed(info, ranges_find(&info->units, address));
}

static struct unit *unit_of(struct debug_info *info, Dwarf_Die *die)
{
    Dwarf_Die top;

    return dwarf_diecu(die, &top, NULL, NULL) ? indexed(info, MAP_GET(&info->units_by_entry, top.addr))
                                              : NULL;
}

Dwarf_Die *debug_function_at(struct debug_info *info, uint64_t address)
{
    struct unit *unit = unit_at(info, address);

    return unit ? ranges_find(&unit->functions, address) : NULL;
}

static const char *source_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));

    if (!file || *file == '/' || !directory || *directory != '/')
        return intern(file);
    return intern(format("%s/%s", directory, text_starts(file, "./") ? file + 2 : file));
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;

    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return (unsigned)value;
}

/* Adds the inlined calls under `parent` that have the address, outermost first. */
static bool find_inlined(Dwarf_Die *parent, uint64_t address, struct list *chain, int depth)
{
    Dwarf_Die die;

    for (int end = depth > MAX_NESTING || dwarf_child(parent, &die); !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) == 1) {
            list_add(chain, COPY(die));
            find_inlined(&die, address, chain, depth + 1);
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(&die, address, chain, depth + 1))
            return true;
    }
    return false;
}

static bool is_small_number(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;

    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type) ||
        dwarf_peel_type(&type, &type) != 0)
        return false;
    return (dwarf_tag(&type) == DW_TAG_base_type || dwarf_tag(&type) == DW_TAG_enumeration_type) &&
           dwarf_bytesize(&type) < (int)sizeof(void *);
}

/* Whether the function takes and returns only what is too small for a pointer. -g1 describes no types at all,
 * and then has no prototypes either. */
static bool passes_no_pointer(Dwarf_Die *function)
{
    Dwarf_Attribute link;
    Dwarf_Die declared = *function, child;

    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &link), &declared);
    if (!dwarf_hasattr_integrate(function, DW_AT_prototyped) ||
        (dwarf_hasattr_integrate(function, DW_AT_type) && !is_small_number(function)))
        return false;
    for (int end = dwarf_child(&declared, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters ||
            (dwarf_tag(&child) == DW_TAG_formal_parameter && !is_small_number(&child)))
            return false;
    return true;
}

static unsigned build_of(struct debug_info *info, struct unit *unit, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die declared = *function;
    const char *producer = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_producer, &attribute));

    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &declared);
    const struct unit *home = unit_of(info, &declared);
    return (home && !home->has_types ? MINIMAL_DEBUG_INFO : 0) |
           (producer && text_starts(producer, "GNU GIMPLE") ? LINK_TIME_OPTIMISED : 0);
}

void debug_frames_at(struct debug_info *info, uint64_t address, struct list *frames)
{
    struct unit *unit = unit_at(info, address);
    Dwarf_Die *function = debug_function_at(info, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    struct list chain = {0};
    Dwarf_Files *files;
    int line = 0;

    if (!unit || !function)
        return;
    if (row)
        dwarf_lineno(row, &line);
    if (dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        files = NULL;
    list_add(&chain, function);
    find_inlined(function, address, &chain, 0);
    for (size_t i = chain.count; i-- > 0;) {
        Dwarf_Die *die = chain.items[i];

        list_add(frames, COPY((struct frame){function_name(info, *die), source_path(&unit->die, file),
                                             .line = (unsigned)line,
                                             .passes_no_pointer = i == 0 && passes_no_pointer(die),
                                             .build = build_of(info, unit, die)}));
        file = files ? dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL) : NULL;
        line = (int)number_of(die, DW_AT_call_line);
    }
}
