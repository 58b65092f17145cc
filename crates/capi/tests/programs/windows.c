/* One-sided calls on 4 ranks, on every kind of window. With pretended hosts, the origins of one target mix their ways. */
#include "check.h"
#include <pthread.h>
#include <stdatomic.h>

enum { ALLOCATED, OVER_ALLOC_MEM, OVER_MALLOC, DYNAMIC, KINDS };
enum { WORDS = 3000, ROUNDS = 200, THREADS = 3 };

static MPI_Win win;
static long *own;
static MPI_Aint starts[4];

static MPI_Aint at(int target, int word) { return starts[target] + word * (MPI_Aint)sizeof(long); }

static void open_window(int kind)
{
    MPI_Aint size = WORDS * sizeof(long), start = 0;
    if (kind == ALLOCATED) MPI_Win_allocate(size, 1, MPI_INFO_NULL, WORLD, &own, &win);
    else if (kind == OVER_ALLOC_MEM) MPI_Alloc_mem(size, MPI_INFO_NULL, &own);
    else own = malloc(size);
    if (kind == OVER_ALLOC_MEM || kind == OVER_MALLOC) MPI_Win_create(own, size, 1, MPI_INFO_NULL, WORLD, &win);
    if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
        MPI_Win_attach(win, own, size);
        MPI_Get_address(own, &start);
    }
    MPI_Allgather(&start, 1, MPI_AINT, starts, 1, MPI_AINT, WORLD);
}

static void close_window(int kind)
{
    MPI_Win_free(&win);
    if (kind == OVER_ALLOC_MEM) MPI_Free_mem(own);
    else if (kind != ALLOCATED) free(own);
}

static void clear(void)
{
    MPI_Win_fence(0, win);
    memset(own, 0, WORDS * sizeof(long));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
}

static void *add(void *unused)
{
    long ones[WORDS], ticket, last = -1;
    for (int i = 0; i < WORDS; i++) ones[i] = 1;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Accumulate(ones, WORDS, MPI_LONG, 0, at(0, 0), WORDS, MPI_LONG, MPI_SUM, win);
        MPI_Fetch_and_op(ones, &ticket, MPI_LONG, 0, at(0, WORDS - 1), MPI_SUM, win);
        MPI_Win_flush(0, win);
        CHECK(ticket > last + 1);
        last = ticket;
    }
    return unused;
}

/* Vectors and single elements meet on the last word, from several threads of every rank. */
static void accumulates_lose_nothing(void)
{
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, add, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(win);
    MPI_Win_fence(0, win);
    for (int i = 0; rank == 0 && i < WORDS; i++) CHECK(own[i] == (i == WORDS - 1 ? 2 : 1) * THREADS * ROUNDS * ranks);
}

/* Writers count in two words with plain gets and puts, and readers never see them differ. */
static void locks_exclude(void)
{
    for (int round = 0; round < 2 * ROUNDS; round++) {
        long pair[2];
        int writes = (round + rank) % 2;
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, win);
        MPI_Get(pair, 2, MPI_LONG, 0, at(0, 0), 2, MPI_LONG, win);
        MPI_Win_flush(0, win);
        CHECK(pair[0]++ == pair[1]++);
        for (int word = 0; writes && word < 2; word++) {
            MPI_Put(&pair[word], 1, MPI_LONG, 0, at(0, word), 1, MPI_LONG, win);
            if (word == 0) MPI_Win_flush(0, win);
        }
        MPI_Win_unlock(0, win);
    }
    MPI_Win_fence(0, win);
    CHECK(rank != 0 || own[0] == ROUNDS * ranks);
}

/* A token goes round the ring, while each rank does nothing but poll its own window, in each way that there is. */
static void polling_sees_the_token(void)
{
    MPI_Win_lock_all(0, win);
    for (long way = 1; way <= 4; way++) {
        int next = (rank + 1) % ranks;
        if (rank == 0) MPI_Accumulate(&way, 1, MPI_LONG, next, at(next, 0), 1, MPI_LONG, MPI_REPLACE, win);
        MPI_Win_flush(next, win);
        for (long seen = 0; seen != way;) {
            MPI_Request request;
            if (way <= 2) MPI_Fetch_and_op(NULL, &seen, MPI_LONG, rank, at(rank, 0), MPI_NO_OP, win);
            if (way == 1) MPI_Win_flush_local(rank, win);
            if (way == 2) MPI_Win_flush_all(win);
            if (way == 3) MPI_Win_sync(win), seen = *(volatile long *)own;
            if (way == 4) {
                MPI_Rget_accumulate(NULL, 0, MPI_LONG, &seen, 1, MPI_LONG, rank, at(rank, 0), 1, MPI_LONG, MPI_NO_OP,
                                    win, &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }
        }
        if (rank != 0) MPI_Accumulate(&way, 1, MPI_LONG, next, at(next, 0), 1, MPI_LONG, MPI_REPLACE, win);
        MPI_Win_flush(next, win);
    }
    MPI_Win_unlock_all(win);
}

/* Rank 0 makes no call until rank 1, on its host, has locked, put and unlocked twice. */
static void the_target_may_compute(void)
{
    for (long step = 1; rank == 1 && step <= 2; step++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(&step, 1, MPI_LONG, 0, at(0, 0), 1, MPI_LONG, win);
        MPI_Win_unlock(0, win);
    }
    while (rank == 0 && atomic_load((_Atomic long *)own) != 2) {}
}

static void epochs_pair_up(void)
{
    MPI_Group all, before, after;
    int previous = (rank + ranks - 1) % ranks, next = (rank + 1) % ranks;
    long data[WORDS];
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &previous, &before);
    MPI_Group_incl(all, 1, &next, &after);
    for (int count = 1; count <= WORDS; count *= 7) {
        for (int i = 0; i < count; i++) data[i] = count + i + rank;
        MPI_Win_post(before, 0, win);
        MPI_Win_start(after, 0, win);
        MPI_Put(data, count, MPI_LONG, next, at(next, 0), count, MPI_LONG, win);
        MPI_Win_complete(win);
        memset(data, 0, sizeof data);
        MPI_Win_wait(win);
        for (int i = 0; i < count; i++) CHECK(own[i] == count + i + previous);
    }
    MPI_Group_free(&before), MPI_Group_free(&after), MPI_Group_free(&all);
}

