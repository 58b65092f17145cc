/* Alltoalls of 1 KiB blocks, enough of them to go round every ring, within 8 MiB of memory (PSS) a rank.
   With an argument, rank 0 prints the largest figure. */
#include "check.h"

enum { WORDS = 1024 / sizeof(int), ROUNDS = 20, LIMIT_KIB = 8 << 10 };

static long proportional_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    CHECK(file);
    while (fgets(line, sizeof line, file)) sscanf(line, "Pss: %ld", &kib);
    fclose(file);
    return kib;
}

int main(int argc, char **argv)
{
    (void)argv;
    start();
    int *out = malloc(ranks * WORDS * sizeof *out), *in = malloc(ranks * WORDS * sizeof *in);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < ranks * WORDS; i++) out[i] = rank * ranks * WORDS + i + round;
        MPI_Alltoall(out, WORDS, MPI_INT, in, WORDS, MPI_INT, WORLD);
        for (size_t i = 0; i < ranks * WORDS; i++)
            CHECK(in[i] == (int)((i / WORDS * ranks + rank) * WORDS + i % WORDS + round));
    }
    MPI_Barrier(WORLD);
    long kib = proportional_kib(), most;
    MPI_Allreduce(&kib, &most, 1, MPI_LONG, MPI_MAX, WORLD);
    if (argc > 1 && rank == 0) printf("%d ranks: at most %ld KiB of PSS a rank\n", ranks, most);
    CHECK(0 < kib && kib <= LIMIT_KIB);
    return finish();
}
