/* Loads libraries. It is not linked with UCX. */
#include "cases.h"

/* The arguments are dlopen's flags, and the argument for the plugin's main. */
CASE(plugin_twice)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen("./plugin.so", to_int(arguments[0]));

        CHECK(plugin && ((int (*)(int, char **))dlsym(plugin, "main"))(2, arguments) == 0);
        CHECK(dlclose(plugin) == 0);
    }
}

CASE(load)
{
    CHECK(dlopen(arguments[0], RTLD_NOW));
}

CASE(another_namespace)
{
    CHECK(dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW));
}
