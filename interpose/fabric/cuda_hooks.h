/* The CUDA driver. cuda_hooks.def has the rows, and these are the functions that they name. */
#pragma once

#include <cuda.h>

#include "bind/hook.h"

/* What `around` leaves in a call's scratch. */
enum {
    LT_CUDA_CONTEXT, /* the current one, or zero */
    LT_CUDA_DEVICE,  /* its device */
    LT_CUDA_SKIP,    /* what the call gives is not the program's to release */
};

/* Stands for an object whose value may be another kind's too, such as a number, or the address at which both
 * a reservation and a mapping begin. Given that, it returns the value again. */
static inline uintptr_t lt_cuda_key(enum lt_kind kind, uint64_t value)
{
    return value ^ ((uint64_t)kind << 55 | UINT64_C(1) << 63);
}

static inline bool lt_cuda_succeeded(const struct lt_call *call)
{
    return (CUresult)call->result == CUDA_SUCCESS;
}

/* What a call that succeeded has stored through an argument. */
static inline uintptr_t lt_cuda_stored(const struct lt_call *call, unsigned index)
{
    return lt_cuda_succeeded(call) && call->arguments[index] ? *(const uintptr_t *)call->arguments[index] : 0;
}

/* cuda_contexts.c */
/* Calls another of the driver's functions, outside the guard. Returns false if that fails or is missing, or
 * if nothing is being recorded. */
bool lt_cuda_ask(const struct lt_call *call, const char *name, uintptr_t a, uintptr_t b, uintptr_t c);
/* Begins the description with the kind's noun, the handle and the size. */
struct lt_text lt_cuda_describe_as(struct lt_call *call, const char *noun, uintptr_t handle);

void lt_cuda_note_runtime(struct lt_call *call);
uintptr_t lt_cuda_loaded(const struct lt_call *call);
uintptr_t lt_cuda_unloaded(const struct lt_call *call);
void lt_cuda_in_context(struct lt_call *call);
uintptr_t lt_cuda_attached(const struct lt_call *call);
uintptr_t lt_cuda_detached(const struct lt_call *call);
void lt_cuda_describe_context(struct lt_call *call);
void lt_cuda_context_destroyed(struct lt_call *call);
void lt_cuda_context_detached(struct lt_call *call);
uintptr_t lt_cuda_primary(const struct lt_call *call);
void lt_cuda_describe_primary(struct lt_call *call);
void lt_cuda_retain_primary(struct lt_call *call);
void lt_cuda_release_primary(struct lt_call *call);
void lt_cuda_primary_was_reset(struct lt_call *call);

/* cuda_memory.c */
void lt_cuda_describe_pitched(struct lt_call *call);
void lt_cuda_describe_managed(struct lt_call *call);
void lt_cuda_describe_pooled(struct lt_call *call);
void lt_cuda_describe_pool_import(struct lt_call *call);
void lt_cuda_describe_mapping(struct lt_call *call);
void lt_cuda_describe_range(struct lt_call *call);
void lt_cuda_describe_retained(struct lt_call *call);
void lt_cuda_unmapped(struct lt_call *call);
void lt_cuda_exports(struct lt_call *call);
void lt_cuda_exports_range(struct lt_call *call);
void lt_cuda_describe_external(struct lt_call *call);

/* cuda_graphs.c */
void lt_cuda_unless_captured(struct lt_call *call);
void lt_cuda_capture_began(struct lt_call *call);
uintptr_t lt_cuda_captured(const struct lt_call *call);
void lt_cuda_capture_ended(struct lt_call *call);
void lt_cuda_node_added(struct lt_call *call);
