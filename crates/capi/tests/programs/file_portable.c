/* file_portable write|read DATAREP FILE: a header and block-cyclic arrays of several types, for another MPI to read. */
#include "file_forms.h"

enum { ROWS = 37, COLUMNS = 53 };

static MPI_File file;
static int is_writing;

/* Writes `expected`, or checks that the file holds it. */
static void transfer(int is_ordered, void *expected, int count, MPI_Datatype datatype, size_t size)
{
    MPI_Status status;
    void *found = calloc(count + 1, size);
    if (is_writing)
        OK((is_ordered ? MPI_File_write_ordered : MPI_File_write_all)(file, expected, count, datatype, &status));
    else
        OK((is_ordered ? MPI_File_read_ordered : MPI_File_read_all)(file, found, count, datatype, &status));
    CHECK(count_of(&status, datatype) == count);
    CHECK(is_writing || memcmp(found, expected, count * size) == 0);
    free(found);
}

/* Shows this rank's share of the array at `start`, and gives its number of elements. */
static int view_array(MPI_Offset start, MPI_Datatype element, size_t size, const char *datarep)
{
    int grid[2] = {0, 0}, cyclic[2] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC}, bytes;
    MPI_Datatype share;
    MPI_Dims_create(ranks, 2, grid);
    MPI_Type_create_darray(ranks, rank, 2, (int[]){ROWS, COLUMNS}, cyclic, (int[]){3, 5}, grid, MPI_ORDER_FORTRAN,
                           element, &share);
    MPI_Type_commit(&share);
    MPI_Type_size(share, &bytes);
    OK(MPI_File_set_view(file, start, element, share, datarep, MPI_INFO_NULL));
    MPI_Type_free(&share);
    return bytes / size;
}

#define ARRAY(type, datatype) \
    do { \
        type values[ROWS * COLUMNS]; \
        int count = view_array(start, datatype, sizeof(type), argv[2]); \
        for (int i = 0; i < count; i++) values[i] = (type)((i - 500) * 7.25 + rank); \
        transfer(0, values, count, datatype, sizeof(type)); \
        start += sizeof values + 11; \
    } while (0)

int main(int argc, char **argv)
{
    start();
    CHECK(argc == 4);
    is_writing = strcmp(argv[1], "write") == 0;
    int amode = is_writing ? MPI_MODE_CREATE | MPI_MODE_RDWR : MPI_MODE_RDONLY;
    OK(MPI_File_open(WORLD, argv[3], amode, MPI_INFO_NULL, &file));
    char header[4] = {'r', '0' + rank, ';'};
    transfer(1, header, 3, MPI_CHAR, 1);
    MPI_Offset start = 100;
    ARRAY(short, MPI_SHORT);
    ARRAY(int, MPI_INT);
    ARRAY(long long, MPI_LONG_LONG);
    ARRAY(float, MPI_FLOAT);
    ARRAY(double, MPI_DOUBLE);
    OK(MPI_File_close(&file));
    return finish();
}
