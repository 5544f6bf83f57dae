/* What a new thread needs to know about itself: when it began, where its stack is, and whose it is. */
#pragma once

#include <pthread.h>

#include "record/tracker.h"

struct lt_thread_start;

void lt_main_thread_start(void);

/* Returns the argument for lt_thread_main(), or NULL if the thread should start as the program asked. */
struct lt_thread_start *lt_thread_prepare(const char *call, void *(*function)(void *), void *argument,
                                          const pthread_attr_t *attributes);
/* `thread` is where the program asked for the new thread's name, or NULL if it did not start. */
void lt_thread_created(struct lt_thread_start *start, const pthread_t *thread);
void *lt_thread_main(void *start);

/* Visits the argument of each thread that has not received it yet, and the main thread's thread-locals, which
 * glibc never frees, even after pthread_exit. Needs lt_lock(). */
void lt_threads_visit_roots(lt_root_visitor *visit);
