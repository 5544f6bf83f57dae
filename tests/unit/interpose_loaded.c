/* Finding an object without the loader's help gives what dladdr1 does, while libraries come and go. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "check.h"
#include "os/loaded.h"

static const char *const libraries[][2] = {
    {"libm.so.6", "nextafter"}, {"libresolv.so.2", "ns_get16"}, {"libz.so.1", "adler32"}};
static atomic_bool is_over;

static const struct link_map *found_at(const void *address)
{
    struct lt_loaded found;

    if (!lt_find_loaded_by_list((uintptr_t)address, &found))
        return NULL;
    CHECK(found.start <= (uintptr_t)address && found.eh_frame && *(const char *)found.eh_frame == 1);
    return found.map;
}

static void *load(const char *name)
{
    void *handle = dlopen(name, RTLD_NOW);

    CHECK(handle != NULL);
    lt_loaded_changed();
    return handle;
}

static void compare(const void *address)
{
    struct link_map *expected = NULL;
    Dl_info unused;

    dladdr1(address, &unused, (void **)&expected, RTLD_DL_LINKMAP);
    /* dladdr1 also counts the inaccessible gaps between segments. */
    CHECK(found_at(address) == expected || (!found_at(address) && !lt_readable((uintptr_t)address)));
}

static void *come_and_go(void *library)
{
    const char *const *names = library;

    do {
        void *handle = load(names[0]);

        CHECK(found_at(dlsym(handle, names[1])) == handle && !found_at(&handle));
        dlclose(handle);
    } while (!is_over);
    return NULL;
}

int main(void)
{
    const void *lasting[] = {
        main, libraries, &is_over, stdout, (void *)_r_debug.r_brk, (void *)getauxval(AT_SYSINFO_EHDR), NULL};
    void *handles[LT_COUNT(libraries)] = {0}, *functions[LT_COUNT(libraries)] = {0};
    pthread_t threads[2];

    for (int step = 0; step < 300; step++) {
        size_t which = next_random() % LT_COUNT(libraries);

        for (size_t i = 0; i < LT_COUNT(lasting); i++)
            compare(lasting[i]);
        for (size_t i = 0; i < LT_COUNT(libraries); i++)
            compare(functions[next_random() % LT_COUNT(libraries)]);
        if (handles[which]) {
            dlclose(handles[which]);
            handles[which] = NULL;
        } else {
            CHECK((handles[which] = dlopen(libraries[which][0], RTLD_NOW)) != NULL);
            CHECK((functions[which] = dlsym(handles[which], libraries[which][1])) != NULL);
        }
    }
    for (size_t i = 0; i < LT_COUNT(libraries); i++)
        if (handles[i])
            dlclose(handles[i]);
    for (size_t i = 0; i < LT_COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, come_and_go, (void *)libraries[i]) == 0);
    for (int step = 0; step < 2000; step++) {
        void *handle = load(libraries[2][0]), *function = dlsym(handle, libraries[2][1]);

        for (int i = 0; i < 5; i++)
            CHECK(found_at(function) == handle && found_at(stdout) && !found_at(&step));
        dlclose(handle);
    }
    is_over = true;
    for (size_t i = 0; i < LT_COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    return 0;
}
