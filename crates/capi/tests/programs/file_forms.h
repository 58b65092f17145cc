/* Every way to read or write `count` ints, so that a test can loop over them. Each starts at the start of the view. */
#include "check.h"

enum form {
    AT, IAT, OWN, IOWN,
    AT_ALL, IAT_ALL, SPLIT_AT_ALL, ALL, IALL, SPLIT_ALL,
    SHARED, ISHARED, ORDERED, SPLIT_ORDERED,
    FORMS
};

/* The two directions differ only in their names. */
#define DEFINE_FORMS(name, X, IX) \
    static inline int name(enum form form, MPI_File file, int *data, int count, MPI_Status *status) \
    { \
        MPI_Request request; \
        int code = MPI_SUCCESS; \
        switch (form) { \
        case AT: return X##_at(file, 0, data, count, MPI_INT, status); \
        case OWN: return X(file, data, count, MPI_INT, status); \
        case AT_ALL: return X##_at_all(file, 0, data, count, MPI_INT, status); \
        case ALL: return X##_all(file, data, count, MPI_INT, status); \
        case SHARED: return X##_shared(file, data, count, MPI_INT, status); \
        case ORDERED: return X##_ordered(file, data, count, MPI_INT, status); \
        case SPLIT_AT_ALL: \
            code = X##_at_all_begin(file, 0, data, count, MPI_INT); \
            return code ? code : X##_at_all_end(file, data, status); \
        case SPLIT_ALL: \
            code = X##_all_begin(file, data, count, MPI_INT); \
            return code ? code : X##_all_end(file, data, status); \
        case SPLIT_ORDERED: \
            code = X##_ordered_begin(file, data, count, MPI_INT); \
            return code ? code : X##_ordered_end(file, data, status); \
        case IAT: code = IX##_at(file, 0, data, count, MPI_INT, &request); break; \
        case IOWN: code = IX(file, data, count, MPI_INT, &request); break; \
        case IAT_ALL: code = IX##_at_all(file, 0, data, count, MPI_INT, &request); break; \
        case IALL: code = IX##_all(file, data, count, MPI_INT, &request); break; \
        case ISHARED: code = IX##_shared(file, data, count, MPI_INT, &request); break; \
        case FORMS: abort(); \
        } \
        return code ? code : MPI_Wait(&request, status); \
    }

DEFINE_FORMS(read_in, MPI_File_read, MPI_File_iread)
DEFINE_FORMS(write_in, MPI_File_write, MPI_File_iwrite)

#define OK(call) CHECK((call) == MPI_SUCCESS)

static inline MPI_File open_scratch(MPI_Comm comm, const char *name)
{
    MPI_File file;
    OK(MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
    return file;
}

/* Shows one int in every `period`, from the int `first` on. */
static inline void set_cyclic_view(MPI_File file, int first, int period, const char *datarep)
{
    MPI_Datatype filetype;
    MPI_Type_create_resized(MPI_INT, 0, period * sizeof(int), &filetype);
    MPI_Type_commit(&filetype);
    OK(MPI_File_set_view(file, first * sizeof(int), MPI_INT, filetype, datarep, MPI_INFO_NULL));
    MPI_Type_free(&filetype);
}

static inline int count_of(MPI_Status *status, MPI_Datatype datatype)
{
    int count;
    MPI_Get_count(status, datatype, &count);
    return count;
}
