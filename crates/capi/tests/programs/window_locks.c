/* Every mix of lockers gets through. Needs four ranks. */
#include "check.h"

static MPI_Win window;
static int *flag;

/* The others poll rank 0's flag under locks, until `writer` has had the lock to set it. */
static void pollers_let_a_writer_in(int writer, int mode, int value)
{
    for (int seen = 0, polls = 0; seen != value; polls++) {
        int writes = rank == writer && polls == 10;
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : mode, 0, 0, window);
        if (writes) MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        else MPI_Get(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
    }
    MPI_Barrier(WORLD);
}

static void lock_all_meets_exclusive_locks(void)
{
    for (int round = 0; round < 10000; round++) {
        if (rank < 2) {
            MPI_Win_lock_all(0, window);
            MPI_Win_unlock_all(window);
        } else {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 5 - rank, 0, window);
            MPI_Win_unlock(5 - rank, window);
        }
    }
    MPI_Barrier(WORLD);
}

/* Readers that had to wait for a writer, on the target's host and off it, then hold the lock together. */
static void readers_join_each_other(void)
{
    for (int round = 0; round < 40; round++) {
        int writes = rank == round % ranks;
        if (writes) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Barrier(WORLD);
        if (writes) {
            for (int flushes = 0; flushes < 5 * round; flushes++) MPI_Win_flush(0, window);
            MPI_Win_unlock(0, window);
        }
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
        MPI_Barrier(WORLD);
        MPI_Win_unlock(0, window);
    }
}

int main(void)
{
    start();
    MPI_Win_allocate(sizeof *flag, sizeof *flag, MPI_INFO_NULL, WORLD, &flag, &window);
    *flag = 0;
    MPI_Barrier(WORLD);
    for (int writer = 0; writer < ranks; writer++) {
        pollers_let_a_writer_in(writer, MPI_LOCK_EXCLUSIVE, 2 * writer + 1);
        pollers_let_a_writer_in(writer, MPI_LOCK_SHARED, 2 * writer + 2);
    }
    CHECK(rank != 0 || *flag == 2 * ranks);
    lock_all_meets_exclusive_locks();
    readers_join_each_other();
    MPI_Win_free(&window);
    return finish();
}
