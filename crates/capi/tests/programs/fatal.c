/* Rank 1 makes a mistake under the default error handler. */
#include "check.h"

int main(void)
{
    start();
    if (rank == 1) MPI_Send_c(&rank, -5, MPI_INT, 0, 0, WORLD);
    return finish();
}
