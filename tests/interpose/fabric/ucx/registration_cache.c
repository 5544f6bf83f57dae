/* Unmaps memory that is still registered: once through UCX's cache, which notices that by itself, and once by
 * each of two functions that only have such a cache's name. */
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>
#include <ucs/memory/rcache.h>

#include "support.h"

static ucp_context_h context;

struct region {
    ucs_rcache_region_t base;
    ucp_mem_h handle;
};

static NOINLINE ucp_mem_h map(void *address)
{
    ucp_mem_map_params_t parameters = {UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                       .address = address, .length = PAGE};
    ucp_mem_h handle;

    CHECK(ucp_mem_map(context, &parameters, &handle) == UCS_OK);
    return handle;
}

static ucs_status_t add_region(void *unused, ucs_rcache_t *cache, void *address, ucs_rcache_region_t *region,
                               uint16_t flags)
{
    (void)unused, (void)cache, (void)flags;
    ((struct region *)region)->handle = map(address);
    return UCS_OK;
}

static void drop_region(void *unused, ucs_rcache_t *cache, ucs_rcache_region_t *region)
{
    (void)unused, (void)cache;
    ucp_mem_unmap(context, ((struct region *)region)->handle);
}

static NOINLINE void use_the_cache(void)
{
    static const ucs_rcache_ops_t operations = {.mem_reg = add_region, .mem_dereg = drop_region};
    ucs_rcache_params_t parameters = {
        .region_struct_size = sizeof(struct region),
#if UCP_API_VERSION < UCP_VERSION(1, 16)
        .alignment = PAGE,
        .max_alignment = PAGE,
#endif
        .ucm_events = UCM_EVENT_VM_UNMAPPED,
        .ops = &operations,
        .max_regions = 10,
        .max_size = SIZE_MAX,
        .max_unreleased = SIZE_MAX
    };
    char *page = ANONYMOUS(PAGE);
    ucs_rcache_region_t *region;
    ucs_rcache_t *cache;

    CHECK(ucs_rcache_create(&parameters, "test", NULL, &cache) == UCS_OK);
#if UCP_API_VERSION < UCP_VERSION(1, 16)
    CHECK(ucs_rcache_get(cache, page, PAGE, PROT_READ, page, &region) == UCS_OK);
#else
    CHECK(ucs_rcache_get(cache, page, PAGE, PAGE, PROT_READ, page, &region) == UCS_OK);
#endif
    ucs_rcache_region_put(cache, region);
    munmap(page, PAGE);
    ucs_rcache_destroy(cache);
}

#define LOOK_ALIKE(name)                                                                                     \
    static NOINLINE void name(void)                                                                          \
    {                                                                                                        \
        char *page = ANONYMOUS(PAGE);                                                                        \
        ucp_mem_h handle = map(page);                                                                        \
        munmap(page, PAGE);                                                                                  \
        ucp_mem_unmap(context, handle);                                                                      \
    }

LOOK_ALIKE(BufferCache_get)
LOOK_ALIKE(ucs_rcache_of_our_own)

int main(void)
{
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};

    CHECK(ucp_init(&features, NULL, &context) == UCS_OK);
    TEST("cache", use_the_cache());
    TEST("BufferCache", BufferCache_get());
    TEST("prefix", ucs_rcache_of_our_own());
    ucp_cleanup(context);
    return 0;
}
