/* Creates and destroys verbs objects at random, in any order. Now and then it saves the ledger and the
 * kernel's list, as ledger-N and KIND-N.json. */
#include "verbs.h"

enum {
    STEPS = 6000,
    CHECKPOINTS = 3,
    SLOTS = 60
};

enum kind {
    PD,
    CQ,
    MR,
    SRQ,
    QP,
    KINDS
};

static void *objects[KINDS][SLOTS];
static char memory[8 * PAGE];
static unsigned long long state;

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(state >> 33) % limit;
}

static void *create_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
    static const enum ibv_qp_type types[] = {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD};
    struct ibv_qp_init_attr_ex attributes = {QP_ON(cq, types[below(3)]), .pd = pd,
                                             .comp_mask = IBV_QP_INIT_ATTR_PD};

    if (below(2))
        attributes.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    if (attributes.qp_type != IBV_QPT_UC)
        attributes.srq = objects[SRQ][below(SLOTS)];
    return MADE(ibv_create_qp_ex(pd->context, &attributes));
}

static void *create(struct ibv_context *context, enum kind kind)
{
    struct ibv_pd *pd = objects[PD][below(SLOTS)];
    struct ibv_cq *cq = objects[CQ][below(SLOTS)];
    unsigned size = 1 + below(sizeof memory);

    if (kind == PD)
        return NEW_PD(context);
    if (kind == CQ && below(2))
        return MADE(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){.cqe = 1 + size / 64}));
    if (kind == CQ)
        return MADE(ibv_create_cq(context, 1 + size / 64, NULL, NULL, 0));
    if (!pd)
        return NULL;
    if (kind == MR)
        return below(2) ? NEW_MR(pd, memory, size)
                        : MADE(ibv_reg_mr_iova2(pd, memory, size, (uintptr_t)memory, 0));
    return kind == SRQ ? NEW_SRQ(pd) : cq ? create_qp(pd, cq) : NULL;
}

static int destroy(enum kind kind, void *object)
{
    return kind == PD    ? ibv_dealloc_pd(object)
           : kind == CQ  ? ibv_destroy_cq(object)
           : kind == MR  ? ibv_dereg_mr(object)
           : kind == SRQ ? ibv_destroy_srq(object)
                         : ibv_destroy_qp(object);
}

static void save(int number)
{
    char command[300];

    snprintf(command, sizeof command,
             "sync && cp \"$LEAKTRAIL_DIR\"/*-%d-*.ltdump ledger-%d && for kind in pd cq mr srq qp; do "
             "LD_PRELOAD= rdma -j -d resource show $kind pid %d >$kind-%d.json || exit; done",
             getpid(), number, getpid(), number);
    CHECK(system(command) == 0);
}

int main(int argc, char **argv)
{
    struct ibv_context *context = open_device();
    int created = 0, refused = 0;

    state = strtoull(argv[argc - 1], NULL, 10);
    for (int step = 1; step <= STEPS; step++) {
        enum kind kind = below(KINDS);
        void **slot = &objects[kind][below(SLOTS)];
        int error;

        if (!*slot) {
            created += (*slot = create(context, kind)) != NULL;
        } else if ((error = destroy(kind, *slot))) {
            CHECK(error == EBUSY);
            refused++;
        } else {
            *slot = NULL;
        }
        if (step % (STEPS / CHECKPOINTS) == 0)
            save(step / (STEPS / CHECKPOINTS));
    }
    printf("%d created, %d refused\n", created, refused);
    return 0;
}
