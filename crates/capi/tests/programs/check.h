/* What the test programs share. Each prints "passed" on every rank, or ends the job at the first check that fails. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define WORLD MPI_COMM_WORLD

static int rank, ranks;

static inline int class_of(int code)
{
    int class;
    CHECK(MPI_Error_class(code, &class) == MPI_SUCCESS);
    return class;
}

static inline void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
}

static inline int finish(void)
{
    CHECK(MPI_Finalize() == MPI_SUCCESS);
    puts("passed");
    return 0;
}
