/* 2 ranks, with the progress thread. Rank 0 starts operations and then makes no MPI call until rank 1 signals that they
   have finished, so without that thread the job never ends. */
#include "check.h"
#include <signal.h>
#include <unistd.h>

enum { COUNT = 1 << 20 };

static double data[2 * COUNT], sum[COUNT];

int main(void)
{
    MPI_Request requests[2];
    MPI_Datatype sparse;
    sigset_t finished;
    int pid = getpid(), number;

    start();
    /* The library's thread exists already: if it took this signal, the process would die of it. */
    sigemptyset(&finished);
    sigaddset(&finished, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &finished, NULL);
    MPI_Bcast(&pid, 1, MPI_INT, 0, WORLD);
    MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &sparse);
    MPI_Type_commit(&sparse);
    for (int i = 0; i < 2 * COUNT; i++) data[i] = rank ? 0 : i;
    for (int i = 0; i < COUNT; i++) sum[i] = i + rank;
    usleep(20000); /* long enough for the thread to fall asleep */

    MPI_Iallreduce(MPI_IN_PLACE, sum, COUNT, MPI_DOUBLE, MPI_SUM, WORLD, &requests[0]);
    if (rank == 0) {
        MPI_Isend(data, 1, sparse, 1, 0, WORLD, &requests[1]);
        CHECK(!sigwait(&finished, &number));
    } else {
        MPI_Irecv(data, 1, sparse, 0, 0, WORLD, &requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 1) CHECK(!kill(pid, SIGUSR1));
    for (int i = 0; i < COUNT; i++) CHECK(sum[i] == 2 * i + 1 && data[2 * i] == 2 * i);
    MPI_Type_free(&sparse);
    return finish();
}
