/* The heat equation on a square whose edges are held at zero, by explicit finite differences.
 *
 *     mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat [POINTS [STEPS]]
 *
 * The ranks form a grid. Each owns a tile, and before every step swaps the tile's edges with its four neighbours.
 * The start is one arch of a sine in each direction. A step only scales that shape, by a known factor, so the program
 * can check every point of its answer. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const double PI = 3.14159265358979323846;
static const double RATE = 0.2; /* diffusivity * dt / dx^2; the scheme is stable up to 0.25 */
static const double TOLERANCE = 1e-10;

enum { Y, X };

/* A tile's values are stored by rows, inside a border of one point that holds the neighbours' edges. */
struct tile {
    MPI_Comm grid;
    int points;            /* along a side of the whole square */
    int shape[2];          /* ranks along each axis */
    int first[2], size[2]; /* which points are this rank's */
    int before[2], after[2];
    MPI_Datatype edge[2]; /* what crosses each axis: a row, and a column */
};

static size_t at(const struct tile *tile, int y, int x)
{
    return (size_t)y * (tile->size[X] + 2) + x;
}

static struct tile make_tile(int points)
{
    struct tile tile = {.points = points};
    int ranks, rank, place[2], periodic[2] = {0, 0};
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, tile.shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, tile.shape, periodic, 1, &tile.grid);
    MPI_Comm_rank(tile.grid, &rank);
    MPI_Cart_coords(tile.grid, rank, 2, place);
    for (int axis = Y; axis <= X; axis++) {
        tile.first[axis] = (long)points * place[axis] / tile.shape[axis];
        tile.size[axis] = (long)points * (place[axis] + 1) / tile.shape[axis] - tile.first[axis];
        MPI_Cart_shift(tile.grid, axis, 1, &tile.before[axis], &tile.after[axis]);
    }
    MPI_Type_contiguous(tile.size[X], MPI_DOUBLE, &tile.edge[Y]);
    MPI_Type_vector(tile.size[Y], 1, tile.size[X] + 2, MPI_DOUBLE, &tile.edge[X]);
    MPI_Type_commit(&tile.edge[Y]);
    MPI_Type_commit(&tile.edge[X]);
    return tile;
}

/* At the square's edge the neighbour is MPI_PROC_NULL, and the border stays zero. */
static void exchange_edges(const struct tile *tile, double *heat)
{
    MPI_Request requests[8], *request = requests;
    for (int axis = Y; axis <= X; axis++) {
        size_t stride = axis == Y ? at(tile, 1, 0) : at(tile, 0, 1);
        double *first = heat + at(tile, 1, 1), *last = first + (tile->size[axis] - 1) * stride;
        MPI_Irecv(first - stride, 1, tile->edge[axis], tile->before[axis], 0, tile->grid, request++);
        MPI_Irecv(last + stride, 1, tile->edge[axis], tile->after[axis], 0, tile->grid, request++);
        MPI_Isend(first, 1, tile->edge[axis], tile->before[axis], 0, tile->grid, request++);
        MPI_Isend(last, 1, tile->edge[axis], tile->after[axis], 0, tile->grid, request++);
    }
    MPI_Status statuses[8];
    MPI_Waitall(8, requests, statuses);
}

static void diffuse(const struct tile *tile, const double *restrict heat, double *restrict next)
{
    size_t row = at(tile, 1, 0);
    for (int y = 1; y <= tile->size[Y]; y++)
        for (size_t i = at(tile, y, 1); i <= at(tile, y, tile->size[X]); i++)
            next[i] = heat[i] + RATE * (heat[i - row] + heat[i + row] + heat[i - 1] + heat[i + 1] - 4 * heat[i]);
}

static double arch(const struct tile *tile, int y, int x)
{
    double angle = PI / (tile->points + 1);
    return sin(angle * (tile->first[Y] + y)) * sin(angle * (tile->first[X] + x));
}

/* The largest distance, over all ranks, from an arch of this height. */
static double largest_error(const struct tile *tile, const double *heat, double height)
{
    double error = 0;
    for (int y = 1; y <= tile->size[Y]; y++)
        for (int x = 1; x <= tile->size[X]; x++) {
            double distance = fabs(heat[at(tile, y, x)] - height * arch(tile, y, x));
            error = isnan(distance) ? INFINITY : fmax(error, distance);
        }
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, tile->grid);
    return error;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int points = argc > 1 ? atoi(argv[1]) : 256, steps = argc > 2 ? atoi(argv[2]) : 5000;
    if (points < ranks || steps < 1) {
        if (rank == 0) fprintf(stderr, "usage: heat [POINTS [STEPS]], with at least %d points and 1 step\n", ranks);
        MPI_Finalize();
        return 2;
    }

    struct tile tile = make_tile(points);
    size_t count = at(&tile, tile.size[Y] + 2, 0);
    double *heat = calloc(count, sizeof *heat), *next = calloc(count, sizeof *next);
    if (!heat || !next) {
        fprintf(stderr, "heat: no memory for %zu points\n", count);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int y = 1; y <= tile.size[Y]; y++)
        for (int x = 1; x <= tile.size[X]; x++) heat[at(&tile, y, x)] = arch(&tile, y, x);

    double start = MPI_Wtime();
    for (int step = 0; step < steps; step++) {
        exchange_edges(&tile, heat);
        diffuse(&tile, heat, next);
        double *old = heat;
        heat = next;
        next = old;
    }
    double seconds = MPI_Wtime() - start;

    double height = pow(1 - 4 * RATE * (1 - cos(PI / (points + 1))), steps);
    double error = largest_error(&tile, heat, height);
    if (rank == 0) {
        printf("%d x %d points on %d x %d ranks: %d steps in %.3f s\n", points, points, tile.shape[Y], tile.shape[X],
               steps, seconds);
        printf("the peak cooled from 1 to %.6f; the largest error is %.1e: %s\n", height, error,
               error < TOLERANCE ? "correct" : "WRONG");
    }

    free(heat);
    free(next);
    MPI_Type_free(&tile.edge[Y]);
    MPI_Type_free(&tile.edge[X]);
    MPI_Comm_free(&tile.grid);
    MPI_Finalize();
    return error < TOLERANCE ? 0 : 1;
}
