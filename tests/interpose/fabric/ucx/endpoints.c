/* UCX endpoints over TCP on loopback. The argument says how much is left open at the end. */
#include <netinet/in.h>
#include <ucp/api/ucp.h>

#include "support.h"

static ucp_context_h context;
static ucp_worker_h sender, receiver;

static ucs_status_t complete(ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request);
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        ucp_worker_progress(sender);
        ucp_worker_progress(receiver);
    }
    ucp_request_free(request);
    return status;
}

static void on_message(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *leaks)
{
    CHECK(request && info && status == UCS_OK);
    if (leaks)
        NULL_FD(); /* in the callback */
}

static ucp_ep_h connect_and_send(void *leak_in_callback)
{
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_request_param_t plain = {0}, with_callback = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                                      UCP_OP_ATTR_FIELD_USER_DATA,
                                                      .cb.recv = on_message,
                                                      .user_data = leak_in_callback};
    char received[6] = "";
    ucp_address_t *address;
    ucp_ep_h endpoint;
    void *request;
    size_t size;

    CHECK(ucp_worker_get_address(receiver, &address, &size) == UCS_OK);
    parameters.address = address;
    CHECK(ucp_ep_create(sender, &parameters, &endpoint) == UCS_OK);
    ucp_worker_release_address(receiver, address);
    request = ucp_tag_recv_nbx(receiver, received, sizeof received, 1, ~(ucp_tag_t)0, &with_callback);
    CHECK(complete(ucp_tag_send_nbx(endpoint, "hello", sizeof received, 1, &plain)) == UCS_OK);
    CHECK(complete(request) == UCS_OK && strcmp(received, "hello") == 0);
    return endpoint;
}

static ucs_status_t close_endpoint(ucp_ep_h endpoint, uint32_t flags)
{
    ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = flags};

    return complete(ucp_ep_close_nbx(endpoint, &parameters));
}

static void close_in_each_way(void)
{
    CHECK(close_endpoint(connect_and_send(NULL), 0) == UCS_OK);
    CHECK(complete(ucp_ep_close_nb(connect_and_send(NULL), UCP_EP_CLOSE_MODE_FLUSH)) == UCS_OK);
    CHECK(complete(ucp_disconnect_nb(connect_and_send(NULL))) == UCS_OK);
}

int main(int argc, char **argv)
{
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    const ucp_worker_params_t defaults = {0};
    const char *mode = argv[argc - 1];

    CHECK(ucp_init(&features, NULL, &context) == UCS_OK);
    CHECK(ucp_worker_create(context, &defaults, &sender) == UCS_OK);
    CHECK(ucp_worker_create(context, &defaults, &receiver) == UCS_OK);
    TEST("correct", close_in_each_way());
    if (strcmp(mode, "callback") == 0)
        TEST("calls back", close_endpoint(connect_and_send(&context), 0));
    else if (strcmp(mode, "refused") == 0)
        TEST("forces", CHECK(close_endpoint(connect_and_send(NULL), UCP_EP_CLOSE_FLAG_FORCE) != UCS_OK));
    else if (strcmp(mode, "nothing") != 0)
        TEST("forgets", connect_and_send(NULL));
    if (strcmp(mode, "everything") == 0 || strcmp(mode, "refused") == 0)
        return 0;
    ucp_worker_destroy(sender);
    ucp_worker_destroy(receiver);
    ucp_cleanup(context);
    return 0;
}
