/* What a new thread needs to know about itself: when it began, where its stack is, and whose it is. */
#pragma once

#include <pthread.h>

#include "core/guard.h"

struct lt_thread_start;

/* glibc never frees the main thread's thread-locals, even after pthread_exit. */
extern uintptr_t lt_main_thread_pointer;

void lt_main_thread_start(void);

/* Returns the argument for lt_thread_main(), or NULL if the thread should start as the program asked. */
struct lt_thread_start *lt_thread_prepare(const char *call, void *(*function)(void *), void *argument,
                                          const pthread_attr_t *attributes);
/* `thread` is where the program asked for the new thread's name, or NULL if it did not start. */
void lt_thread_created(struct lt_thread_start *start, const pthread_t *thread);
void *lt_thread_main(void *start);

/* Passes the argument of each thread that has not received it yet. Needs lt_lock(). */
void lt_threads_starting(void (*visit)(const void *, size_t));
