/* Every UCP object, over TCP on loopback: used well, leaked, and released wrongly. */
#include <arpa/inet.h>
#include <ucp/api/ucp.h>

#include "support.h"

#define OK(call) CHECK((call) == UCS_OK)
#define ANY_TAG 0, 0

static const ucp_request_param_t plain;
static ucp_context_h context;
static ucp_worker_h worker, peer;
static char memory[PAGE];

static void progress(void)
{
    ucp_worker_progress(worker);
    ucp_worker_progress(peer);
}

static void complete(ucs_status_ptr_t request)
{
    while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS)
        progress();
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
}

static void ignore_error(void *argument, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)argument, (void)endpoint, (void)status;
}

static const ucp_ep_params_t *to_peer(void)
{
    static ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    static char copy[1024];
    ucp_address_t *address;
    size_t size;

    OK(ucp_worker_get_address(peer, &address, &size));
    parameters.address = memcpy(copy, address, size);
    ucp_worker_release_address(peer, address);
    return &parameters;
}

static ucp_ep_h connected(ucp_worker_h from)
{
    ucp_ep_h endpoint;

    OK(ucp_ep_create(from, to_peer(), &endpoint));
    return endpoint;
}

static ucp_mem_map_params_t *region(void *address, size_t size)
{
    static ucp_mem_map_params_t parameters = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                            UCP_MEM_MAP_PARAM_FIELD_LENGTH};

    parameters.address = address;
    parameters.length = size;
    return &parameters;
}

static void free_at_once(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    (void)status, (void)info;
    ucp_request_free(request);
}

/* The message is there before the receive, so the callback frees the request before the call returns it. */
static void use_requests(ucp_ep_h endpoint)
{
    static _Alignas(64) char own[4096];
    ucp_request_param_t in_own = {.op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST, .request = own + 2048};
    ucp_tag_recv_info_t info;

    for (int i = 0; i < 3; i++) {
        complete(ucp_tag_send_nbx(endpoint, memory, 1, 1, &plain));
        while (!ucp_tag_probe_nb(peer, ANY_TAG, 0, &info))
            progress();
        CHECK(UCS_PTR_IS_PTR(ucp_tag_recv_nb(peer, memory, 1, ucp_dt_make_contig(1), ANY_TAG, free_at_once)));
    }
    CHECK(ucp_tag_recv_nbx(peer, memory, 1, ANY_TAG, &in_own) == in_own.request);
    complete(ucp_tag_send_sync_nbx(endpoint, memory, 1, 1, &plain));
}

static void correct(void)
{
    ucp_worker_attr_t query = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucp_ep_h endpoint = connected(worker);
    ucp_mem_h handles[4];
    ucp_config_t *config;
    ucp_rkey_h key;
    void *packed;
    size_t size;

    OK(ucp_config_read(NULL, NULL, &config));
    ucp_config_release(config);
    OK(ucp_worker_query(worker, &query));
    free(query.address);
    for (int i = 0; i < 4; i++)
        OK(ucp_mem_map(context, region(memory, i < 2 ? 0 : sizeof memory), &handles[i]));
    CHECK(handles[0] == handles[1]);
    OK(ucp_rkey_pack(context, handles[2], &packed, &size));
    OK(ucp_ep_rkey_unpack(endpoint, packed, &key));
    ucp_rkey_buffer_release(packed);
    CHECK(ucp_put_nbi(endpoint, "x", 1, (uintptr_t)memory, key) >= 0);
    complete(ucp_ep_flush_nbx(endpoint, &plain));
    use_requests(endpoint);
    complete(ucp_ep_close_nbx(endpoint, &plain));
    ucp_rkey_destroy(key);
    for (int i = 0; i < 4; i++)
        OK(ucp_mem_unmap(context, handles[i]));
}

static void forget_keys(void)
{
    ucp_ep_h endpoint = connected(worker);
    ucp_mem_h handle;
    ucp_rkey_h key;
    void *packed;
    size_t size;

    OK(ucp_mem_map(context, region(memory, sizeof memory), &handle));
    OK(ucp_rkey_pack(context, handle, &packed, &size)); // expect: leak ucp_rkey_buffer test=keys
    for (int i = 0; i < 2; i++)
        OK(ucp_ep_rkey_unpack(endpoint, packed, &key)); // expect: leak ucp_rkey test=keys count=2
    complete(ucp_ep_close_nbx(endpoint, &plain));
    OK(ucp_mem_unmap(context, handle));
}

