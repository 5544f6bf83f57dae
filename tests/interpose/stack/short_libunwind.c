/* Stands in for libunwind, and finds no frame. */
#define UNW_LOCAL_ONLY
#include <libunwind.h>

/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

unw_addr_space_t unw_local_addr_space;

#ifdef __x86_64__
int unw_tdep_getcontext(unw_context_t *context)
{
    return 0;
}
#endif

int unw_set_caching_policy(unw_addr_space_t space, unw_caching_policy_t policy)
{
    return 0;
}

int unw_init_local(unw_cursor_t *cursor, unw_context_t *context)
{
    return 0;
}

int unw_step(unw_cursor_t *cursor)
{
    return 0;
}

int unw_get_reg(unw_cursor_t *cursor, int number, unw_word_t *value)
{
    return -1;
}
/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
