/* Verbs contexts and completion queues, on a real device. */
#include <infiniband/verbs.h>

#include "support.h"

static struct ibv_context *open_device(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context;

    CHECK(devices && devices[0]);
    context = ibv_open_device(devices[0]); // expect: leak ibv_context test=context
    ibv_free_device_list(devices);
    CHECK(context);
    return context;
}

static void correct(void)
{
    struct ibv_context *context = open_device();
    struct ibv_cq_ex *extended = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 8});

    CHECK(extended && ibv_destroy_cq(ibv_cq_ex_to_cq(extended)) == 0);
    CHECK(ibv_destroy_cq(ibv_create_cq(context, 8, NULL, NULL, 0)) == 0);
    CHECK(!ibv_create_cq(context, 1 << 30, NULL, NULL, 0) && errno == EINVAL);
    CHECK(ibv_close_device(context) == 0);
}

static void outlive_context(void)
{
    struct ibv_context *context = open_device();

    CHECK(ibv_create_cq(context, 8, NULL, NULL, 0)); // expect: outlived-parent ibv_cq test=orphan
    CHECK(ibv_close_device(context) == 0);
}

int main(void)
{
    struct ibv_cq_init_attr_ex attributes = {.cqe = 100};
    struct ibv_context *context;
    struct ibv_cq *cq;

    TEST("correct", correct());
    TEST("orphan", outlive_context());
    TEST("context", context = open_device());
    TEST("plain", CHECK(ibv_create_cq(context, 8, NULL, NULL, 0)));  // expect: leak ibv_cq
    TEST("extended", CHECK(ibv_create_cq_ex(context, &attributes))); // expect: leak ibv_cq
    TEST("late", cq = ibv_create_cq(context, 8, NULL, NULL, 0));     // expect: late-release ibv_cq by=next
    TEST("next", CHECK(ibv_destroy_cq(cq) == 0));
    CHECK(ibv_create_cq(context, 8, NULL, NULL, 0)); // expect: leak ibv_cq test=-
    return 0;
}
