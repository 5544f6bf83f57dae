/* A cache that gains a worker with each round of a test, and destroys them all at the end. */
#include <ucp/api/ucp.h>

#include "interpose/leaktrail.h"

static ucp_worker_h g_workers[16];
static size_t count;

static ucp_worker_h new_worker(ucp_context_h context)
{
    ucp_worker_h worker = NULL;

    ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker);
    return worker;
}

int main(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;

    if (ucp_init(&params, NULL, &context) != UCS_OK)
        return 1;
    do {
        leaktrail_test_begin("destroys");
        ucp_worker_destroy(new_worker(context));
        leaktrail_test_end();
    } while (leaktrail_test_again());
    do {
        leaktrail_test_begin("caches");
        g_workers[count++] = new_worker(context);
        leaktrail_test_end();
    } while (leaktrail_test_again());
    while (count)
        ucp_worker_destroy(g_workers[--count]);
    ucp_cleanup(context);
    return 0;
}
