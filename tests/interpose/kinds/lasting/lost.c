/* Watches, keys and libraries that a test can no longer release, and their twins that it still can. */
#include <dlfcn.h>
#include <sys/inotify.h>
#include <threads.h>

#include "support.h"

struct cache {
    int filler;
    pthread_key_t key;
};

pthread_key_t global, copied, overwritten;
struct cache *kept_cache;
void *handle, *function, **handles;

static NOINLINE pthread_key_t new_key(void)
{
    pthread_key_t key;

    CHECK(pthread_key_create(&key, NULL) == 0); // expect: leak tls_key test=dropped
    return key;
}

static NOINLINE struct cache *new_cache(void)
{
    struct cache *cache = calloc(1, sizeof *cache);

    CHECK(pthread_key_create(&cache->key, NULL) == 0); // expect: leak tls_key test=freed
    return cache;
}

static void make_once(void)
{
    use((void *)(uintptr_t)new_key());
}

static void *load(const char *name)
{
    void *loaded = dlopen(name, RTLD_NOW); // expect: leak library test=path; expect: leak library test=twice

    CHECK(loaded);
    return loaded;
}

static int watch(int fd, const char *path)
{
    return ok(inotify_add_watch(fd, path, IN_MODIFY)); // expect: leak watch test=lost
}

int main(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int shared = ok(inotify_init()), fd;
    tss_t c11;

    TEST("global", pthread_key_create(&global, NULL));
    TEST("copied", copied = new_key());
    TEST("deleted", pthread_key_delete(new_key()));
    TEST("freed", free(new_cache()));
    TEST("in a block", kept_cache = new_cache());          // expect-notes: retained heap any
    TEST("first", pthread_key_create(&overwritten, NULL)); // expect: leak tls_key
    TEST("second", pthread_key_create(&overwritten, NULL));
    TEST("dropped", new_key());
    TEST("once", pthread_once(&once, make_once));
    TEST("c11", tss_create(&c11, NULL), tss_delete(c11), tss_create(&c11, NULL)); // expect: leak tls_key

    TEST("path", load("./liba.so"));
    TEST("searched", dlopen("libb.so", RTLD_NOW)); // expect: leak library
    TEST("twice", load("./libc1.so"), dlclose(load("./libc1.so")));
    TEST("closed", dlclose(load("./libd.so")), dlclose(load("libd.so")));
    TEST("absent", CHECK(!dlopen("./absent.so", RTLD_NOW) && !dlopen("absent.so", RTLD_NOW) && dlerror()));
    TEST("not loaded", CHECK(!dlopen("./libd.so", RTLD_NOW | RTLD_NOLOAD)));
    TEST("handle kept", handle = load("./libe.so"));
    TEST("function kept", function = dlsym(load("./libf.so"), "plugin_answer"));
    TEST("kept in a block", handles = calloc(1, sizeof *handles), *handles = load("./libg.so"));
    TEST("the program", load(NULL));

    TEST("lost", watch(inotify_init(), ".")); // expect: leak fd
    TEST("removed", ok(inotify_rm_watch(shared, watch(shared, "."))));
    TEST("closed with it", watch(fd = inotify_init(), "."), close(fd));
    TEST("on a shared descriptor", watch(shared, "."));
    close(shared);
    return 0;
}
