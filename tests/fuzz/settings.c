#include "commands/settings.h"
#include "fuzz.h"
#include "symbols/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char directory[] = "/tmp/leaktrail-fuzz-XXXXXX";
    struct list settings = {0};

    if (!mkdtemp(directory) || chdir(directory) != 0 || source_set_root(directory) ||
        symlink(file_with(data, size), "leaktrail.yaml") != 0)
        abort();
    const char *error = settings_read(&settings);
    if (unlink("leaktrail.yaml") != 0 || rmdir(directory) != 0 || (error && !strstr(error, "leaktrail.yaml")))
        abort();
    return 0;
}
