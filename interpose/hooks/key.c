/* Keys of thread-specific data, by their POSIX and C11 names. */
#include <pthread.h>
#include <threads.h>

#include "kinds/key/keys.h"
#include "os/libc.h"
#include "record/provoke.h"
#include "record/shortage.h"

LT_EXPORT int pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    int error = LT_FAILS(LT_TLS_KEY, "pthread_key_create", EAGAIN)
                    ? EAGAIN
                    : REAL(pthread_key_create)(key, destructor);

    if (error)
        lt_acquire_failed(LT_TLS_KEY, "pthread_key_create", error, 0);
    else
        lt_key_created(key, "pthread_key_create");
    return error;
}

LT_EXPORT int pthread_key_delete(pthread_key_t key)
{
    lt_key_deleting(key, "pthread_key_delete");
    return REAL(pthread_key_delete)(key);
}

LT_EXPORT int tss_create(tss_t *key, tss_dtor_t destructor)
{
    int result = LT_FAILS(LT_TLS_KEY, "tss_create", EAGAIN) ? thrd_error : REAL(tss_create)(key, destructor);

    if (result == thrd_success)
        lt_key_created(key, "tss_create");
    return result;
}

LT_EXPORT void tss_delete(tss_t key)
{
    lt_key_deleting(key, "tss_delete");
    REAL(tss_delete)(key);
}
