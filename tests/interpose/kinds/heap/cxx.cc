// operator new in its forms, and C++ names.
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "support.h"

namespace store
{
struct alignas(128) Wide {
    char bytes[128];
};

template <typename T>
struct Cache {
    NOINLINE static void fill(int count)
    {
        use(new std::vector<T>(count)); // expect: leak heap test=template bytes=64
        use(nullptr);
    }
};

namespace
{
struct Reader {
    NOINLINE void operator()(const std::string &path) const
    {
        use(new std::ifstream(path)); // expect: leak fd test=stream; expect: leak heap test=stream
        use(nullptr);
    }
};
} // namespace
} // namespace store

int main()
{
    TEST("new", use(new int));                       // expect: leak heap bytes=4
    TEST("array", use(new char[9]));                 // expect: leak heap bytes=9
    TEST("nothrow", use(new (std::nothrow) double)); // expect: leak heap bytes=8
    TEST("aligned", use(new store::Wide));           // expect: leak heap bytes=128
    TEST("template", store::Cache<int>::fill(10));
    TEST("stream", store::Reader()("/dev/null"));
    TEST("owned", use(std::make_unique<std::string>(100, 'x').get()));
}
