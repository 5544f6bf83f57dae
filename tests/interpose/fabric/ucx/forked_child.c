/* A forked child forgets a context and a descriptor, and ends by _exit. */
#include <ucp/api/ucp.h>

#include "support.h"

int main(void)
{
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    pid_t child = fork();

    if (child == 0)
        _exit(ucp_init(&features, NULL, &context) != UCS_OK || NULL_FD() < 0);
    return exit_status(child);
}
