/* librdmacm, with both ends of each connection in this process. */
#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>
#include <rdma/rsocket.h>

#include "verbs.h"

#define ADDRESS "192.0.2.1"
#define NEW_ID(channel, id) ok(rdma_create_id(channel, id, NULL, RDMA_PS_TCP))

static struct ibv_qp_init_attr *queue_sizes(void)
{
    static _Thread_local struct ibv_qp_init_attr attributes;

    attributes = (struct ibv_qp_init_attr){QP_ON(NULL, IBV_QPT_RC)};
    return &attributes;
}

static struct sockaddr *at_port(int port)
{
    static struct sockaddr_in address;

    address = (struct sockaddr_in){AF_INET, htons(port), {inet_addr(ADDRESS)}, {0}};
    return (struct sockaddr *)&address;
}

static void skip_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
    struct rdma_cm_event *event;

    CHECK(rdma_get_cm_event(channel, &event) == 0 && event->event == type && rdma_ack_cm_event(event) == 0);
}

struct pair {
    struct rdma_event_channel *passive, *active;
    struct rdma_cm_id *listener, *client;
};

static struct pair request_connection(int port)
{
    struct pair pair = {MADE(rdma_create_event_channel()), MADE(rdma_create_event_channel()), NULL, NULL};

    NEW_ID(pair.passive, &pair.listener);
    NEW_ID(pair.active, &pair.client);
    CHECK(rdma_bind_addr(pair.listener, at_port(port)) == 0 && rdma_listen(pair.listener, 1) == 0);
    ok(rdma_resolve_addr(pair.client, NULL, at_port(port), 5000));
    skip_event(pair.active, RDMA_CM_EVENT_ADDR_RESOLVED);
    ok(rdma_resolve_route(pair.client, 5000));
    skip_event(pair.active, RDMA_CM_EVENT_ROUTE_RESOLVED);
    CHECK(rdma_create_qp(pair.client, NULL, queue_sizes()) == 0 && rdma_connect(pair.client, NULL) == 0);
    return pair;
}

static void end_pair(struct pair pair)
{
    rdma_destroy_qp(pair.client);
    CHECK(rdma_destroy_id(pair.client) == 0 && rdma_destroy_id(pair.listener) == 0);
    rdma_destroy_event_channel(pair.active);
    rdma_destroy_event_channel(pair.passive);
}

static void correct(void)
{
    struct pair pair = request_connection(7001);
    struct rdma_event_channel *other = MADE(rdma_create_event_channel());
    struct rdma_cm_event *event;
    struct rdma_cm_id *server;

    ok(rdma_get_cm_event(pair.passive, &event));
    server = event->id;
    CHECK(rdma_create_qp(server, NULL, queue_sizes()) == 0 && rdma_accept(server, NULL) == 0);
    ok(rdma_ack_cm_event(event));
    skip_event(pair.active, RDMA_CM_EVENT_ESTABLISHED);
    skip_event(pair.passive, RDMA_CM_EVENT_ESTABLISHED);
    /* From here on the id does not need its first channel. */
    ok(rdma_migrate_id(server, other));
    end_pair(pair);
    rdma_destroy_ep(server);
    rdma_destroy_event_channel(other);
    rdma_free_devices(MADE(rdma_get_devices(NULL)));
    ok(rclose(ok(rsocket(AF_INET, SOCK_STREAM, 0))));
}

static void drop_request(void)
{
    struct pair pair = request_connection(7002);
    struct rdma_cm_event *event;

    ok(rdma_get_cm_event(pair.passive, &event)); // expect: outlived-parent rdma_cm_id test=request
    ok(rdma_ack_cm_event(event));
    end_pair(pair);
}

static struct rdma_addrinfo *resolve(const char *port, int flags)
{
    struct rdma_addrinfo *addresses;

    ok(rdma_getaddrinfo(
        ADDRESS, port, &(struct rdma_addrinfo){.ai_flags = flags, .ai_port_space = RDMA_PS_TCP}, &addresses));
    return addresses;
}

static void *connect_and_leave(void *unused)
{
    struct rdma_addrinfo *addresses = resolve("7003", 0);
    struct rdma_cm_id *id;

    CHECK(rdma_create_ep(&id, addresses, NULL, queue_sizes()) == 0 && rdma_connect(id, NULL) == 0);
    rdma_destroy_ep(id);
    rdma_freeaddrinfo(addresses);
    return unused;
}

static void synchronous(void)
{
    struct rdma_addrinfo *addresses = resolve("7003", RAI_PASSIVE);
    struct rdma_cm_id *listener, *server;
    pthread_t client;

    CHECK(rdma_create_ep(&listener, addresses, NULL, queue_sizes()) == 0 && rdma_listen(listener, 1) == 0);
    client = start_thread(connect_and_leave, NULL);
    ok(rdma_get_request(listener, &server)); // expect: leak rdma_cm_id test=synchronous
    rdma_accept(server, NULL);
    pthread_join(client, NULL);
    rdma_destroy_ep(listener);
    rdma_freeaddrinfo(addresses);
}

static void destroy_only_the_id(void)
{
    struct rdma_addrinfo *addresses = resolve("7004", 0);
    struct rdma_cm_id *id;

    ok(rdma_create_ep(&id, addresses, NULL,
                      queue_sizes())); // expect: outlived-parent ibv_qp test=wrong_destroy
    ok(rdma_destroy_id(id));
    rdma_freeaddrinfo(addresses);
}

/* An id that was made without a channel has one of librdmacm's own, which the move destroys. */
static void migrate_a_synchronous_id(void)
{
    struct rdma_event_channel *channel = MADE(rdma_create_event_channel());
    struct rdma_cm_id *id;

    NEW_ID(NULL, &id);
    CHECK(rdma_migrate_id(id, channel) == 0 && rdma_destroy_id(id) == 0);
    rdma_destroy_event_channel(channel);
}

static void leak_each(void)
{
    struct rdma_event_channel *channel =
        rdma_create_event_channel(); // expect: leak rdma_event_channel test=each
    struct rdma_addrinfo *addresses;
    struct rdma_cm_event *event;
    struct rdma_cm_id *id;

    NEW_ID(channel, &id); // expect: leak rdma_cm_id test=each
    ok(rdma_resolve_addr(id, NULL, at_port(7005), 5000));
    ok(rdma_get_cm_event(channel, &event));                  // expect: leak rdma_cm_event test=each
    ok(rdma_create_qp(id, NULL, queue_sizes()));             // expect: leak ibv_qp test=each
    ok(rdma_getaddrinfo(ADDRESS, "7005", NULL, &addresses)); // expect: leak rdma_addrinfo test=each
    CHECK(rdma_get_devices(NULL));                           // expect: leak rdma_device_list test=each
    ok(rsocket(AF_INET, SOCK_STREAM, 0));                    // expect: leak rdma_rsocket test=each
}

int main(void)
{
    TEST("correct", correct(), migrate_a_synchronous_id());
    TEST("request", drop_request());
    TEST("synchronous", synchronous());
    TEST("wrong_destroy", destroy_only_the_id());
    TEST("each", leak_each());
    return 0;
}

// expect-inside: librdmacm; expect-inside: libibverbs; expect-inside: librxe
