/* A program's own MPI_ functions replace the library's, which never calls them. */
#include "check.h"

static int sends, barriers;

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    sends++;
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

int main(void)
{
    int got;
    start();
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Recv(&got, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&got, 1, MPI_INT, 0, WORLD);
    MPI_Barrier(WORLD);
    finish();
    CHECK(sends == 1 && barriers == 1 && got == 1);
    return 0;
}