static void forget_the_rest(void)
{
    static const ucp_generic_dt_ops_t operations;
    ucp_worker_attr_t query = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucp_datatype_t type;
    ucp_config_t *config;
    ucp_mem_h handle;

    OK(ucp_config_read(NULL, NULL, &config));            // expect: leak ucp_config test=rest
    OK(ucp_worker_query(worker, &query));                // expect: leak ucp_address test=rest
    OK(ucp_dt_create_generic(&operations, NULL, &type)); // expect: leak ucp_datatype test=rest
    CHECK(ucp_tag_recv_nbx(worker, memory, 1, ANY_TAG,
                           &plain)); // expect: outlived-parent ucp_request test=rest
    for (int i = 0; i < 3; i++)
        OK(ucp_mem_map(context, region(memory, 0),
                       &handle)); // expect: outlived-parent ucp_mem test=rest count=2
    OK(ucp_mem_unmap(context, handle));
}

static void *arrived;

static void keep(void *arrival, void *argument)
{
    CHECK(argument == memory);
    arrived = arrival;
}

static ucp_listener_params_t *listening(uint64_t handler)
{
    static struct sockaddr_in any = {.sin_family = AF_INET};
    static ucp_listener_params_t parameters = {.sockaddr = {(void *)&any, sizeof any},
                                               .accept_handler = {(void *)keep, memory},
                                               .conn_handler = {(void *)keep, memory}};

    any.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    parameters.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | handler;
    return &parameters;
}

static ucp_ep_h knock(ucp_listener_h listener)
{
    ucp_listener_attr_t bound = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR |
                                                UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                  .err_handler = {ignore_error, NULL},
                                  .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                                  .sockaddr = {(void *)&bound.sockaddr, sizeof(struct sockaddr_in)}};
    ucp_ep_h endpoint;

    OK(ucp_listener_query(listener, &bound));
    OK(ucp_ep_create(worker, &parameters, &endpoint));
    for (arrived = NULL; !arrived;)
        progress();
    return endpoint;
}

static void answer_requests(void)
{
    ucp_ep_params_t parameters = {.field_mask =
                                      UCP_EP_PARAM_FIELD_CONN_REQUEST | UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                  .err_handler = {ignore_error, NULL}};
    ucp_listener_h listener;
    ucp_ep_h client, server;
    void *closing;
    size_t size;
    void *data;

    OK(ucp_listener_create(peer, listening(UCP_LISTENER_PARAM_FIELD_CONN_HANDLER), &listener));
    client = knock(listener);
    OK(ucp_listener_reject(listener, arrived));
    complete(ucp_ep_close_nbx(client, &plain));
    client = knock(listener);
    parameters.conn_request = arrived;
    OK(ucp_ep_create(peer, &parameters, &server));
    complete(ucp_stream_send_nbx(client, "x", 1, &plain));
    while (!(data = ucp_stream_recv_data_nb(server, &size)))
        progress();
    ucp_stream_data_release(server, data);
    closing = ucp_ep_close_nbx(client, &plain);
    complete(ucp_ep_close_nbx(server, &plain));
    complete(closing);
    ucp_listener_destroy(listener);
}

static void forget_accepted(void)
{
    const ucp_listener_params_t *accepting = listening(UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER);
    ucp_listener_h listener;

    OK(ucp_listener_create(peer, accepting, &listener)); // expect: outlived-parent ucp_ep test=accepted
    complete(ucp_ep_close_nbx(knock(listener), &plain));
    ucp_listener_destroy(listener);
}

static void forget_listener(void)
{
    const ucp_listener_params_t *asking = listening(UCP_LISTENER_PARAM_FIELD_CONN_HANDLER);
    ucp_worker_h own;
    ucp_listener_h listener;

    OK(ucp_worker_create(context, &(ucp_worker_params_t){0},
                         &own));                     // expect: outlived-parent ucp_worker test=listener
    OK(ucp_listener_create(own, asking, &listener)); // expect: leak ucp_listener test=listener
}

/* The peer makes no progress, so the close cannot finish. */
static void *begin_closing(void)
{
    ucp_ep_h endpoint;
    void *request;

    OK(ucp_ep_create(worker, to_peer(), &endpoint)); // expect: late-release ucp_ep test=begins by=finishes
    ucp_request_free(ucp_tag_send_sync_nbx(endpoint, memory, 1, 1, &plain));
    CHECK(UCS_PTR_IS_PTR(request = ucp_ep_close_nbx(endpoint, &plain)));
    return request;
}

/* The close finishes, and only its request is left. */
static void forget_close_request(void)
{
    ucp_ep_h endpoint = connected(worker);
    void *request;

    ucp_request_free(ucp_tag_send_sync_nbx(endpoint, memory, 1, 1, &plain));
    request = ucp_ep_close_nbx(endpoint, &plain); // expect: outlived-parent ucp_request test=request
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        progress();
}

