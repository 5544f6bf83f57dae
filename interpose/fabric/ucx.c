/* UCX's UCP layer. */
#include <ucp/api/ucp.h>

#include "bind/hook.h"
#include "core/ledger.h"
#include "core/options.h"
#include "kinds/fd/descriptors.h"
#include "os/image.h"
#include "record/owner.h"

/* The object itself, or an endpoint's parent. NULL if it is unknown. */
static struct lt_object *worker_of(struct lt_object *object)
{
    if (object && object->handle.record->kind == LT_UCP_EP)
        return object->parents ? object->parents->parent : NULL;
    return object;
}

static void add_worker(struct lt_call *call)
{
    lt_object_link(call->tracked, worker_of(lt_object_find(lt_argument(call, 0))));
}

static void describe_context(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "UCP context");
}

static void describe_worker(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "UCP worker");
}

static void event_descriptor_got(struct lt_call *call)
{
    if ((int8_t)call->result == UCS_OK)
        lt_fd_set_holder(*(const int *)lt_argument(call, 1), "a ucp_worker", 0);
}

static void describe_address(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "a worker's address");
    lt_object_is_block(call->tracked);
}

static uintptr_t queried_address(const struct lt_call *call)
{
    const ucp_worker_attr_t *attributes = lt_argument(call, 1);

    return (int8_t)call->result == UCS_OK && attributes->field_mask & UCP_WORKER_ATTR_FIELD_ADDRESS
               ? (uintptr_t)attributes->address
               : 0;
}

/* Requests. A call gives NULL, an error or a request, which may lie in the program's own memory. */

static uintptr_t pointer_in(uintptr_t result)
{
    return UCS_PTR_IS_PTR((void *)result) ? result : 0;
}

static uintptr_t plain_request(const struct lt_call *call)
{
    return pointer_in(call->result);
}

static uintptr_t request_with(const struct lt_call *call, unsigned index)
{
    const ucp_request_param_t *parameters = lt_argument(call, index);

    return pointer_in(call->result) && !(parameters->op_attr_mask & UCP_OP_ATTR_FIELD_REQUEST) ? call->result
                                                                                               : 0;
}

/* Here `object` is the index of the ucp_request_param_t, or zero for the older calls. */
static uintptr_t request_made(const struct lt_call *call)
{
    if (!lt_kind_in(&lt_options.kinds, LT_UCP_REQUEST))
        return 0;
    return call->hook->object ? request_with(call, call->hook->object & 0xff) : plain_request(call);
}

static void describe_request(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "request");
    add_worker(call);
}

/* Endpoints */

static void describe_endpoint(struct lt_call *call)
{
    const ucp_ep_params_t *parameters = lt_argument(call, 1);
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "endpoint 0x%lx", (uintptr_t)call->object);

    if (parameters->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST)
        lt_text_add(&text, (const char *)call->scratch);
    else if (parameters->field_mask & UCP_EP_PARAM_FIELD_SOCK_ADDR && parameters->sockaddr.addr)
        lt_text_address(&text, " to ", parameters->sockaddr.addr, parameters->sockaddr.addrlen);
    else
        lt_text_add(&text, " to a worker's address");
}

/* The call uses up a connection request, even if it fails. */
static void take_connection_request(struct lt_call *call)
{
    const ucp_ep_params_t *parameters = lt_argument(call, 1);

    const struct lt_object *request;

    if (!(parameters->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST))
        return;
    request = lt_object_find(parameters->conn_request);
    lt_format((char *)call->scratch, sizeof call->scratch, " for a %s",
              request ? request->handle.record->detail : "connection request");
    lt_call_consumes(call, LT_UCP_CONN_REQUEST, parameters->conn_request);
}

/* Any other error comes from the final flush, and the endpoint is gone all the same. */
static int close_refusal(const struct lt_call *call)
{
    return (intptr_t)call->result == UCS_ERR_INVALID_PARAM ? UCS_ERR_INVALID_PARAM : 0;
}

/* ucp_request_check_status only reads the request, which is there as long as its worker is. */
static bool close_has_finished(const struct lt_object *endpoint)
{
    const struct lt_object *worker = endpoint->parents ? endpoint->parents->parent : NULL;
    __typeof__(ucp_request_check_status) *check = (void *)endpoint->context;

    if (!worker || !lt_dso_at(endpoint->context))
        return true;
    return !(worker->handle.record->flags & LT_RELEASING) &&
           check((void *)endpoint->request->handle.record->id) != UCS_INPROGRESS;
}

static void describe_close_request(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "request to close an endpoint");
    lt_object_link(call->tracked, worker_of(call->release.alias ? call->release.alias->object : NULL));
}

