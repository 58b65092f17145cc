/* Threads that share a communicator, that have their own, and that wait for each other. */
#include "check.h"
#include <pthread.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 3000, LONG = 40000 };

static MPI_Comm own[THREADS];

static void *chatter(void *argument)
{
    int thread = (long)argument, left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    int *out = malloc(LONG * sizeof *out), *in = malloc(LONG * sizeof *in), sum;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = round % 1500 < 1200 ? own[thread] : WORLD;
        int count = round % 100 ? 2 : LONG;
        out[0] = out[count - 1] = round * THREADS + thread + rank;
        MPI_Sendrecv(out, count, MPI_INT, right, thread, in, count, MPI_INT, left, thread, comm, MPI_STATUS_IGNORE);
        CHECK(in[0] == round * THREADS + thread + left && in[count - 1] == in[0]);
        if (round % 50) continue;
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, own[thread]);
        CHECK(sum == round * ranks);
    }
    free(out);
    free(in);
    return NULL;
}

static void *receive_from_self(void *value)
{
    MPI_Recv(value, 1, MPI_INT, rank, 77, own[1], MPI_STATUS_IGNORE);
    return NULL;
}

static void a_sleeping_thread_is_woken_by_its_own_process(void)
{
    pthread_t thread;
    int received = 0, sent = 5;
    CHECK(!pthread_create(&thread, NULL, receive_from_self, &received));
    usleep(20000);
    MPI_Ssend(&sent, 1, MPI_INT, rank, 77, own[1]);
    CHECK(!pthread_join(thread, NULL) && received == sent);
}

/* Rank 0 waits on one communicator for an answer that comes only once its part on two others is done. */
static void a_wait_advances_every_communicator(void)
{
    static int data[LONG];
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int sum;
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, own[0], &requests[0]);
    if (rank == 0) {
        MPI_Irecv(data, LONG, MPI_INT, 1, 0, own[2], &requests[1]);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, own[3], MPI_STATUS_IGNORE);
    }
    if (rank == 1) MPI_Ssend(data, LONG, MPI_INT, 0, 0, own[2]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 0, own[3]);
    CHECK(sum == ranks * (ranks - 1) / 2);
}

/* Rank 0 never has to wait for the stream that it receives, and the stream ends only after a match elsewhere. */
static void receives_that_never_wait_advance_every_communicator(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int matched = 0;
    if (rank == 0) MPI_Irecv(NULL, 0, MPI_INT, 1, 5, own[2], &request);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 1 && !matched; i++) {
        if (i == 1000) MPI_Issend(NULL, 0, MPI_INT, 0, 5, own[2], &request);
        if (i >= 1000) MPI_Test(&request, &matched, MPI_STATUS_IGNORE);
        MPI_Send(&matched, 1, MPI_INT, 0, 6, WORLD);
    }
    while (rank == 0 && !matched) {
        for (double end = MPI_Wtime() + 5e-6; MPI_Wtime() < end;) {}
        MPI_Recv(&matched, 1, MPI_INT, 1, 6, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void many_collectives_can_be_pending(void)
{
    enum { PENDING = 20000 };
    static MPI_Request requests[PENDING];
    static int sums[PENDING];
    if (rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 7, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < PENDING; i++) {
        sums[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, own[0], &requests[i]);
    }
    if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 7, WORLD);
    MPI_Waitall(PENDING, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < PENDING; i++) CHECK(sums[i] == i * ranks);
}

int main(void)
{
    pthread_t threads[THREADS];
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    CHECK(level == MPI_THREAD_MULTIPLE);
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &own[i]);
    for (long i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, chatter, (void *)i));
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
    a_sleeping_thread_is_woken_by_its_own_process();
    a_wait_advances_every_communicator();
    receives_that_never_wait_advance_every_communicator();
    many_collectives_can_be_pending();
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&own[i]);
    return finish();
}
