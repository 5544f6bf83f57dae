// A correct program that makes the runtimes set up everything that they keep.
#include <fstream>
#include <future>
#include <iomanip>
#include <iostream>
#include <locale>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <thread>

#include <iconv.h>
#include <netdb.h>
#include <pwd.h>

#include "support.h"

static std::string work(int number)
{
    thread_local std::map<int, std::string> cache;
    std::ostringstream text;
    const std::time_t now = std::time(nullptr);
    std::tm parts{};

    text.imbue(std::locale("C.UTF-8"));
    text << std::put_time(localtime_r(&now, &parts), "%c") << ' ' << 1234.5 * number;
    try {
        throw std::runtime_error(text.str());
    } catch (const std::exception &error) {
        cache[number] = std::regex_replace(error.what(), std::regex("[0-9]+"), "N");
    }
    if (number == 3)
        throw std::logic_error("carried to another thread");
    return cache[number];
}

static void use_libc_caches()
{
    const addrinfo hints = {AI_NUMERICHOST, AF_INET, 0, 0, 0, nullptr, nullptr, nullptr};
    addrinfo *found = nullptr;

    CHECK(getaddrinfo("127.0.0.1", "80", &hints, &found) == 0);
    freeaddrinfo(found);
    iconv_close(iconv_open("UTF-16", "ISO-8859-2"));
    use(getpwuid(getuid()));
    use(strerror(-1));
    CHECK(!dlopen("libabsent.so", RTLD_NOW));
}

static int run()
{
    std::vector<std::future<std::string>> results(6);
    int thrown = 0;

    std::ios::sync_with_stdio(false);
    std::locale::global(std::locale("C.UTF-8"));
    for (int i = 0; i < 6; i++)
        results[i] = std::async(std::launch::async, work, i);
    for (auto &result : results) {
        try {
            std::ofstream("out.txt", std::ios::app) << result.get() << std::random_device()() << '\n';
        } catch (const std::logic_error &) {
            thrown++;
        }
    }
    std::thread([kept = work(1)] { pause(); }).detach();
    std::thread(use_libc_caches).join();
    use_libc_caches();
    std::cout << std::ifstream("out.txt").rdbuf() << std::flush;
    return thrown;
}

int main()
{
    try {
        return run() == 1 ? 0 : 1;
    } catch (...) {
        return 2;
    }
}
