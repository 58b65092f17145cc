/* Each mistake gives its error class, and a message that names the bad value. */
#include "check.h"

#define REFUSED(call, class, phrase) refused(call, class, phrase, __LINE__)

static void refused(int code, int class, const char *phrase, int line)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (class_of(code) != class || !strstr(text, phrase) || length != (int)strlen(text)) {
        fprintf(stderr, "line %d: class %d, \"%s\"\n", line, class_of(code), text);
        exit(1);
    }
}

static void numbers_and_pointers(void)
{
    int x = 0;
    REFUSED(MPI_Send(&x, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "MPI_Send: count is -1");
    REFUSED(MPI_Send(&x, 1, MPI_INT, -77, 0, WORLD), MPI_ERR_RANK, "dest is -77");
    REFUSED(MPI_Send(&x, 1, MPI_INT, 77, 0, WORLD), MPI_ERR_RANK, "77");
    REFUSED(MPI_Send(&x, 1, MPI_INT, 0, -9, WORLD), MPI_ERR_TAG, "tag is -9");
    REFUSED(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "buf is a null pointer");
    REFUSED(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "buf is MPI_IN_PLACE");
    REFUSED(MPI_Send_c(&x, (MPI_Count)1 << 62, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "overflow");
    REFUSED(MPI_Isend(&x, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "request is a null pointer");
    REFUSED(MPI_Comm_size(WORLD, NULL), MPI_ERR_ARG, "size is a null pointer");
    REFUSED(MPI_Bcast(&x, 1, MPI_INT, -77, WORLD), MPI_ERR_ROOT, "root is -77");
    REFUSED(MPI_Allreduce(&x, &x, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "use MPI_IN_PLACE");
    REFUSED(MPI_Free_mem(&x), MPI_ERR_BASE, "MPI_Alloc_mem");
    REFUSED(MPI_Error_class(2048, &x), MPI_ERR_ARG, "errorcode is 2048");
    REFUSED(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "only once");
}

static void handles(void)
{
    struct { MPI_Comm comm; MPI_Datatype type; MPI_Group group; MPI_Info info; MPI_Op op; MPI_Request request; } bad;
    int x = 0, y;
    for (int byte = 0; byte < 256; byte++) {
        memset(&bad, byte, sizeof bad);
        CHECK(class_of(MPI_Comm_size(bad.comm, &x)) == MPI_ERR_COMM);
        CHECK(class_of(MPI_Send(&x, 1, bad.type, 0, 0, WORLD)) == MPI_ERR_TYPE);
        CHECK(class_of(MPI_Group_size(bad.group, &x)) == MPI_ERR_GROUP);
        CHECK(class_of(MPI_Info_get_nkeys(bad.info, &x)) == MPI_ERR_INFO);
        CHECK(class_of(MPI_Allreduce(&x, &y, 1, MPI_INT, bad.op, WORLD)) == MPI_ERR_OP);
        CHECK(byte == 0xff || class_of(MPI_Test(&bad.request, &x, MPI_STATUS_IGNORE)) == MPI_ERR_REQUEST);
    }

    MPI_Datatype type, stale, predefined = MPI_INT;
    MPI_Type_contiguous(1, MPI_INT, &type);
    REFUSED(MPI_Send(&x, 1, type, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Type_commit");
    REFUSED(MPI_Comm_size(MPI_Comm_fromint(MPI_Type_toint(type)), &x), MPI_ERR_COMM, "not the handle of a comm");
    stale = type;
    MPI_Type_free(&type);
    REFUSED(MPI_Type_size(stale, &x), MPI_ERR_TYPE, "has been freed");
    REFUSED(MPI_Type_size(type, &x), MPI_ERR_TYPE, "datatype is MPI_DATATYPE_NULL");
    REFUSED(MPI_Type_free(&predefined), MPI_ERR_TYPE, "MPI_INT cannot be freed");
}

/* Only the outermost handle is left, so freeing that frees every level at once. */
static void nesting(void)
{
    MPI_Datatype inner, outer;
    MPI_Type_dup(MPI_INT, &inner);
    for (int depth = 1; depth < 100000; depth++) {
        CHECK(MPI_Type_contiguous(1, inner, &outer) == MPI_SUCCESS);
        MPI_Type_free(&inner);
        inner = outer;
    }
    REFUSED(MPI_Type_contiguous(1, inner, &outer), MPI_ERR_ARG, "the limit is 100000");
    CHECK(MPI_Type_commit(&inner) == MPI_SUCCESS && MPI_Type_free(&inner) == MPI_SUCCESS);
}

int main(void)
{
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    numbers_and_pointers();
    handles();
    nesting();
    return finish();
}
