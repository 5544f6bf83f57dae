/* What a later release of a library might add. All but the query acquire or release something. */
struct ibv_x *ibv_make_x(void);
int ibv_destroy_x(struct ibv_x *x);
int ibv_query_x(struct ibv_x *x);

struct fid_x;
static inline int fi_x(struct fid_x **x)
{
    return !x;
}
