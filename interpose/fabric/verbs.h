/* What the tables of libibverbs, its providers and librdmacm share: a description of each type of object. */
#pragma once

#include <infiniband/verbs.h>

#include "bind/hook.h"

void lt_describe_context(struct lt_call *call);
void lt_describe_device_list(struct lt_call *call);
void lt_describe_pd(struct lt_call *call);
void lt_describe_parent_domain(struct lt_call *call);
/* For an MR of the program's memory, whose access flags are the argument at `access`. */
void lt_describe_registration(struct lt_call *call, unsigned access);
void lt_describe_mr(struct lt_call *call);
void lt_describe_dm_mr(struct lt_call *call);
void lt_describe_mw(struct lt_call *call);
void lt_describe_comp_channel(struct lt_call *call);
void lt_describe_cq(struct lt_call *call);
void lt_describe_qp(struct lt_call *call);
void lt_describe_opened_qp(struct lt_call *call);
void lt_describe_srq(struct lt_call *call);
void lt_describe_ah(struct lt_call *call);
void lt_describe_ah_from_wc(struct lt_call *call);
void lt_describe_dm(struct lt_call *call);
void lt_describe_wq(struct lt_call *call);
void lt_describe_ind_table(struct lt_call *call);
void lt_describe_flow(struct lt_call *call);
void lt_describe_mcast(struct lt_call *call);
/* For an object that has only its context to show, as its first member. */
void lt_describe_on_device(struct lt_call *call);
/* These take the attributes of the *_ex call from the second argument. */
void lt_describe_cq_ex(struct lt_call *call);
void lt_describe_qp_ex(struct lt_call *call);
void lt_describe_srq_ex(struct lt_call *call);
