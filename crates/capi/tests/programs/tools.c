/* MPI_T before, during and after the rest of MPI, on two ranks. */
#include "check.h"

typedef unsigned long long Number;

static MPI_T_pvar_session session;

static MPI_T_cvar_handle control(const char *name)
{
    MPI_T_cvar_handle handle;
    int index, count;
    CHECK(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS);
    CHECK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS);
    return handle;
}

static MPI_T_pvar_handle meter(const char *name, int class)
{
    MPI_T_pvar_handle handle;
    int index, count;
    CHECK(MPI_T_pvar_get_index(name, class, &index) == MPI_SUCCESS);
    CHECK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) == MPI_SUCCESS && count == 1);
    return handle;
}

static Number reading(MPI_T_pvar_handle handle)
{
    Number value;
    CHECK(MPI_T_pvar_read(session, handle, &value) == MPI_SUCCESS);
    return value;
}

static void settings_can_be_changed_before_the_start(void)
{
    char text[4096];
    int on = 1;
    CHECK(MPI_T_cvar_write(control("RANKWIRE_EAGER_LIMIT"), &(Number){1 << 30}) == MPI_T_ERR_INVALID);
    CHECK(MPI_T_cvar_write(control("RANKWIRE_EAGER_LIMIT"), &(Number){1000}) == MPI_SUCCESS);
    CHECK(MPI_T_cvar_write(control("RANKWIRE_SINGLE_COPY"), &(int){0}) == MPI_SUCCESS);
    CHECK(MPI_T_cvar_read(control("RANKWIRE_SINGLE_COPY"), &on) == MPI_SUCCESS && !on);
    CHECK(MPI_T_cvar_write(control("RANKWIRE_TRANSPORTS"), "self, shm") == MPI_SUCCESS);
    CHECK(MPI_T_cvar_read(control("RANKWIRE_TRANSPORTS"), text) == MPI_SUCCESS && !strcmp(text, "self,shm"));
    CHECK(MPI_T_cvar_write(control("RANKWIRE_CC"), "cc") == MPI_T_ERR_CVAR_SET_NEVER);
}

static void variables_describe_themselves(void)
{
    char name[5];
    int index, room = sizeof name, scope, value;
    MPI_Datatype datatype;
    MPI_T_enum items;
    MPI_T_cvar_get_index("RANKWIRE_SINGLE_COPY", &index);
    CHECK(MPI_T_cvar_get_info(index, name, &room, NULL, &datatype, &items, NULL, NULL, NULL, &scope) == MPI_SUCCESS);
    CHECK(!strcmp(name, "RANK") && room == 21 && datatype == MPI_INT && scope == MPI_T_SCOPE_ALL_EQ);
    room = sizeof name;
    CHECK(MPI_T_enum_get_item(items, 1, &value, name, &room) == MPI_SUCCESS && value == 1 && !strcmp(name, "on"));
    CHECK(MPI_T_enum_get_item(items, 2, &value, name, &room) == MPI_T_ERR_INVALID_INDEX);
    CHECK(MPI_T_cvar_get_info(-1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL) == MPI_T_ERR_INVALID_INDEX);
    CHECK(MPI_T_pvar_get_index("sleeps", MPI_T_PVAR_CLASS_LEVEL, &index) == MPI_T_ERR_INVALID_NAME);
    CHECK(MPI_T_event_get_num(&value) == MPI_SUCCESS && value == 0);
}

static void each_variable_has_one_category(void)
{
    int categories, controls, meters;
    MPI_T_category_get_num(&categories);
    MPI_T_cvar_get_num(&controls);
    MPI_T_pvar_get_num(&meters);
    for (int index = 0; index < categories; index++) {
        int its_controls, its_meters, first[2] = {-1, -1};
        MPI_T_category_get_info(index, NULL, NULL, NULL, NULL, &its_controls, &its_meters, NULL);
        MPI_T_category_get_pvars(index, 1, first);
        CHECK((first[0] >= 0) == (its_meters > 0) && first[1] == -1);
        controls -= its_controls;
        meters -= its_meters;
    }
    CHECK(controls == 0 && meters == 0);
}

/* Only the changed eager limit makes this a rendezvous. */
static void exchange(void)
{
    static char out[2000], in[2000];
    MPI_Sendrecv(out, 2000, MPI_CHAR, 1 - rank, 0, in, 2000, MPI_CHAR, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void totals_count_while_they_run(MPI_T_pvar_handle messages)
{
    MPI_T_pvar_handle bytes = meter("shm_rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    Number value;
    exchange();
    CHECK(reading(messages) == 1 && reading(bytes) == 0);
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    exchange();
    MPI_T_pvar_stop(session, bytes);
    exchange();
    CHECK(reading(messages) == 3 && reading(bytes) == 2000);
    CHECK(MPI_T_pvar_readreset(session, messages, &value) == MPI_SUCCESS && value == 3 && reading(messages) == 0);
    MPI_T_pvar_write(session, messages, &(Number){10});
    exchange();
    MPI_T_pvar_handle stale = bytes;
    CHECK(MPI_T_pvar_handle_free(session, &bytes) == MPI_SUCCESS && bytes == MPI_T_PVAR_HANDLE_NULL);
    CHECK(MPI_T_pvar_read(session, stale, &value) == MPI_T_ERR_INVALID_HANDLE);
}

static void levels_follow_the_queues(void)
{
    MPI_T_pvar_handle posted = meter("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    CHECK(reading(posted) == 1);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(reading(posted) == 0);
    CHECK(MPI_T_pvar_stop(session, posted) == MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK(MPI_T_pvar_reset(session, posted) == MPI_T_ERR_PVAR_NO_WRITE);
}

int main(void)
{
    int provided;
    CHECK(MPI_T_cvar_get_num(&provided) == MPI_T_ERR_NOT_INITIALIZED);
    for (int i = 0; i < 2; i++)
        CHECK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided) == MPI_SUCCESS && provided == MPI_THREAD_MULTIPLE);
    CHECK(MPI_T_finalize() == MPI_SUCCESS);
    settings_can_be_changed_before_the_start();
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle messages = meter("shm_rendezvous_messages", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_start(session, messages);

    start();
    CHECK(MPI_T_cvar_write(control("RANKWIRE_EAGER_LIMIT"), &(Number){1}) == MPI_T_ERR_CVAR_SET_NEVER);
    variables_describe_themselves();
    each_variable_has_one_category();
    totals_count_while_they_run(messages);
    levels_follow_the_queues();
    finish();

    CHECK(reading(messages) == 11);
    MPI_T_pvar_session stale = session;
    CHECK(MPI_T_pvar_session_free(&session) == MPI_SUCCESS && session == MPI_T_PVAR_SESSION_NULL);
    CHECK(MPI_T_pvar_start(stale, messages) == MPI_T_ERR_INVALID_SESSION);
    CHECK(MPI_T_finalize() == MPI_SUCCESS && MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
