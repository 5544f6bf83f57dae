/* Finds recorded source files in the repository, though the run may have been made in another checkout. */
#pragma once

#include "model/frame.h"
#include "model/result.h"

struct checkout {
    struct map other_roots; /* where the repository lay when it was recorded, each with its slash */
    struct map paths, frames, stacks;
};

/* Without "." and "..", by its text alone: the directories may exist on another machine only. */
const char *path_normal(const char *path);

struct checkout checkout_find(const struct result *result);

/* The frame's file, relative to source_root(); or NULL if it is no part of the repository. */
const char *checkout_path(struct checkout *checkout, const struct frame *frame);
/* The same for a file that may have no frame. It must exist. */
const char *checkout_file(const char *file);
/* With the repository's files under source_root(), where their lines can be quoted. */
const struct frame *checkout_frame(struct checkout *checkout, const struct frame *frame);
const struct list *checkout_stack(struct checkout *checkout, const struct list *stack);
/* The innermost frame of the project's that has a line in the repository, or NULL. */
const struct frame *checkout_own_frame(struct checkout *checkout, const struct list *stack);
/* That; or else the best that the stack has, or NULL if it is empty. */
const struct frame *checkout_best_frame(struct checkout *checkout, const struct list *stack);