static void close_began(struct lt_call *call, uintptr_t address)
{
    void *check = lt_sibling(call, "ucp_request_check_status");
    struct lt_object *request = address ? lt_call_made(call, LT_UCP_REQUEST, (void *)address,
                                                       LT_MAY_COMPLETE_EARLY, describe_close_request)
                                        : NULL;

    if (request && check && call->release.alias)
        lt_release_defer(&call->release, request, close_has_finished, (uintptr_t)check);
}

static void close_nb_returned(struct lt_call *call)
{
    close_began(call, plain_request(call));
}

static void close_nbx_returned(struct lt_call *call)
{
    close_began(call, request_with(call, 1));
}

/* A listener hands its callback a new endpoint or connection request. Our callback records that first. */

struct handler {
    void (*callback)(void *, void *);
    void *argument;
    const void *worker, *listener;
    enum lt_kind kind;
    __typeof__(ucp_conn_request_query) *query;
};

static void describe_arrival(struct lt_call *call)
{
    const struct handler *handler = lt_argument(call, 0);
    ucp_conn_request_attr_t request = {.field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR};
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "connection request");

    if (handler->kind == LT_UCP_EP)
        LT_DESCRIBE_OBJECT(call, "endpoint 0x%lx that a listener accepted", (uintptr_t)call->object);
    else if (handler->query && handler->query(call->object, &request) == UCS_OK)
        lt_text_address(&text, " from ", (const void *)&request.client_address,
                        sizeof request.client_address);
    lt_object_add_parent(call->tracked, handler->worker);
}

/* Any progress call may happen to run this, so the new endpoint or request is given the listener's stack. */
static void on_arrival(void *arrival, void *context)
{
    static const struct lt_hook hook = {.name = "ucp_listener_create"};
    const struct handler *handler = context;

    if (lt_enter()) {
        struct lt_call call = {&hook, .arguments = {(uintptr_t)handler}, .snapshot = lt_objects_snapshot(),
                               .origin = {hook.name, lt_object_stack((uintptr_t)handler->listener)}};
        struct lt_owner outer;

        lt_owner_push(&outer, 0, 0);
        lt_lock();
        if (call.origin.stack)
            lt_call_made(&call, handler->kind, arrival, LT_UNIQUE, describe_arrival);
        lt_unlock();
        lt_owner_pop(&outer);
        lt_leave();
    }
    handler->callback(arrival, handler->argument);
}

static struct handler *handler_in(struct lt_call *call)
{
    const ucp_listener_params_t *parameters = lt_argument(call, 1);

    if (parameters != (const void *)call->scratch)
        return NULL;
    return parameters->field_mask & UCP_LISTENER_PARAM_FIELD_CONN_HANDLER ? parameters->conn_handler.arg
                                                                          : parameters->accept_handler.arg;
}

/* The handler is never freed: UCX may still run a callback that was queued before the listener went. */
static void wrap_handler(struct lt_call *call)
{
    const uint64_t accepts = UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER,
                   asks = UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
    const ucp_listener_params_t *given = lt_argument(call, 1);
    ucp_listener_params_t *copy = (void *)call->scratch;
    bool asking = given->field_mask & asks;
    void *callback = asking ? (void *)given->conn_handler.cb : (void *)given->accept_handler.cb;
    struct handler *handler;

    _Static_assert(sizeof *copy <= sizeof call->scratch, "the copy must fit");
    if (given->field_mask & ~(UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | accepts | asks)) {
        lt_ledger_trouble(LT_TROUBLE_BINDING, 0,
                          "ucp_listener_create, with parameters newer than leaktrail's headers");
        return;
    }
    if (!(given->field_mask & (accepts | asks)) || !callback || !(handler = lt_alloc(sizeof *handler)))
        return;
    *handler = (struct handler){callback, asking ? given->conn_handler.arg : given->accept_handler.arg,
                                lt_argument(call, 0), .kind = asking ? LT_UCP_CONN_REQUEST : LT_UCP_EP,
                                .query = lt_sibling(call, "ucp_conn_request_query")};
    *copy = (ucp_listener_params_t){
        given->field_mask, given->sockaddr, {(void *)on_arrival, handler}, {(void *)on_arrival, handler}};
    call->arguments[1] = (uintptr_t)copy;
}

static void describe_listener(struct lt_call *call)
{
    __typeof__(ucp_listener_query) *query = lt_sibling(call, "ucp_listener_query");
    ucp_listener_attr_t attributes = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    struct handler *handler = handler_in(call);
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "listener");

    if (query && query(call->object, &attributes) == UCS_OK)
        lt_text_address(&text, " on ", (const void *)&attributes.sockaddr, sizeof attributes.sockaddr);
    if (handler) {
        handler->listener = call->object;
        lt_object_keep_pointer(call->tracked, handler->argument);
    }
}

