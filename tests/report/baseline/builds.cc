// Leaks in functions whose names depend on the build. With an argument, there is a new one.
#include <fcntl.h>

#include "interpose/leaktrail.h"

#define APART __attribute__((noinline))

static volatile int sink;

namespace
{
struct Pool {
    APART Pool()
    {
        sink = open("/dev/null", O_RDONLY);
    }
    void grow()
    {
        sink = open("/dev/zero", O_RDONLY);
    }
    template <typename T>
    APART void fill(T flags)
    {
        [&] { sink = open("/dev/full", flags); }();
        grow();
    }
};

struct Cache {
    APART void grow()
    {
        sink = open("/dev/urandom", O_RDONLY);
    }
};
} // namespace

namespace net
{
inline void open_first()
{
    sink = open("/", O_RDONLY);
}

inline void open_second()
{
    sink = open("/", O_RDONLY);
}

APART void connect()
{
    open_first();
}

APART void listen()
{
    open_second();
}
} // namespace net

int main(int argc, char **)
{
    leaktrail_test_begin("anonymous");
    Pool pool;
    pool.fill(O_RDONLY);
    if (argc == 2)
        Cache().grow();
    leaktrail_test_end();
    leaktrail_test_begin("connect");
    net::connect();
    leaktrail_test_end();
    leaktrail_test_begin("listen");
    net::listen();
    leaktrail_test_end();
    leaktrail_test_begin("both");
    net::connect();
    net::listen();
    leaktrail_test_end();
    return 0;
}
