/* Two MPI ranks exchange a message large enough for a rendezvous. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static int sent[1 << 18], received[1 << 18];
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sent[0] = 40 + rank;
    MPI_Sendrecv(sent, 1 << 18, MPI_INT, !rank, 0, received, 1 << 18, MPI_INT, !rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    printf("rank %d got %d\n", rank, received[0]);
    return MPI_Finalize();
}