static void mistakes_get_their_class(void)
{
    long pair[2] = {1, 1};
    int next = (rank + 1) % ranks;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    CHECK(class_of(MPI_Put(pair, 1, MPI_LONG, next, at(next, 0), 1, MPI_LONG, win)) == MPI_ERR_RMA_SYNC);
    CHECK(class_of(MPI_Win_flush(next, win)) == MPI_ERR_RMA_SYNC);
    CHECK(class_of(MPI_Win_unlock(next, win)) == MPI_ERR_RMA_SYNC);
    CHECK(class_of(MPI_Win_wait(win)) == MPI_ERR_RMA_SYNC);
    CHECK(class_of(MPI_Win_lock(0, next, 0, win)) == MPI_ERR_LOCKTYPE);
    CHECK(class_of(MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Win_lock_all(1, win)) == MPI_ERR_ASSERT);
    CHECK(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win) == MPI_SUCCESS);
    CHECK(class_of(MPI_Win_fence(0, win)) == MPI_ERR_RMA_SYNC);
    CHECK(class_of(MPI_Win_free(&win)) == MPI_ERR_RMA_SYNC);
    CHECK(class_of(MPI_Put(pair, 2, MPI_LONG, next, at(next, 0), 1, MPI_LONG, win)) == MPI_ERR_TRUNCATE);
    CHECK(class_of(MPI_Accumulate(pair, 1, MPI_LONG, next, at(next, 0), 1, MPI_LONG, MPI_MINLOC, win)) == MPI_ERR_OP);
    CHECK(MPI_Accumulate(pair, 0, MPI_BYTE, next, at(next, 0), 0, MPI_BYTE, MPI_SUM, win) == MPI_SUCCESS);
    CHECK(class_of(MPI_Fetch_and_op(NULL, pair, MPI_LONG, next, at(next, 0), MPI_SUM, win)) == MPI_ERR_BUFFER);
    int last_byte = MPI_Put(pair, 1, MPI_LONG, next, at(next, WORDS - 1) + 1, 1, MPI_LONG, win);
    CHECK(class_of(last_byte ? last_byte : MPI_Win_flush(next, win)) == MPI_ERR_RMA_RANGE);
    int at_once = MPI_Put(pair, 2, MPI_LONG, next, at(next, WORDS - 1), 2, MPI_LONG, win);
    int at_unlock = MPI_Win_unlock(next, win);
    CHECK(class_of(at_once ? at_once : at_unlock) == MPI_ERR_RMA_RANGE);
    CHECK(MPI_Win_fence(0, win) == MPI_SUCCESS && own[WORDS - 1] == 0);
}

/* One rank asks for too much, and all are told. */
static void too_large_is_an_error(void)
{
    MPI_Aint huge = (MPI_Aint)1 << 46, size = rank == 2 ? huge : 8;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(class_of(MPI_Win_allocate(size, 1, MPI_INFO_NULL, WORLD, &own, &win)) == MPI_ERR_NO_MEM);
    CHECK(class_of(MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, WORLD, &own, &win)) == MPI_ERR_NO_MEM);
    CHECK(class_of(MPI_Alloc_mem(huge, MPI_INFO_NULL, &own)) == MPI_ERR_NO_MEM);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void shared_parts_follow_each_other(void)
{
    char *mine, *first;
    MPI_Aint size;
    int unit;
    MPI_Win_allocate_shared(rank * 5001, 1, MPI_INFO_NULL, WORLD, &mine, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK(size == 5001 && mine == first + 5001 * rank * (rank - 1) / 2);
    memset(mine, rank, rank * 5001);
    MPI_Win_fence(0, win);
    for (int owner = 1; owner < ranks; owner++)
        for (int i = 0; i < owner * 5001; i++) CHECK(*first++ == owner);
    MPI_Win_free(&win);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    too_large_is_an_error();
    shared_parts_follow_each_other();
    for (int kind = 0; kind < KINDS; kind++) {
        open_window(kind);
        clear(), accumulates_lose_nothing();
        clear(), locks_exclude();
        clear(), polling_sees_the_token();
        clear(), epochs_pair_up();
        if (kind <= OVER_ALLOC_MEM) clear(), the_target_may_compute();
        clear(), mistakes_get_their_class();
        close_window(kind);
    }
    return finish();
}
