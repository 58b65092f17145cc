/* block_cyclic_write FILE ORDER BLOCK
 *
 * Writes a square matrix of doubles, dealt to the ranks in blocks of BLOCK x BLOCK as ScaLAPACK deals it, with one
 * MPI_File_write_all. Prints the seconds that the slowest rank took to open a new file, set the view, write and close.
 * Nothing is synced, so this measures the library and the page cache, not the disk. Rank 0 then checks every number in
 * the file without MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 3 };

static int rank, ranks, order, block;

static void require(int condition, const char *what)
{
    if (condition) return;
    fprintf(stderr, "block_cyclic_write: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Each element's value is its place in the column-major file. Gives the number that this rank has. */
static int fill(double *share, const int grid[2])
{
    int count = 0;
    for (long column = 0; column < order; column++)
        for (long row = 0; row < order && column / block % grid[1] == rank % grid[1]; row++)
            if (row / block % grid[0] == rank / grid[1]) share[count++] = column * order + row;
    return count;
}

static void verify(const char *name)
{
    FILE *file = fopen(name, "rb");
    double *values = malloc(order * sizeof *values);
    require(file && values, "cannot read the file back");
    for (long column = 0; column < order; column++) {
        require(fread(values, sizeof *values, order, file) == (size_t)order, "the file is too short");
        for (long row = 0; row < order; row++) require(values[row] == column * order + row, "a number is wrong");
    }
    require(fgetc(file) == EOF, "the file is too long");
    fclose(file);
    free(values);
}

static double timed_write(const char *name, const double *share, int count, MPI_Datatype filetype)
{
    MPI_File file;
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_DOUBLE, filetype, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, share, count, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

int main(int argc, char **argv)
{
    int grid[2] = {0, 0}, cyclic[2] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    require(argc == 4, "usage: block_cyclic_write FILE ORDER BLOCK");
    order = atoi(argv[2]);
    block = atoi(argv[3]);
    require(order > 0 && order <= 46340 && block > 0, "ORDER must be 1 to 46340, and BLOCK at least 1");
    MPI_Dims_create(ranks, 2, grid);
    double *share = malloc((size_t)order * order * sizeof *share);
    require(share != NULL, "out of memory");

    int sizes[2] = {order, order}, blocks[2] = {block, block}, count = fill(share, grid);
    MPI_Datatype filetype;
    MPI_Type_create_darray(ranks, rank, 2, sizes, cyclic, blocks, grid, MPI_ORDER_FORTRAN, MPI_DOUBLE, &filetype);
    MPI_Type_commit(&filetype);
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double seconds = timed_write(argv[1], share, count, filetype);
        if (rank != 0) continue;
        if (repeat == REPEATS - 1) verify(argv[1]);
        remove(argv[1]);
        printf("%.6f\n", seconds);
    }
    MPI_Type_free(&filetype);
    free(share);
    MPI_Finalize();
    return 0;
}
