/* Sessions before, beside and after the world model, on three ranks. */
#include "check.h"

enum { LARGE = 1 << 20 };

static char large[LARGE], space[LARGE + MPI_BSEND_OVERHEAD];
static int handled;

static void count_error(MPI_Session *session, int *code, ...)
{
    handled += class_of(*code) == MPI_ERR_ARG;
}

static MPI_Session open_session(void)
{
    MPI_Session session;
    CHECK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
    return session;
}

/* All ranks in the reverse order, by way of a group that is made from the session's. */
static MPI_Comm everyone(MPI_Session session)
{
    MPI_Group set, reversed;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &set);
    MPI_Group_incl(set, 3, (int[]){2, 1, 0}, &reversed);
    CHECK(MPI_Comm_create_from_group(reversed, "everyone", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm) == MPI_SUCCESS);
    MPI_Group_free(&set);
    MPI_Group_free(&reversed);
    return comm;
}

static void use(MPI_Comm comm)
{
    int sum = 1;
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS && sum == 3);
}

static void errors_reach_the_session(void)
{
    MPI_Errhandler handler;
    MPI_Session session;
    MPI_Group group;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK(class_of(MPI_Session_init(info, MPI_ERRORS_RETURN, &session)) == MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "thread_level", "\xe9");
    CHECK(class_of(MPI_Session_init(info, MPI_ERRORS_RETURN, &session)) == MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
    MPI_Session_create_errhandler(count_error, &handler);
    MPI_Session_init(MPI_INFO_NULL, handler, &session);
    MPI_Errhandler_free(&handler);
    MPI_Group_from_session_pset(session, "mpi://NOBODY", &group);
    MPI_Session_call_errhandler(session, MPI_ERR_ARG);
    CHECK(handled == 2 && MPI_Session_finalize(&session) == MPI_SUCCESS && session == MPI_SESSION_NULL);
}

static void descendants_use_the_session_buffer(MPI_Session session, MPI_Comm comm)
{
    MPI_Comm copy;
    MPI_Request request;
    void *address;
    int size;
    MPI_Comm_idup(comm, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_rank(copy, &size);
    CHECK(size == 2 - rank);
    MPI_Session_attach_buffer(session, space, sizeof space);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(class_of(MPI_Bsend(large, LARGE, MPI_CHAR, rank, 0, WORLD)) == MPI_ERR_BUFFER);
    CHECK(MPI_Bsend(large, LARGE, MPI_CHAR, 2 - rank, 0, copy) == MPI_SUCCESS);
    MPI_Session_iflush_buffer(session, &request);
    MPI_Recv(large, LARGE, MPI_CHAR, 2 - rank, 0, copy, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Session_detach_buffer(session, &address, &size);
    CHECK(address == space && size == sizeof space);
    MPI_Comm_free(&copy);
}

static void process_sets_split_a_communicator(const char *name, int expected)
{
    MPI_Info info;
    MPI_Comm part;
    int size;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_pset_name", name);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &part);
    CHECK(MPI_Comm_size(part, &size) == MPI_SUCCESS && size == expected);
    MPI_Comm_free(&part);
    MPI_Info_free(&info);
}

/* The sender exits as soon as its session lets it. */
static void the_last_session_sees_freed_sends_through(void)
{
    MPI_Session session = open_session();
    MPI_Comm comm = everyone(session);
    MPI_Request request;
    if (rank == 0) {
        large[LARGE - 1] = 7;
        MPI_Isend(large, LARGE, MPI_CHAR, 0, 0, comm, &request);
        MPI_Request_free(&request);
    } else if (rank == 2) {
        MPI_Recv(large, LARGE, MPI_CHAR, 2, 0, comm, MPI_STATUS_IGNORE);
        CHECK(large[LARGE - 1] == 7);
    }
    MPI_Comm_free(&comm);
    CHECK(MPI_Session_finalize(&session) == MPI_SUCCESS);
}

int main(void)
{
    int initialized;
    errors_reach_the_session();
    MPI_Session session = open_session();
    MPI_Comm comm = everyone(session);
    use(comm);
    CHECK(MPI_Initialized(&initialized) == MPI_SUCCESS && !initialized);

    start();
    MPI_Session brief = open_session();
    MPI_Session_finalize(&brief);
    use(WORLD);
    descendants_use_the_session_buffer(session, comm);
    process_sets_split_a_communicator("mpi://WORLD", 3);
    process_sets_split_a_communicator("mpi://SELF", 1);
    finish();

    use(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    the_last_session_sees_freed_sends_through();
    return 0;
}
