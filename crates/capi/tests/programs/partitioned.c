/* Partitioned communication between two ranks. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 4, SENT_AS = 240, RECEIVED_AS = 7, COUNT = SENT_AS * RECEIVED_AS * 100, STARTS = 20 };

static int data[COUNT], start_number;
static MPI_Request shared;

static void *produce(void *first)
{
    for (int partition = (int)(long)first; partition < SENT_AS; partition += THREADS) {
        for (int i = partition * (COUNT / SENT_AS); i < (partition + 1) * (COUNT / SENT_AS); i++)
            data[i] = i + start_number;
        MPI_Pready(partition, shared);
    }
    return NULL;
}

static void *consume(void *first)
{
    for (int partition = (int)(long)first; partition < RECEIVED_AS; partition += THREADS) {
        for (int arrived = 0; !arrived;)
            MPI_Parrived(shared, partition, &arrived);
        for (int i = partition * (COUNT / RECEIVED_AS); i < (partition + 1) * (COUNT / RECEIVED_AS); i++)
            CHECK(data[i] == i + start_number);
    }
    return NULL;
}

/* The first thread waits for the request while the others work on its partitions. */
static void threads_share_a_request(void)
{
    if (rank == 0)
        MPI_Psend_init(data, SENT_AS, COUNT / SENT_AS, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &shared);
    else
        MPI_Precv_init(data, RECEIVED_AS, COUNT / RECEIVED_AS, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &shared);
    for (start_number = 0; start_number < STARTS; start_number++) {
        pthread_t threads[THREADS];
        MPI_Status status;
        int count;
        MPI_Start(&shared);
        for (long i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, rank == 0 ? produce : consume, (void *)i) == 0);
        MPI_Wait(&shared, &status);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        MPI_Get_count(&status, MPI_INT, &count);
        CHECK(rank == 0 || (count == COUNT && status.MPI_SOURCE == 0 && status.MPI_TAG == 3));
    }
    MPI_Request_free(&shared);
}

static void pairs_form_in_the_order_of_setting_up(void)
{
    int values[2] = {rank ? 0 : 10, rank ? 0 : 11}, ordinary = 0, found;
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) {
        if (rank == 0)
            MPI_Psend_init(&values[i], 1, 1, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &requests[i]);
        else
            MPI_Precv_init(&values[i], 1, 1, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    if (rank == 0) {
        MPI_Startall(2, requests);
        MPI_Pready(0, requests[1]);
        MPI_Pready(0, requests[0]);
        MPI_Send(&(int){12}, 1, MPI_INT, 1, 3, WORLD);
    } else {
        MPI_Recv(&ordinary, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK(ordinary == 12 && !found);
        MPI_Startall(2, requests);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
    }
    CHECK(values[0] == 10 && values[1] == 11);
}

/* The sender marks each partition only when the receiver has seen the one before. */
static void a_partition_travels_without_the_rest(void)
{
    char letters[3] = {0};
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(letters, 3, 1, MPI_CHAR, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(letters, 3, 1, MPI_CHAR, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    for (int partition = 2; partition >= 0; partition--) {
        if (rank == 0) {
            letters[partition] = 'a' + partition;
            MPI_Pready_list(1, &partition, request);
            MPI_Recv(NULL, 0, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
        } else {
            int arrived = 0;
            while (!arrived)
                MPI_Parrived(request, partition, &arrived);
            MPI_Parrived(request, 0, &arrived);
            CHECK(letters[partition] == 'a' + partition && arrived == (partition == 0));
            MPI_Send(NULL, 0, MPI_CHAR, 0, 0, WORLD);
        }
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void nobody_and_mistakes(void)
{
    MPI_Request send, receive;
    MPI_Status status;
    int arrived[3] = {0};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(class_of(MPI_Psend_init(data, 0, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &send)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Psend_init(data, 1, -1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &send)) == MPI_ERR_COUNT);
    CHECK(class_of(MPI_Precv_init(data, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_INFO_NULL, &send)) == MPI_ERR_RANK);
    CHECK(class_of(MPI_Precv_init(data, 1, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_INFO_NULL, &send)) == MPI_ERR_TAG);
    MPI_Psend_init(data, 4, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &send);
    MPI_Precv_init(data, 4, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &receive);
    CHECK(class_of(MPI_Pready(0, send)) == MPI_ERR_REQUEST);
    MPI_Parrived(MPI_REQUEST_NULL, 0, &arrived[0]);
    MPI_Parrived(receive, 0, &arrived[1]);
    MPI_Start(&send);
    MPI_Start(&receive);
    MPI_Parrived(receive, 3, &arrived[2]);
    CHECK(arrived[0] && arrived[1] && arrived[2]);
    CHECK(MPI_Pready_range(0, 2, send) == MPI_SUCCESS);
    CHECK(class_of(MPI_Pready(2, send)) == MPI_ERR_ARG && class_of(MPI_Pready(4, send)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Pready_range(3, 2, send)) == MPI_ERR_ARG);
    CHECK(class_of(MPI_Pready(0, receive)) == MPI_ERR_REQUEST);
    CHECK(class_of(MPI_Parrived(send, 0, arrived)) == MPI_ERR_REQUEST);
    CHECK(class_of(MPI_Parrived(receive, 4, arrived)) == MPI_ERR_ARG);
    CHECK(MPI_Pready(3, send) == MPI_SUCCESS && MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(MPI_Wait(&receive, &status) == MPI_SUCCESS && status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    threads_share_a_request();
    pairs_form_in_the_order_of_setting_up();
    a_partition_travels_without_the_rest();
    nobody_and_mistakes();
    return finish();
}
