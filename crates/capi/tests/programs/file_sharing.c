/* Ranks and threads that use one file at once: the shared pointer, atomic mode, and overlapping collectives. */
#include <pthread.h>
#include <unistd.h>

#include "file_forms.h"

enum { THREADS = 3, RECORDS = 200, PIECES = 64, ROUNDS = 50 };

static MPI_File file;

static void in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = rank * THREADS + i;
        CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Barrier(WORLD);
}

static void *append_records(void *writer)
{
    for (int i = 0; i < RECORDS; i++) {
        int record[2] = {*(int *)writer, i};
        OK(write_in(i % 2 ? SHARED : ISHARED, file, record, 2, MPI_STATUS_IGNORE));
    }
    return NULL;
}

static void check_no_record_is_lost(void)
{
    int total = ranks * THREADS * RECORDS, (*records)[2] = calloc(total + 1, sizeof *records);
    int *seen = calloc(ranks * THREADS, sizeof *seen);
    MPI_Status status;
    set_cyclic_view(file, 0, 1, "native");
    in_threads(append_records);
    OK(MPI_File_read_at(file, 0, records, 2 * total + 2, MPI_INT, &status));
    CHECK(count_of(&status, MPI_INT) == 2 * total);
    for (int i = 0; i < total; i++) CHECK(records[i][1] == seen[records[i][0]]++);
    free(records);
    free(seen);
}

/* All but the last rank stay outside MPI until that one has used the shared pointer. */
static void check_the_pointer_needs_no_other_rank(void)
{
    set_cyclic_view(file, 0, 1, "native");
    if (rank == ranks - 1) {
        OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
        fclose(fopen("written", "w"));
    }
    while (access("written", F_OK) != 0) usleep(1000);
    MPI_Barrier(WORLD);
    if (rank == 0) unlink("written");
}

static void *overwrite_and_read(void *writer)
{
    int data[PIECES];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PIECES; i++) data[i] = *(int *)writer;
        OK(MPI_File_write_at(file, 0, data, PIECES, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(file, 0, data, PIECES, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < PIECES; i++) CHECK(data[i] == data[0]);
    }
    return NULL;
}

static void check_atomic_accesses_do_not_mix(void)
{
    set_cyclic_view(file, 0, 5000, "native");
    OK(MPI_File_set_atomicity(file, 1));
    in_threads(overwrite_and_read);
    OK(MPI_File_set_atomicity(file, 0));
}

static void check_nonblocking_collectives_overlap(void)
{
    static int out[4][30000], back[4][30000];
    MPI_Request requests[4];
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "100000");
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
    set_cyclic_view(file, rank, ranks, "native");
    for (int part = 0; part < 4; part++) {
        for (int i = 0; i < 30000; i++) out[part][i] = (part * 30000 + i) * ranks + rank;
        OK(MPI_File_iwrite_all(file, out[part], 30000, MPI_INT, &requests[part]));
    }
    for (int i = 0; i < 4; i++) OK(MPI_Wait(&requests[(i + rank) % 4], MPI_STATUS_IGNORE));
    set_cyclic_view(file, (rank + 1) % ranks, ranks, "native");
    for (int part = 0; part < 4; part++) OK(MPI_File_iread_all(file, back[part], 30000, MPI_INT, &requests[part]));
    for (int i = 0; i < 4; i++) OK(MPI_Wait(&requests[(i + rank) % 4], MPI_STATUS_IGNORE));
    for (int i = 0; i < 4 * 30000; i++) CHECK(back[i / 30000][i % 30000] == i * ranks + (rank + 1) % ranks);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    file = open_scratch(WORLD, "shared");
    check_no_record_is_lost();
    if (!getenv("RANKWIRE_POSE_AS_HOSTS")) check_the_pointer_needs_no_other_rank();
    check_atomic_accesses_do_not_mix();
    check_nonblocking_collectives_overlap();
    OK(MPI_File_close(&file));
    return finish();
}
