// Watches, keys and libraries under --repeat. Each is kept where the program could release it.
#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <unistd.h>

static const int watcher = inotify_init();
pthread_key_t keys[64];
void *handles[64];
static int files, key_count, handle_count;

static std::string watch_new_file(int *number)
{
    std::string path = "watched-" + std::to_string(files++);

    close(creat(path.c_str(), 0600));
    *number = inotify_add_watch(watcher, path.c_str(), IN_MODIFY);
    return path;
}

static int number;

TEST(Grows, Watch)
{
    watch_new_file(&number);
}

TEST(Grows, Key)
{
    pthread_key_create(&keys[key_count++], nullptr);
}

TEST(Grows, Library)
{
    handles[handle_count++] = dlopen("liba.so", RTLD_NOW);
}

TEST(Steady, WatchRemoved)
{
    watch_new_file(&number);
    inotify_rm_watch(watcher, number);
}

TEST(Steady, WatchedFileRemoved)
{
    unlink(watch_new_file(&number).c_str());
}

TEST(Steady, SameWatch)
{
    inotify_add_watch(watcher, ".", IN_MODIFY);
}

TEST(Steady, WatchOfClosedDescriptor)
{
    int own = inotify_init();

    inotify_add_watch(own, ".", IN_MODIFY);
    close(own);
}

TEST(Steady, KeyReplaced)
{
    static pthread_key_t key;
    static bool made;

    if (made)
        pthread_key_delete(key);
    made = pthread_key_create(&key, nullptr) == 0;
}

TEST(Steady, LibraryClosed)
{
    dlclose(dlopen("libb.so", RTLD_NOW));
}

TEST(Steady, SearchFailsForWhatIsLoaded)
{
    static void *const by_path = dlopen("./hidden/libh.so", RTLD_NOW);

    EXPECT_NE(by_path, nullptr);
    EXPECT_EQ(dlopen("libh.so", RTLD_NOW), nullptr);
}
