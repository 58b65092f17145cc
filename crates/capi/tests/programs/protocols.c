/* Messages on both sides of every threshold, at odd addresses, with the sender or the receiver late. */
#include "check.h"
#include <unistd.h>

enum { MOST = 3 << 20, PAST_CACHE = (8 << 20) + 13, GUARD = 0xa5 };
enum { ON_TIME, SENDER_AWAY, RECEIVER_LATE, RECEIVER_ASLEEP, TIMINGS };

static unsigned char out[PAST_CACHE + 64], in[PAST_CACHE + 64];

static unsigned char byte_at(int sender, int length, long place)
{
    return place * 7 + place / 251 + length + sender;
}

/* Each rank sends to its right. `step` is the distance between the bytes, on one side or the other. */
static void pass_on(int length, int timing, MPI_Datatype sparse, int out_step, int in_step)
{
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks, count;
    unsigned char *from = out + length % 13, *to = in + 1 + length % 7;
    MPI_Datatype out_type = out_step == 1 ? MPI_BYTE : sparse, in_type = in_step == 1 ? MPI_BYTE : sparse;
    MPI_Request requests[2];
    MPI_Status statuses[2];

    for (long i = 0; i < length; i++) from[i * out_step] = byte_at(rank, length, i);
    memset(in, GUARD, (long)length * in_step + 32);
    if (timing == RECEIVER_ASLEEP && rank == 0) usleep(3000);
    MPI_Isend(from, length, out_type, right, timing, WORLD, &requests[0]);
    if (timing == RECEIVER_LATE) MPI_Probe(left, timing, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(to, length + 3, in_type, left, timing, WORLD, &requests[1]);
    if (timing == SENDER_AWAY && rank == 0) usleep(300);
    MPI_Waitall(2, requests, statuses);

    MPI_Get_count(&statuses[1], in_type, &count);
    CHECK(count == length && statuses[1].MPI_SOURCE == left && statuses[1].MPI_TAG == timing);
    CHECK(to[-1] == GUARD && to[(long)length * in_step] == GUARD);
    for (long i = 0; i < length; i++)
        CHECK(to[i * in_step] == byte_at(left, length, i) && (in_step == 1 || to[i * in_step + 1] == GUARD));
}

/* A message that its receiver stores past the cache, and whose last pieces do not fit. */
static void overflow(void)
{
    enum { ROOM = PAST_CACHE - 70001 };
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    for (long i = 0; i < PAST_CACHE; i++) out[i] = byte_at(rank, ROOM, i);
    memset(in, GUARD, sizeof in);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int code = MPI_Sendrecv(out, PAST_CACHE, MPI_BYTE, right, 0, in + 5, ROOM, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    CHECK(class_of(code) == MPI_ERR_TRUNCATE);
    for (long i = -5; i < PAST_CACHE; i++) CHECK(in[5 + i] == (i < 0 || i >= ROOM ? GUARD : byte_at(left, ROOM, i)));
}

/* More short messages than a mailbox holds, to receives that are all posted. */
static void stream(void)
{
    enum { COUNT = 10000 };
    static long sent[COUNT], received[COUNT];
    static MPI_Request requests[2 * COUNT];
    int left = (rank + ranks - 1) % ranks;
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(&received[i], 1, MPI_LONG, i % 5 ? left : MPI_ANY_SOURCE, i % 7 ? 9 : MPI_ANY_TAG, WORLD, &requests[i]);
    for (int i = 0; i < COUNT; i++) {
        sent[i] = (long)rank * COUNT + i;
        MPI_Isend(&sent[i], 1, MPI_LONG, (rank + 1) % ranks, 9, WORLD, &requests[COUNT + i]);
    }
    MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++) CHECK(received[i] == (long)left * COUNT + i && requests[i] == MPI_REQUEST_NULL);
}

int main(void)
{
    static const int edges[] = {1, 16, 32, 64, 4 << 10, 8 << 10, 16 << 10, 64 << 10, 256 << 10, MOST - 8};
    MPI_Datatype sparse;
    start();
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &sparse);
    MPI_Type_commit(&sparse);
    for (size_t edge = 0; edge < sizeof edges / sizeof *edges; edge++)
        for (int length = edges[edge] - 1; length <= edges[edge] + 1; length++)
            for (int timing = 0; timing < TIMINGS; timing++) {
                pass_on(length, timing, sparse, 1, 1);
                pass_on(length, timing, sparse, 1 + timing % 2, 2 - timing % 2);
            }
    pass_on(PAST_CACHE, ON_TIME, sparse, 1, 1);
    overflow();
    stream();
    MPI_Type_free(&sparse);
    return finish();
}
