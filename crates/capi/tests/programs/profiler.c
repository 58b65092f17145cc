/* A program's own MPI_ functions replace the library's, which never calls them: not from collectives, constructors,
 * combined calls or MPI_Finalize, and not from one form of a call to another. */
#include "check.h"

static char seen[512];

#define WRAP(name, parameters, arguments) \
    int MPI_##name parameters { strcat(seen, #name " "); return PMPI_##name arguments; }

WRAP(Init, (int *argc, char ***argv), (argc, argv))
WRAP(Init_thread, (int *argc, char ***argv, int level, int *provided), (argc, argv, level, provided))
WRAP(Comm_rank, (MPI_Comm c, int *rank), (c, rank))
WRAP(Comm_size, (MPI_Comm c, int *size), (c, size))
WRAP(Comm_dup, (MPI_Comm c, MPI_Comm *copy), (c, copy))
WRAP(Comm_free, (MPI_Comm *c), (c))
WRAP(Send, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c), (b, n, t, to, tag, c))
WRAP(Send_c, (const void *b, MPI_Count n, MPI_Datatype t, int to, int tag, MPI_Comm c), (b, n, t, to, tag, c))
WRAP(Recv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s), (b, n, t, from, tag, c, s))
WRAP(Irecv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *r), (b, n, t, from, tag, c, r))
WRAP(Wait, (MPI_Request *r, MPI_Status *s), (r, s))
WRAP(Waitall, (int n, MPI_Request *r, MPI_Status *s), (n, r, s))
WRAP(Barrier, (MPI_Comm c), (c))
WRAP(Bcast, (void *b, int n, MPI_Datatype t, int root, MPI_Comm c), (b, n, t, root, c))
WRAP(Allreduce, (const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c), (in, out, n, t, op, c))
WRAP(Finalize, (void), ())

int main(void)
{
    int got;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Status status;
    start();
    MPI_Comm_dup(WORLD, &copy);
    MPI_Irecv(&got, 1, MPI_INT, 1 - rank, 0, copy, &request);
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, copy);
    MPI_Waitall(1, &request, &status);
    MPI_Send_c(&rank, 1, MPI_INT, 1 - rank, 0, copy);
    MPI_Recv(&got, 1, MPI_INT, 1 - rank, 0, copy, &status);
    MPI_Sendrecv_replace(&got, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, copy, &status);
    MPI_Allreduce(MPI_IN_PLACE, &got, 1, MPI_INT, MPI_SUM, copy);
    MPI_Bcast(&got, 1, MPI_INT, 0, copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
    finish();
    CHECK(got == 1);
    CHECK(!strcmp(seen, "Init Comm_rank Comm_size Comm_dup Irecv Send Waitall Send_c Recv Allreduce Bcast Barrier "
                        "Comm_free Finalize "));
    return 0;
}
