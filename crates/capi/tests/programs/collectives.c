/* The conversions that collectives need: forms, wide arrays, ignored arguments and the program's operations. 3 ranks. */
#include "check.h"

static MPI_Datatype digits;

/* Appends decimal digits, which does not commute. */
static void append(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int *left = in, *right = inout;
    CHECK(*type == digits);
    for (int i = 0; i < 2 * *count; i += 2) {
        right[i] += left[i] * right[i + 1];
        right[i + 1] *= left[i + 1];
    }
}

static void three_forms(void)
{
    MPI_Request request;
    MPI_Op op;
    int mine[2] = {rank + 1, 10}, all[3][2];
    MPI_Type_contiguous(2, MPI_INT, &digits);
    MPI_Type_commit(&digits);
    MPI_Op_create(append, 0, &op);
    MPI_Allreduce(mine, all[0], 1, digits, op, WORLD);
    MPI_Iallreduce(mine, all[1], 1, digits, op, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce_init_c(mine, all[2], 1, digits, op, WORLD, MPI_INFO_NULL, &request);
    MPI_Op_free(&op);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK(all[0][0] == 123 && all[1][0] == 123 && all[2][0] == 123);
}

static void ignored_arguments(void)
{
    MPI_Count counts[3] = {1, 1, 1};
    MPI_Aint places[3] = {2, 1, 0};
    int all[3] = {-1, -1, 0};
    if (rank == 0) MPI_Gatherv_c(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all, counts, places, MPI_INT, 0, WORLD);
    else MPI_Gatherv_c(&rank, 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, WORLD);
    CHECK(rank != 0 || (all[0] == 2 && all[1] == 1 && all[2] == 0));
}

static void neighbours(void)
{
    MPI_Comm line;
    int periodic = 0, left, right, got[2] = {-1, -1};
    MPI_Cart_create(WORLD, 1, &ranks, &periodic, 0, &line);
    MPI_Cart_shift(line, 0, 1, &left, &right);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, got, 1, MPI_INT, line);
    CHECK(left == (rank == 0 ? MPI_PROC_NULL : rank - 1) && got[0] == rank - 1);
    CHECK(right == (rank == 2 ? MPI_PROC_NULL : rank + 1) && got[1] == (rank == 2 ? -1 : rank + 1));
    MPI_Comm_free(&line);
}

int main(void)
{
    start();
    three_forms();
    ignored_arguments();
    neighbours();
    return finish();
}