static void release_twice(void)
{
    ucp_mem_h handle;

    OK(ucp_mem_map(context, region(memory, 0), &handle)); // expect: double-release ucp_mem test=twice
    OK(ucp_mem_unmap(context, handle));
    OK(ucp_mem_unmap(context, handle));
}

static void unmap_first(void)
{
    char *page = ANONYMOUS(PAGE);
    ucp_mem_h handle;

    OK(ucp_mem_map(context, region(page, PAGE),
                   &handle)); // expect: unmapped-while-registered ucp_mem test=unmapped note
    ok(munmap(page, PAGE));
    OK(ucp_mem_unmap(context, handle));
}

static void post_again(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    (void)status, (void)info;
    ucp_request_free(request);
    CHECK(ucp_tag_recv_nb(peer, memory, 1, ucp_dt_make_contig(1), ANY_TAG, free_at_once));
}

/* Both messages are there, so the second request has the first one's address before the first call returns.
 */
static void receive_from_a_callback(void)
{
    ucp_ep_h endpoint = connected(worker);
    ucp_tag_recv_info_t info;

    complete(ucp_tag_send_nbx(endpoint, memory, 1, 1, &plain));
    complete(ucp_tag_send_nbx(endpoint, memory, 1, 2, &plain));
    while (!ucp_tag_probe_nb(peer, 2, -1, 0, &info))
        progress();
    CHECK(ucp_tag_recv_nb(peer, memory, 1, ucp_dt_make_contig(1), ANY_TAG, post_again));
    complete(ucp_ep_close_nbx(endpoint, &plain));
}

static int called_back;

/* With optimisation, the last call is a jump, and leaves no frame of this program's. */
static void post_and_forget(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    (void)status, (void)info;
    ucp_request_free(request);
    called_back = 1;
    ucp_config_read(NULL, NULL, (ucp_config_t **)&arrived);
}

static void leak_in_a_tail_call(void)
{
    ucp_ep_h endpoint = connected(worker);

    CHECK(ucp_tag_recv_nb(peer, memory, 1, ucp_dt_make_contig(1), ANY_TAG, post_and_forget));
    complete(ucp_tag_send_nbx(endpoint, memory, 1, 1, &plain));
    while (!called_back)
        progress();
    complete(ucp_ep_close_nbx(endpoint, &plain));
}

/* A new worker's first key gets the address that the last worker's had. */
static void key_in_a_new_worker(int destroy)
{
    ucp_worker_h first = worker;
    ucp_ep_h endpoint;
    ucp_mem_h handle;
    ucp_rkey_h key;
    void *packed;
    size_t size;

    OK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    endpoint = connected(worker);
    OK(ucp_mem_map(context, region(memory, PAGE), &handle));
    OK(ucp_rkey_pack(context, handle, &packed, &size));
    OK(ucp_ep_rkey_unpack(endpoint, packed, &key));
    ucp_rkey_buffer_release(packed);
    if (destroy)
        ucp_rkey_destroy(key);
    complete(ucp_ep_close_nbx(endpoint, &plain));
    OK(ucp_mem_unmap(context, handle));
    ucp_worker_destroy(worker);
    worker = first;
}

static void free_packed_keys(void)
{
    ucp_mem_h handle;
    void *packed;
    size_t size;

    OK(ucp_mem_map(context, region(memory, PAGE), &handle));
    for (int i = 0; i < 3; i++) {
        OK(ucp_rkey_pack(context, handle, &packed, &size));
        free(packed);
    }
    OK(ucp_mem_unmap(context, handle));
}

static void hard_cases(void)
{
    TEST("again", receive_from_a_callback());
    TEST("tail", leak_in_a_tail_call());
    TEST("key", key_in_a_new_worker(0));
    TEST("same_address", key_in_a_new_worker(1));
    TEST("freed", free_packed_keys());
}

static void every_kind(void)
{
    void *request;

    TEST("correct", correct(), answer_requests());
    TEST("twice", release_twice());
    TEST("unmapped", unmap_first());
    TEST("keys", forget_keys());
    TEST("accepted", forget_accepted());
    TEST("begins", request = begin_closing());
    TEST("finishes", complete(request));
    TEST("request", forget_close_request());
    TEST("rest", forget_the_rest());
    TEST("listener", forget_listener());
}

int main(int argc, char **argv)
{
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                   .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_STREAM};

    OK(ucp_init(&features, NULL, &context));
    OK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    OK(ucp_worker_create(context, &(ucp_worker_params_t){0}, &peer));
    (strcmp(argv[argc - 1], "hard") == 0 ? hard_cases : every_kind)();
    ucp_worker_destroy(worker);
    ucp_worker_destroy(peer);
    ucp_cleanup(context);
    return 0;
}

// expect-inside: libuc
