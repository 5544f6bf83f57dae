/* What is particular to threads and children. docs/concepts/judging.md has the rules. */
#pragma once

#include "judge/histories.h"

/* popen's child is not one: it lasts as long as its stream, and is judged as that would be. */
bool is_task(const struct lt_handle_record *handle);
/* Revises a leak, late release or retention that any handle would give. Returns false if it is none. */
bool judge_task(const struct handles *handles, const struct lt_handle_record *task, struct finding *finding);
/* Whether it is one of the pipes that multiprocessing keeps with a Process object. It closes them when that
 * is dropped, but not at exit. */
bool is_pipe_to_child(const struct handles *handles, const struct lt_handle_record *handle);
/* Whether the process serves a multiprocessing manager. That exits while it listens, and Python then ends its
 * daemon threads in the middle of their work. */
bool is_manager(const struct dump *dump);
/* A clause to follow its detail. */
const char *state_of_task(const struct lt_handle_record *task);
