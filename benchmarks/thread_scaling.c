/* Two threads, each exchanging messages with its own rank on its own communicator, against one thread.
 *
 *   mpicc -O2 -pthread benchmarks/thread_scaling.c -o thread_scaling && mpiexec -n 1 ./thread_scaling
 *
 * One and two threads take turns, and the ratio is the median over those turns. The exit status is 1 below the goal.
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 2, WINDOW = 64, WINDOWS = 8000, TURNS = 21 };
#define GOAL 1.7

static MPI_Comm comms[THREADS];
static pthread_barrier_t gate;

static void exchange(MPI_Comm comm)
{
    long out[WINDOW], in[WINDOW];
    MPI_Request requests[2 * WINDOW];
    int me;
    MPI_Comm_rank(comm, &me);
    for (long window = 0; window < WINDOWS; window++) {
        for (int i = 0; i < WINDOW; i++) MPI_Irecv(&in[i], 1, MPI_LONG, me, 0, comm, &requests[i]);
        for (int i = 0; i < WINDOW; i++) {
            out[i] = window + i;
            MPI_Isend(&out[i], 1, MPI_LONG, me, 0, comm, &requests[WINDOW + i]);
        }
        MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < WINDOW; i++)
            if (in[i] != window + i) MPI_Abort(comm, 2);
    }
}

static void pin_to_nth_core(const cpu_set_t *allowed, int n)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, allowed) && n-- == 0) CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void *second_thread(void *allowed)
{
    pin_to_nth_core(allowed, 1);
    for (int turn = 0; turn < TURNS; turn++) {
        pthread_barrier_wait(&gate);
        exchange(comms[1]);
        pthread_barrier_wait(&gate);
    }
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, TURNS, sizeof *values, ascending);
    return values[TURNS / 2];
}

int main(void)
{
    double alone[TURNS], together[TURNS], ratios[TURNS], millions = WINDOWS * WINDOW / 1e6;
    cpu_set_t allowed;
    pthread_t thread;
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (level < MPI_THREAD_MULTIPLE || CPU_COUNT(&allowed) < THREADS) {
        fprintf(stderr, "this needs MPI_THREAD_MULTIPLE, and two cores for the rank\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    pthread_barrier_init(&gate, NULL, THREADS);
    pthread_create(&thread, NULL, second_thread, &allowed);
    pin_to_nth_core(&allowed, 0);
    for (int turn = 0; turn < TURNS; turn++) {
        double start = MPI_Wtime();
        exchange(comms[0]);
        double middle = MPI_Wtime();
        pthread_barrier_wait(&gate);
        exchange(comms[0]);
        pthread_barrier_wait(&gate);
        alone[turn] = millions / (middle - start);
        together[turn] = THREADS * millions / (MPI_Wtime() - middle);
        ratios[turn] = together[turn] / alone[turn];
    }
    pthread_join(thread, NULL);
    double ratio = median(ratios);
    printf("million messages a second: one thread %.1f, two threads %.1f; ratio %.2f, goal %.1f\n", median(alone),
           median(together), ratio, GOAL);
    MPI_Finalize();
    return ratio < GOAL;
}
