// Leaks in lambdas. ONE_MORE puts another before them, which changes the numbers that the compiler gives
// them.
#include <functional>
#include <thread>

#include "support.h"

namespace app
{

struct Task {
    void start();
};

NOINLINE int helper()
{
    return dup(0);
}

NOINLINE void call(const std::function<void()> &function)
{
    function();
    use(nullptr);
}

void Task::start()
{
#ifdef ONE_MORE
    call([] {});
#endif
    TEST("function", call([] {
             NULL_FD();
             use(nullptr);
         }));
    TEST("thread", std::thread([] { helper(); }).join());
}

} // namespace app

int main()
{
    app::Task().start();
}
