/* One thread submits, and another's progress frees each request in its callback, often before the submitting
 * call has returned. */
#include <stdatomic.h>
#include <ucp/api/ucp.h>

#include "support.h"

enum {
    MESSAGES = 20000
};

static ucp_worker_h worker;
static atomic_int completed;

static void free_request(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *unused)
{
    (void)info, (void)unused;
    CHECK(status == UCS_OK);
    ucp_request_free(request);
    completed++;
}

static void *progress(void *endpoint)
{
    static const ucp_request_param_t plain;

    for (int sent = 0; completed < MESSAGES; ucp_worker_progress(worker))
        if (sent < MESSAGES && sent < completed + 4 && ++sent)
            CHECK(ucp_tag_send_nbx(endpoint, "", 0, 1, &plain) == NULL);
    return NULL;
}

int main(void)
{
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t shared = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                        .thread_mode = UCS_THREAD_MODE_MULTI};
    const ucp_request_param_t freeing = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL, .cb.recv = free_request};
    ucp_context_h context;
    ucp_address_t *address;
    ucp_ep_h endpoint;
    pthread_t thread;
    size_t size;

    setenv("UCX_TLS", "self", 1);
    CHECK(ucp_init(&features, NULL, &context) == UCS_OK &&
          ucp_worker_create(context, &shared, &worker) == UCS_OK);
    CHECK(ucp_worker_get_address(worker, &address, &size) == UCS_OK);
    CHECK(ucp_ep_create(
              worker, &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address},
              &endpoint) == UCS_OK);
    ucp_worker_release_address(worker, address);
    thread = start_thread(progress, endpoint);
    for (int i = 0; i < MESSAGES; i++) {
        CHECK(UCS_PTR_IS_PTR(ucp_tag_recv_nbx(worker, NULL, 0, 1, 0, &freeing)));
        while (completed + 2 < i)
            sched_yield();
    }
    pthread_join(thread, NULL);
    ucp_ep_destroy(endpoint);
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return 0;
}
