/* A library with one of UCX's symbols. */
int ucp_init_version(void)
{
    return 1;
}
