/* A PMPI tool, which counts communicators. */
#include <mpi.h>
#include <stdio.h>

static int made, freed;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    int result = PMPI_Comm_dup(comm, copy);

    made++;
    return result;
}

int MPI_Comm_free(MPI_Comm *comm)
{
    freed++;
    return PMPI_Comm_free(comm);
}

int MPI_Finalize(void)
{
    printf("made %d, freed %d\n", made, freed);
    return PMPI_Finalize();
}
