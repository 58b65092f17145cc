/* Attributes, error handlers, info objects and the contents of datatypes. */
#include "check.h"

static int deleted, raised;
static MPI_Comm raised_on;

/* Calls MPI from inside the callback, as libraries do. */
static int count_deletion(MPI_Comm comm, int key, void *value, void *state)
{
    void *again;
    int found;
    MPI_Comm_get_attr(comm, key, &again, &found);
    CHECK(found && again == value && state == &deleted);
    deleted++;
    return MPI_SUCCESS;
}

static void attributes(void)
{
    MPI_Comm copy;
    int key, found, *value;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count_deletion, &key, &deleted);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &rank);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_get_attr(copy, key, &value, &found);
    CHECK(found && value == &rank);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free(&copy);
    CHECK(key == MPI_KEYVAL_INVALID && copy == MPI_COMM_NULL && deleted == 1);
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &found);
    CHECK(found && *value >= 32767);
}

static void record_error(MPI_Comm *comm, int *code, ...)
{
    raised_on = *comm;
    raised = class_of(*code);
}

static void error_classes(void)
{
    int class, found, *last;
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &found);
    MPI_Add_error_class(&class);
    CHECK(found && *last == class);
    MPI_Remove_error_class(class);
    CHECK(*last == MPI_ERR_LASTCODE);
}

static void error_handlers(void)
{
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm parent, child;
    int pair[2] = {0}, one, class;
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_create_errhandler(record_error, &handler);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_idup(parent, &child, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&parent);

    MPI_Irecv(&one, 1, MPI_INT, 1 - rank, 0, child, &request);
    MPI_Send(pair, 2, MPI_INT, 1 - rank, 0, child);
    CHECK(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
    CHECK(raised == MPI_ERR_TRUNCATE && raised_on == child);

    MPI_Add_error_class(&class);
    MPI_Comm_call_errhandler(child, class);
    CHECK(raised == class && class > MPI_ERR_LASTCODE);
    MPI_Comm_free(&child);
}

static void large_contents(void)
{
    MPI_Datatype vector, element;
    MPI_Count integers, addresses, counts, types, listed[3], huge = (MPI_Count)1 << 33;
    int combiner, size;
    MPI_Type_vector_c(huge, 1, 2, MPI_CHAR, &vector);
    MPI_Type_size(vector, &size);
    MPI_Type_get_envelope_c(vector, &integers, &addresses, &counts, &types, &combiner);
    CHECK(size == MPI_UNDEFINED && combiner == MPI_COMBINER_VECTOR && integers == 0 && counts == 3 && types == 1);
    MPI_Type_get_contents_c(vector, 0, 0, 3, 1, NULL, NULL, listed, &element);
    CHECK(listed[0] == huge && listed[1] == 1 && listed[2] == 2 && element == MPI_CHAR);
    MPI_Type_free(&vector);
}

/* These are Latin-1, and no UTF-8. */
static void strings_keep_their_bytes(void)
{
    MPI_Info info;
    char text[MPI_MAX_ERROR_STRING];
    int length = sizeof text, found, class;
    MPI_Info_create(&info);
    MPI_Info_set(info, "\xe8", "caf\xe9");
    MPI_Info_set(info, "\xe9", "other");
    MPI_Info_get_string(info, "\xe8", &length, text, &found);
    CHECK(found && !strcmp(text, "caf\xe9"));
    MPI_Info_free(&info);

    MPI_Comm_set_name(MPI_COMM_SELF, "m\xeame  ");
    MPI_Comm_get_name(MPI_COMM_SELF, text, &length);
    CHECK(length == 4 && !strcmp(text, "m\xeame"));

    MPI_Add_error_class(&class);
    MPI_Add_error_string(class, "rat\xe9");
    MPI_Error_string(class, text, &length);
    CHECK(length == 4 && !strcmp(text, "rat\xe9"));
}

static void info_outside_mpi(void)
{
    MPI_Info info;
    char value[4];
    int room = sizeof value, found;
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", "longer");
    MPI_Info_get_string(info, "key", &room, value, &found);
    CHECK(found && room == 7 && !strcmp(value, "lon"));
    MPI_Info_free(&info);
}

int main(void)
{
    info_outside_mpi();
    start();
    attributes();
    error_classes();
    error_handlers();
    large_contents();
    strings_keep_their_bytes();
    finish();
    CHECK(deleted == 2);
    info_outside_mpi();
    return 0;
}
