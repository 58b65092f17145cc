/* Arrays of requests, matched probes, send buffers and generalized requests, on 2 ranks. */
#include "check.h"

static void arrays(int peer)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int got[2], pair[2] = {7, 8}, count, indices[3], index, flag;
    MPI_Irecv(&got[0], 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[1]);
    MPI_Irecv(&got[1], 1, MPI_INT, peer, 2, WORLD, &requests[2]);
    MPI_Testany(3, requests, &index, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Barrier(WORLD);

    MPI_Send(pair, 1, MPI_INT, peer, 1, WORLD);
    MPI_Waitsome(3, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 1 && statuses[0].MPI_SOURCE == peer && requests[1] == MPI_REQUEST_NULL);
    MPI_Barrier(WORLD);

    MPI_Send(pair, 2, MPI_INT, peer, 2, WORLD);
    CHECK(MPI_Waitall(3, requests, statuses) == MPI_ERR_IN_STATUS);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[0].MPI_TAG == MPI_ANY_TAG);
    CHECK(class_of(statuses[2].MPI_ERROR) == MPI_ERR_TRUNCATE);
    MPI_Waitsome(3, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK(count == MPI_UNDEFINED);
}

static void buffered_and_probed(int peer)
{
    static char space[MPI_BSEND_OVERHEAD + 3 * sizeof(short)];
    short sent[3] = {1, 2, 3}, got[3];
    MPI_Message message;
    MPI_Status status;
    void *detached;
    int count;
    MPI_Buffer_attach(space, sizeof space);
    CHECK(MPI_Bsend(sent, 3, MPI_SHORT, peer, 4, WORLD) == MPI_SUCCESS);
    MPI_Mprobe(peer, MPI_ANY_TAG, WORLD, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_TAG == 4 && count == MPI_UNDEFINED);
    MPI_Mrecv(got, 3, MPI_SHORT, &message, &status);
    CHECK(message == MPI_MESSAGE_NULL && got[2] == 3);
    MPI_Buffer_detach(&detached, &count);
    CHECK(detached == space && count == sizeof space);
}

static int query(void *state, MPI_Status *status)
{
    status->MPI_SOURCE = MPI_UNDEFINED;
    return MPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)5 << 32);
}

static int release(void *state)
{
    ++*(int *)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    return MPI_SUCCESS;
}

static void generalized(void)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Count bytes;
    int freed = 0, flag;
    MPI_Grequest_start(query, release, cancel, &freed, &request);
    MPI_Test(&request, &flag, &status);
    CHECK(!flag);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &bytes);
    CHECK(freed == 1 && status.MPI_SOURCE == MPI_UNDEFINED && bytes == (MPI_Count)5 << 32);
}

static void a_send_to_oneself_is_cancelled_at_once(void)
{
    MPI_Request request;
    MPI_Status status = {.MPI_ERROR = -1};
    int done, cancelled;
    MPI_Issend(&rank, 1, MPI_INT, rank, 9, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Waitall(1, &request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(done && cancelled && status.MPI_ERROR == MPI_SUCCESS);
}

static void testsome_reports_all_that_has_arrived(void)
{
    MPI_Request requests[2];
    int got[2], indices[2], count;
    for (int tag = 0; tag < 2; tag++)
        MPI_Irecv(&got[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
    for (int tag = 0; tag < 2; tag++)
        MPI_Ssend(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
    MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK(count == 2 && got[1] == 1);
}

int main(void)
{
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    arrays(1 - rank);
    buffered_and_probed(1 - rank);
    generalized();
    testsome_reports_all_that_has_arrived();
    a_send_to_oneself_is_cancelled_at_once();
    return finish();
}
