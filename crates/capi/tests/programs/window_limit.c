/* Under a limit on file sizes, windows are shared while they fit, and their space is used again. */
#include <sys/resource.h>

#include "check.h"

enum { LIMIT = 128 << 20, PART = 1 << 20 };

static MPI_Win share(char mark)
{
    MPI_Win window;
    MPI_Aint size;
    char *part;
    int unit, next = (rank + 1) % ranks;
    MPI_Win_allocate_shared(PART, 1, MPI_INFO_NULL, WORLD, &part, &window);
    part[0] = part[PART - 1] = mark + rank;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, next, &size, &unit, &part);
    CHECK(part[0] == mark + next && part[PART - 1] == mark + next);
    return window;
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    start();
    MPI_Win old = share(0);
    for (char round = 1; round < 30; round++) {
        MPI_Win new = share(round);
        MPI_Win_free(&old);
        old = new;
    }
    MPI_Win_free(&old);

    char *part;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int code = MPI_Win_allocate_shared(rank ? 0 : LIMIT / 2, 1, MPI_INFO_NULL, WORLD, &part, &old);
    CHECK(rank ? class_of(code) == MPI_ERR_RMA_SHARED : code != MPI_SUCCESS);
    code = MPI_Win_allocate(rank ? 0 : (MPI_Aint)1 << 46, 1, MPI_INFO_NULL, WORLD, &part, &old);
    CHECK(class_of(code) == MPI_ERR_NO_MEM);
    return finish();
}
