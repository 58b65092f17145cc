/* What a transport with small buffers finds hard: all ranks send to all at once, on several lanes, from threads. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 3, LONGEST = 300000, ROUNDS = 40, BURST = 5000 };

static unsigned char byte_of(int from, int round, int at) { return from * 31 + round * 7 + at + at / 251; }

static void *trade(void *comm)
{
    unsigned char *out = malloc(LONGEST), *in = malloc(LONGEST);
    MPI_Request *sends = malloc(ranks * sizeof *sends);
    for (int round = 0; round < ROUNDS; round++) {
        int length = round % 4 == 3 ? LONGEST - round : round * 1700;
        for (int at = 0; at < length; at++) out[at] = byte_of(rank, round, at);
        for (int to = 0; to < ranks; to++) MPI_Isend(out, length, MPI_BYTE, to, 0, *(MPI_Comm *)comm, &sends[to]);
        for (int from = 0; from < ranks; from++) {
            MPI_Recv(in, length, MPI_BYTE, from, 0, *(MPI_Comm *)comm, MPI_STATUS_IGNORE);
            for (int at = 0; at < length; at++) CHECK(in[at] == byte_of(from, round, at));
        }
        for (int to = 0; to < ranks; to++) MPI_Wait(&sends[to], MPI_STATUS_IGNORE);
    }
    free(out), free(in), free(sends);
    return NULL;
}

/* Short nonblocking sends may be held back. They keep their place among the others. */
static void send_a_burst(void)
{
    int numbers[BURST], heard, next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    MPI_Request sends[BURST];
    for (int at = 0; at < BURST; at++) {
        numbers[at] = at, sends[at] = MPI_REQUEST_NULL;
        if (at % 700 == 699) MPI_Send(&numbers[at], 1, MPI_INT, next, 0, WORLD);
        else MPI_Isend(&numbers[at], 1, MPI_INT, next, 0, WORLD, &sends[at]);
        if (at % 9 == 4 && sends[at] != MPI_REQUEST_NULL) MPI_Request_free(&sends[at]);
    }
    for (int at = 0; at < BURST; at++) {
        MPI_Recv(&heard, 1, MPI_INT, last, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(heard == at);
    }
    for (int at = 0; at < BURST; at++) MPI_Wait(&sends[at], MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

int main(void)
{
    pthread_t threads[THREADS];
    MPI_Comm comms[THREADS];
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    for (int at = 0; at < THREADS; at++) {
        MPI_Comm_dup(WORLD, &comms[at]);
        CHECK(!pthread_create(&threads[at], NULL, trade, &comms[at]));
    }
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    send_a_burst();
    return finish();
}
