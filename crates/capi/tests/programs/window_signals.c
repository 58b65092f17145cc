/* After MPI_Win_complete or MPI_Win_post, the other side gets on although this one makes no further call. */
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

/* Far more than a transport holds. */
enum { PUTS = 300, LENGTH = 8000 };

static char memory[LENGTH], data[LENGTH];

static void flood(MPI_Win window)
{
    for (int put = 0; put < PUTS; put++) MPI_Put(data, LENGTH, MPI_CHAR, 1, 0, LENGTH, MPI_CHAR, window);
}

static void wait_outside_mpi(atomic_int *step, int wanted)
{
    while (*step < wanted) usleep(1000);
}

int main(void)
{
    MPI_Win window, shared;
    MPI_Group world, other;
    MPI_Aint size;
    atomic_int *step;
    start();
    int peer = 1 - rank, unit;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &other);
    MPI_Win_allocate_shared(sizeof *step, 1, MPI_INFO_NULL, WORLD, &step, &shared);
    MPI_Win_shared_query(shared, 0, &size, &unit, &step);
    *step = 0;
    memset(data, 7, LENGTH);
    MPI_Win_create(memory, LENGTH, 1, MPI_INFO_NULL, WORLD, &window);

    if (rank == 0) {
        MPI_Win_start(other, 0, window);
        flood(window);
        *step = 1;
        MPI_Win_complete(window);
        wait_outside_mpi(step, 2);

        MPI_Win_lock(MPI_LOCK_SHARED, 1, MPI_MODE_NOCHECK, window);
        flood(window);
        *step = 3;
        MPI_Win_post(other, 0, window);
        wait_outside_mpi(step, 4);
        MPI_Win_unlock(1, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_post(other, 0, window);
        wait_outside_mpi(step, 1);
        MPI_Win_wait(window);
        CHECK(memcmp(memory, data, LENGTH) == 0);
        *step = 2;

        wait_outside_mpi(step, 3);
        MPI_Win_start(other, 0, window);
        *step = 4;
        MPI_Win_complete(window);
    }
    MPI_Win_free(&window);
    MPI_Win_free(&shared);
    return finish();
}