/* Memory */

static void describe_memory(struct lt_call *call)
{
    const ucp_mem_map_params_t *parameters = lt_argument(call, 1);
    uint64_t fields = parameters->field_mask;
    size_t size = fields & UCP_MEM_MAP_PARAM_FIELD_LENGTH ? parameters->length : 0;
    bool allocated = fields & UCP_MEM_MAP_PARAM_FIELD_FLAGS && parameters->flags & UCP_MEM_MAP_ALLOCATE;
    struct lt_text text = LT_DESCRIBE_OBJECT(call, "memory handle for %lu bytes%s", size,
                                             allocated ? " that UCX allocated" : "");

    if (!allocated && fields & UCP_MEM_MAP_PARAM_FIELD_ADDRESS) {
        lt_text_printf(&text, " at 0x%lx", (uintptr_t)parameters->address);
        lt_object_registers(call->tracked, parameters->address, size);
    }
}

static void describe_packed_key(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "packed key of %lu bytes", *(const size_t *)lt_argument(call, 3));
    lt_object_is_block(call->tracked);
}

/* A key comes from its worker's pool. The endpoint's close does not touch it. */
static void describe_key(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "remote key for endpoint 0x%lx", call->arguments[0]);
    add_worker(call);
}

static void describe_stream_data(struct lt_call *call)
{
    LT_DESCRIBE_OBJECT(call, "received data of %lu bytes", *(const size_t *)lt_argument(call, 1));
    add_worker(call);
}

static int status_result(const struct lt_call *call)
{
    return (int8_t)call->result < 0 ? (int8_t)call->result : 0;
}

/* clang-format off */
#define FREES(name, kind, index) {name, LT_DESTROYS, LT_UCP_##kind, .object = LT_ARG(index)}
#define CLOSES(name, returned) \
    {name, LT_DESTROYS, LT_UCP_EP, LT_ARG(0), .refusal = close_refusal, .after = (returned), \
     .outermost_only = true}
#define WORKS_FOR(name) {name, LT_WORKS_FOR, .object = LT_ARG(0)}
#define SUBMITS(name, parameters) SUBMITS_OR(name, parameters, LT_AS_ITS_FAMILY)
#define SUBMITS_OR(name, parameters, failure) \
    {name, LT_DELIVERS, LT_UCP_REQUEST, parameters, LT_ARG(0), describe_request, .identify = request_made, \
     .sharing = LT_MAY_COMPLETE_EARLY, .fails = (failure), .outermost_only = true}
/* clang-format on */

