/* Windows over a network library: its locks exclude, its atomics count, and threads flush each other's puts. */
#include "check.h"
#include <pthread.h>
#include <stdint.h>

enum { ROUNDS = 50, THREADS = 3, BLOCK = 3000 };

static MPI_Win window;

static void *allocate(MPI_Aint size, const char *granularity)
{
    MPI_Info info;
    void *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_accumulate_granularity", granularity);
    MPI_Win_allocate(size, 1, info, WORLD, &memory, &window);
    MPI_Info_free(&info);
    memset(memory, 0, size);
    MPI_Barrier(WORLD);
    return memory;
}

/* Writers raise two counts one after the other, which readers must never see apart. Rank 0 locks itself. */
static void locks_exclude(void)
{
    int *counts = allocate(2 * sizeof(int), "0");
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int seen[2], writes = (round + rank) % 2;
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
        for (int which = 0; which < 2; which++) {
            MPI_Get(&seen[which], 1, MPI_INT, 0, which * sizeof(int), 1, MPI_INT, window);
            MPI_Win_flush(0, window);
            seen[which] += writes;
            if (writes) MPI_Put(&seen[which], 1, MPI_INT, 0, which * sizeof(int), 1, MPI_INT, window);
        }
        MPI_Win_unlock(0, window);
        CHECK(seen[0] == seen[1]);
    }
    MPI_Barrier(WORLD);
    CHECK(rank != 0 || counts[1] == ROUNDS * ranks);
    MPI_Win_free(&window);
}

static void atomics_count(MPI_Aint size, const char *granularity)
{
    struct { int64_t wide, swapped, highest; double real; int32_t narrow; } *all = allocate(size, granularity);
    int64_t one = 1, tickets = 0, expected = 0, old;
    int32_t less = -1;
    double half = 0.5;
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t ticket;
        MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
        MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, 24, 1, MPI_DOUBLE, MPI_SUM, window);
        MPI_Accumulate(&less, 1, MPI_INT32_T, 0, 32, 1, MPI_INT32_T, MPI_SUM, window);
        for (;; expected = old) {
            int64_t next = expected + 1;
            MPI_Compare_and_swap(&next, &expected, &old, MPI_INT64_T, 0, 8, window);
            MPI_Win_flush_local(0, window);
            if (old == expected) break;
        }
        MPI_Accumulate(&ticket, 1, MPI_INT64_T, 0, 16, 1, MPI_INT64_T, MPI_MAX, window);
        MPI_Win_flush(0, window);
        tickets += ticket;
    }
    MPI_Win_unlock_all(window);
    MPI_Allreduce(MPI_IN_PLACE, &tickets, 1, MPI_INT64_T, MPI_SUM, WORLD);
    int total = ROUNDS * ranks;
    CHECK(tickets == total * (total - 1) / 2);
    CHECK(rank != 0 || (all->wide == total && all->swapped == total && all->highest == total - 1));
    CHECK(rank != 0 || (all->real == total / 2.0 && all->narrow == -total));
    MPI_Win_free(&window);
}

/* A card may refuse memory that cannot be written. */
static void puts_from_constant_data(void)
{
    static const char constant[300000] = {1, [150000] = 2, [299999] = 3};
    char *memory = allocate(sizeof constant, "0");
    MPI_Win_fence(0, window);
    MPI_Put(constant, sizeof constant, MPI_CHAR, (rank + 1) % ranks, 0, sizeof constant, MPI_CHAR, window);
    MPI_Win_fence(0, window);
    CHECK(memcmp(memory, constant, sizeof constant) == 0);
    MPI_Win_free(&window);
}

/* Its last put is left for another thread to flush. */
static void *put_and_get(void *argument)
{
    static char blocks[THREADS][BLOCK];
    int thread = (intptr_t)argument, next = (rank + 1) % ranks;
    char back[BLOCK];
    for (int round = ROUNDS;; round--) {
        memset(blocks[thread], round + thread + 1, BLOCK);
        MPI_Put(blocks[thread], BLOCK, MPI_CHAR, next, thread * BLOCK, BLOCK, MPI_CHAR, window);
        if (round == 0) return NULL;
        MPI_Request request;
        MPI_Win_flush(next, window);
        MPI_Rget(back, BLOCK, MPI_CHAR, next, thread * BLOCK, BLOCK, MPI_CHAR, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(memcmp(back, blocks[thread], BLOCK) == 0);
    }
}

static void threads_share_a_window(void)
{
    char *memory = allocate(THREADS * BLOCK, "0");
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, window);
    for (intptr_t thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, put_and_get, (void *)thread);
    for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
    MPI_Win_flush((rank + 1) % ranks, window);
    MPI_Barrier(WORLD);
    MPI_Win_sync(window);
    for (int byte = 0; byte < THREADS * BLOCK; byte++) CHECK(memory[byte] == byte / BLOCK + 1);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void *count_tickets(void *sum)
{
    int64_t one = 1, ticket;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM, window);
        MPI_Win_flush_local(0, window);
        *(int64_t *)sum += ticket;
    }
    return NULL;
}

static void *raise_under_lock(void *argument)
{
    int target = (intptr_t)argument;
    for (int round = 0; target < ranks && round < ROUNDS / 5; round++) {
        int64_t count;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
        MPI_Get(&count, 1, MPI_INT64_T, target, 8, 1, MPI_INT64_T, window);
        MPI_Win_flush(target, window);
        count++;
        MPI_Put(&count, 1, MPI_INT64_T, target, 8, 1, MPI_INT64_T, window);
        MPI_Win_unlock(target, window);
    }
    return NULL;
}

/* All threads count on rank 0's first word, and then each locks a rank of its own to raise that one's second. */
static void threads_count_and_lock(void)
{
    int64_t *words = allocate(2 * sizeof *words, "8"), sums[THREADS] = {0}, sum = 0, total = ROUNDS * THREADS * ranks;
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, window);
    for (int thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, count_tickets, &sums[thread]);
    for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL), sum += sums[thread];
    MPI_Win_unlock_all(window);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, WORLD);
    CHECK(sum == total * (total - 1) / 2);
    for (intptr_t thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, raise_under_lock, (void *)thread);
    for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
    MPI_Barrier(WORLD);
    CHECK(rank >= THREADS || words[1] == ROUNDS / 5 * ranks);
    MPI_Win_free(&window);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    locks_exclude();
    atomics_count(64, "0");
    atomics_count(64, "4096");
    atomics_count(4096, "8");
    puts_from_constant_data();
    threads_share_a_window();
    threads_count_and_lock();
    return finish();
}
