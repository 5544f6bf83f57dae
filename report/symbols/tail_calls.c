#include "symbols/tail_calls.h"

#include <dwarf.h>

#include "symbols/debug_info.h"
#include "symbols/names.h"

enum {
    MAX_NESTING = 256,
    MAX_VISITS = 256
};

struct call_site {
    uint64_t address;   /* inside the instruction */
    const char *target; /* a symbol, or NULL for a call through a pointer */
    uint64_t target_address;
    bool is_jump;
};

struct search {
    struct binary *binary;
    struct callee callee;
    struct tail_calls path, found;
    size_t ways, visits;
};

static bool address_of(Dwarf_Die *die, unsigned name, Dwarf_Addr *address)
{
    Dwarf_Attribute attribute;

    return dwarf_formaddr(dwarf_attr(die, name, &attribute), address) == 0;
}

static struct call_site *read_call_site(const struct binary *binary, Dwarf_Die *die)
{
    struct call_site *site = NEW(struct call_site);
    Dwarf_Addr address = 0, base, end;
    Dwarf_Attribute link;
    Dwarf_Die target;

    if (address_of(die, DW_AT_call_return_pc, &address) || address_of(die, DW_AT_low_pc, &address))
        address--;
    else
        address_of(die, DW_AT_call_pc, &address);
    site->address = address;
    site->is_jump = dwarf_hasattr(die, DW_AT_call_tail_call) || dwarf_hasattr(die, DW_AT_GNU_tail_call);
    if ((dwarf_attr(die, DW_AT_call_origin, &link) || dwarf_attr(die, DW_AT_abstract_origin, &link)) &&
        dwarf_formref_die(&link, &target) && (site->target = debug_symbol(&target)))
        site->target_address = dwarf_ranges(&target, 0, &base, &address, &end) > 0
                                   ? address
                                   : binary_address_of(binary, site->target);
    return site;
}

static void collect(const struct binary *binary, Dwarf_Die *parent, struct list *sites, int depth)
{
    Dwarf_Die die;

    for (int end = depth > MAX_NESTING || dwarf_child(parent, &die); !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            list_add(sites, read_call_site(binary, &die));
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            collect(binary, &die, sites, depth + 1);
    }
}

/* The calls that the function at the address makes. */
static struct list call_sites(struct binary *binary, uint64_t address)
{
    static struct map known;
    Dwarf_Die *function = debug_function_at(binary->debug, address);
    void **place = MAP_PLACE(&known, function);

    if (!*place) {
        *place = NEW(struct list);
        if (function)
            collect(binary, function, *place, 0);
    }
    return *(struct list *)*place;
}

/* A hooked function goes by several names, such as open, open64 and __open_2. */
static bool reaches_callee(const struct search *search, const struct call_site *site)
{
    struct callee callee = search->callee;

    if (!site->target || !callee.address != !site->target_address)
        return false;
    if (!callee.address)
        return callee.name && strstr(name_plain(name_readable(site->target)), callee.name);
    return debug_function_at(search->binary->debug, site->target_address) ==
               debug_function_at(search->binary->debug, callee.address) ||
           name_plain(name_readable(site->target)) == callee.name;
}

static void follow(struct search *search, const struct call_site *from, size_t length)
{
    struct list sites = call_sites(search->binary, from->target_address);

    FOR_EACH(const struct call_site *, site, sites) {
        if (!site->is_jump || search->visits++ > MAX_VISITS)
            continue;
        search->path.jumps[length] = site->address;
        if (reaches_callee(search, site)) {
            search->found = search->path;
            search->found.count = length + 1;
            search->found.certain = true;
            search->ways++;
        } else if (site->target_address && length + 1 < MAX_TAIL_CALLS) {
            follow(search, site, length + 1);
        }
    }
}

/* Compilers describe call sites only when they optimise. gcc leaves them out under -g1, but lists its flags.
 */
static bool is_unoptimised(Dwarf_Die *function, const struct list *sites)
{
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    const char *producer = dwarf_diecu(function, &unit, NULL, NULL)
                               ? dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute))
                               : NULL;
    char level = '0';

    for (; producer && (producer = strstr(producer, " -O")); producer++)
        level = producer[3];
    return !sites->count && level == '0';
}

struct tail_calls tail_calls_find(struct binary *binary, uint64_t return_address, struct callee callee)
{
    Dwarf_Die *caller = binary->debug ? debug_function_at(binary->debug, return_address - 1) : NULL;
    struct list sites = caller ? call_sites(binary, return_address - 1) : (struct list){0};
    struct search search = {.binary = binary, .callee = callee};

    FOR_EACH(const struct call_site *, site, sites) {
        if (site->address != return_address - 1 || site->is_jump)
            continue;
        if (reaches_callee(&search, site))
            return (struct tail_calls){.certain = true};
        if (site->target_address)
            follow(&search, site, 0);
    }
    if (search.ways == 1 && search.visits <= MAX_VISITS)
        return search.found;
    return (struct tail_calls){.certain = caller && is_unoptimised(caller, &sites)};
}
