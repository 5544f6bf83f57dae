/* One rank of a job. With WITH_MPI it asks MPI for its rank, and otherwise reads the variable RANK.
 * In the arguments, RANKS is a string of digits or `*`:
 *
 *     NAME:RANKS:COUNT  a test that leaks so many descriptors on those ranks
 *     crash=RANKS       kills those ranks
 *     sleep=RANKS       last of all, delays their exit by four seconds
 */
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "support.h"

NOINLINE void open_peer(void)
{
    NULL_FD();
}

static int applies(const char *ranks, int rank)
{
    return *ranks == '*' || strchr(ranks, '0' + rank);
}

int main(int argc, char **argv)
{
    const char *variable = getenv("RANK");
    int rank = variable ? to_int(variable) : 0;
    char name[32], ranks[32], count[32];

#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    for (int i = 1; i < argc; i++) {
        if (sscanf(argv[i], "crash=%31s", ranks) == 1 && applies(ranks, rank))
            raise(SIGKILL);
        if (sscanf(argv[i], "%31[^:]:%31[^:]:%31s", name, ranks, count) != 3)
            continue;
        leaktrail_test_begin(name);
        for (int left = to_int(count); left > 0 && applies(ranks, rank); left--)
            open_peer();
        leaktrail_test_end();
    }
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    if (sscanf(argv[argc - 1], "sleep=%31s", ranks) == 1 && applies(ranks, rank))
        sleep(4);
    return 0;
}
