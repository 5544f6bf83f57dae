/* A send that never returns, because its callback jumps away or its thread is lost in a fork. The second
 * release of a request afterwards must not pass for an early completion. */
#include <semaphore.h>
#include <setjmp.h>
#include <ucp/api/ucp.h>

#include "support.h"

static const ucp_request_param_t plain;
static ucp_ep_h endpoint;
static ucp_datatype_t type;
static jmp_buf outside;
static sem_t inside;
static int jumps;

static void *start_packing(void *context, const void *buffer, size_t count)
{
    (void)buffer, (void)count;
    if (jumps)
        longjmp(outside, 1);
    sem_post(&inside);
    while (pause())
        continue;
    return context;
}

static void *submit(void *unused)
{
    const ucp_request_param_t generic = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE, .datatype = type};

    (void)unused;
    return use(ucp_tag_send_nbx(endpoint, "", 1, 1, &generic));
}

static ucp_worker_h new_worker(void)
{
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t any_thread = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                            .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_context_h context;
    ucp_worker_h worker;

    CHECK(ucp_init(&features, NULL, &context) == UCS_OK);
    CHECK(ucp_worker_create(context, &any_thread, &worker) == UCS_OK);
    return worker;
}

int main(int argc, char **argv)
{
    setenv("UCX_TLS", "self", 1);
    ucp_worker_h worker = new_worker(), other = new_worker();
    ucp_ep_params_t to_self = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    size_t size;

    CHECK(ucp_worker_get_address(worker, (ucp_address_t **)&to_self.address, &size) == UCS_OK);
    CHECK(ucp_ep_create(worker, &to_self, &endpoint) == UCS_OK);
    CHECK(ucp_dt_create_generic(&(ucp_generic_dt_ops_t){.start_pack = start_packing}, NULL, &type) == UCS_OK);
    jumps = argc > 1 && strcmp(argv[1], "longjmp") == 0;
    if (jumps && !setjmp(outside))
        _exit(1 + !submit(NULL));
    if (!jumps) {
        sem_init(&inside, 0, 0);
        start_thread(submit, NULL);
        sem_wait(&inside);
        pid_t child = ok(fork());
        if (child)
            _exit(exit_status(child));
    }
    void *request = ucp_tag_recv_nbx(other, NULL, 0, 2, ~0UL, &plain);
    ucp_request_free(request);
    ucp_request_free(request);
    _exit(0);
}
