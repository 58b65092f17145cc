/* A collective access fails on all ranks if its aggregator cannot get memory for a stripe. */
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

enum { APART = 128 << 20, SPARE = 32 << 20 };

static rlim_t address_space(void)
{
    unsigned long pages;
    FILE *status = fopen("/proc/self/statm", "r");
    CHECK(status && fscanf(status, "%lu", &pages) == 1);
    fclose(status);
    return pages * sysconf(_SC_PAGESIZE);
}

int main(void)
{
    MPI_File file;
    MPI_Info hints;
    struct rlimit usual;
    start();
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_nodes", "1");
    MPI_Info_set(hints, "cb_buffer_size", "536870912");
    MPI_Info_set(hints, "romio_cb_read", "enable");
    MPI_Info_set(hints, "romio_cb_write", "enable");
    int amode = MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, value = rank + 1;
    CHECK(MPI_File_open(WORLD, "sparse", amode, hints, &file) == MPI_SUCCESS);
    MPI_Offset offset = (MPI_Offset)rank * APART;
    CHECK(MPI_File_write_at(file, offset, &value, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);

    getrlimit(RLIMIT_AS, &usual);
    if (rank == 0) CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){address_space() + SPARE, usual.rlim_max}) == 0);
    CHECK(class_of(MPI_File_write_at_all(file, offset, &value, 1, MPI_INT, MPI_STATUS_IGNORE)) == MPI_ERR_NO_MEM);
    CHECK(class_of(MPI_File_read_at_all(file, offset, &value, 1, MPI_INT, MPI_STATUS_IGNORE)) == MPI_ERR_NO_MEM);
    CHECK(setrlimit(RLIMIT_AS, &usual) == 0);

    CHECK(MPI_File_read_at_all(file, rank * sizeof value, &value, 1, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(value == (rank == 0));
    CHECK(MPI_File_close(&file) == MPI_SUCCESS);
    return finish();
}
