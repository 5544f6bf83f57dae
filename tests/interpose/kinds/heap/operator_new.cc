// Each form of new, for an allocator that has its own. With an argument, one of them throws.
#include <new>

#include "support.h"

struct alignas(64) Wide {
    void *held = malloc(9);
};

static Wide *volatile kept;

static NOINLINE void lose()
{
    for (int i = 0; i < 50; i++)
        use(new char[777]);
}

int main(int argc, char ** /*argv*/)
{
    volatile size_t huge = 1UL << 60;

    kept = new Wide;
    CHECK((uintptr_t)kept % 64 == 0);
    CHECK(!use(new (std::nothrow) char[huge]));
    try {
        if (argc > 1)
            return use(new char[huge]), 1;
    } catch (const std::bad_alloc &) {
        delete (int *)use(new int);
    }
    lose();
    return 0;
}