static const struct lt_hook hooks[] = {
    {"ucp_config_read", LT_CREATES, LT_UCP_CONFIG, .object = LT_OUT(2)},
    FREES("ucp_config_release", CONFIG, 0),
    {"ucp_init_version", LT_CREATES, LT_UCP_CONTEXT, LT_OUT(4), .describe = describe_context,
     .gets_raw_descriptors = true},
    FREES("ucp_cleanup", CONTEXT, 0),
    {"ucp_worker_create", LT_CREATES, LT_UCP_WORKER, LT_OUT(2), LT_ARG(0), describe_worker,
     .gets_raw_descriptors = true},
    {"ucp_worker_get_efd", LT_CHANGES, LT_UCP_WORKER, LT_ARG(0), .after = event_descriptor_got},
    FREES("ucp_worker_destroy", WORKER, 0),
    {"ucp_worker_get_address", LT_CREATES, LT_UCP_ADDRESS, LT_OUT(1), LT_ARG(0),
     .describe = describe_address},
    {"ucp_worker_query", LT_CREATES, LT_UCP_ADDRESS, 0, LT_ARG(0), describe_address,
     .identify = queried_address},
    FREES("ucp_worker_release_address", ADDRESS, 1),
    {"ucp_listener_create", LT_CREATES, LT_UCP_LISTENER, LT_OUT(2), LT_ARG(0), describe_listener,
     .before = wrap_handler},
    FREES("ucp_listener_destroy", LISTENER, 0),
    FREES("ucp_listener_reject", CONN_REQUEST, 1),
    {"ucp_ep_create", LT_CREATES, LT_UCP_EP, LT_OUT(2), LT_ARG(0), describe_endpoint,
     .before = take_connection_request},
    CLOSES("ucp_ep_close_nbx", close_nbx_returned),
    CLOSES("ucp_ep_close_nb", close_nb_returned),
    CLOSES("ucp_disconnect_nb", close_nb_returned),
    FREES("ucp_ep_destroy", EP, 0),
    {"ucp_mem_map", LT_CREATES, LT_UCP_MEM, LT_OUT(2), LT_ARG(0), describe_memory, .sharing = LT_SHARED,
     .outermost_only = true},
    {"ucp_mem_unmap", LT_DESTROYS, LT_UCP_MEM, LT_ARG(1), .refusal = status_result},
    {"ucp_rkey_pack", LT_CREATES, LT_UCP_RKEY_BUFFER, LT_OUT(2), LT_ARG(1), describe_packed_key,
     .sharing = LT_SHARED, .outermost_only = true},
    {"ucp_memh_pack", LT_CREATES, LT_UCP_RKEY_BUFFER, LT_OUT(2), LT_ARG(0), describe_packed_key,
     .sharing = LT_SHARED, .outermost_only = true},
    FREES("ucp_rkey_buffer_release", RKEY_BUFFER, 0),
    FREES("ucp_memh_buffer_release", RKEY_BUFFER, 0),
    {"ucp_ep_rkey_unpack", LT_CREATES, LT_UCP_RKEY, LT_OUT(2), .describe = describe_key,
     .outermost_only = true},
    FREES("ucp_rkey_destroy", RKEY, 0),
    {"ucp_dt_create_generic", LT_CREATES, LT_UCP_DATATYPE, .object = LT_OUT(2)},
    FREES("ucp_dt_destroy", DATATYPE, 0),
    {"ucp_stream_recv_data_nb", LT_DELIVERS, LT_UCP_STREAM_DATA, 0, LT_ARG(0), describe_stream_data,
     .identify = plain_request},
    FREES("ucp_stream_data_release", STREAM_DATA, 1),
    {"ucp_device_local_mem_list_create", LT_CREATES, LT_UCP_MEM_LIST, .object = LT_OUT(1)},
    {"ucp_device_remote_mem_list_create", LT_CREATES, LT_UCP_MEM_LIST, .object = LT_OUT(1)},
    FREES("ucp_device_mem_list_release", MEM_LIST, 0),

    SUBMITS_OR("ucp_request_alloc", 0, LT_WITH_NULL),
    SUBMITS("ucp_worker_flush_nb", 0),
    SUBMITS("ucp_worker_flush_nbx", LT_ARG(1)),
    SUBMITS("ucp_ep_flush_nb", 0),
    SUBMITS("ucp_ep_flush_nbx", LT_ARG(1)),
    SUBMITS("ucp_ep_modify_nb", 0),
    SUBMITS("ucp_am_send_nb", 0),
    SUBMITS("ucp_am_send_nbx", LT_ARG(6)),
    SUBMITS("ucp_am_recv_data_nbx", LT_ARG(4)),
    SUBMITS("ucp_stream_send_nb", 0),
    SUBMITS("ucp_stream_send_nbx", LT_ARG(3)),
    SUBMITS("ucp_stream_recv_nb", 0),
    SUBMITS("ucp_stream_recv_nbx", LT_ARG(4)),
    SUBMITS("ucp_tag_send_nb", 0),
    SUBMITS("ucp_tag_send_nbx", LT_ARG(4)),
    SUBMITS("ucp_tag_send_sync_nb", 0),
    SUBMITS("ucp_tag_send_sync_nbx", LT_ARG(4)),
    SUBMITS("ucp_tag_recv_nb", 0),
    SUBMITS("ucp_tag_recv_nbx", LT_ARG(5)),
    SUBMITS("ucp_tag_msg_recv_nb", 0),
    SUBMITS("ucp_tag_msg_recv_nbx", LT_ARG(4)),
    SUBMITS("ucp_put_nb", 0),
    SUBMITS("ucp_put_nbx", LT_ARG(5)),
    SUBMITS("ucp_get_nb", 0),
    SUBMITS("ucp_get_nbx", LT_ARG(5)),
    SUBMITS("ucp_atomic_fetch_nb", 0),
    SUBMITS("ucp_atomic_op_nbx", LT_ARG(6)),
    FREES("ucp_request_free", REQUEST, 0),
    FREES("ucp_request_release", REQUEST, 0),

    WORKS_FOR("ucp_worker_progress"),
    WORKS_FOR("ucp_worker_flush"),
    WORKS_FOR("ucp_ep_flush"),
    /* These call the ones above, and free the request themselves. */
    WORKS_FOR("ucp_tag_send_nbr"),
    WORKS_FOR("ucp_tag_recv_nbr"),
    WORKS_FOR("ucp_put_nbi"),
    WORKS_FOR("ucp_get_nbi"),
    WORKS_FOR("ucp_atomic_post"),
};

const struct lt_hook_table lt_ucx_hooks = {hooks, .count = LT_COUNT(hooks)};
