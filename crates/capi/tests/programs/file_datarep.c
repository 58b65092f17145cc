/* A data representation of the program's own, in which an int is eight decimal digits. */
#include "file_forms.h"

enum { DIGITS = 8, COUNT = 6 };

static MPI_File file;
static int refuse;

static int extent_of(MPI_Datatype datatype, MPI_Aint *extent, void *state)
{
    CHECK(state == &refuse);
    *extent = datatype == MPI_INT ? DIGITS : 1;
    return MPI_SUCCESS;
}

/* Every datatype here is one int with a gap after it. A callback may call MPI, on the same file too. */
static int *item(void *memory, MPI_Datatype datatype, MPI_Offset position)
{
    MPI_Aint lower, extent;
    int atomic;
    OK(MPI_File_get_atomicity(file, &atomic));
    OK(MPI_Type_get_extent(datatype, &lower, &extent));
    return (int *)((char *)memory + position * extent);
}

static int write_digits(void *memory, MPI_Datatype datatype, int count, void *bytes, MPI_Offset position, void *state)
{
    for (int i = 0; i < count; i++) {
        char text[16];
        snprintf(text, sizeof text, "%08d", *item(memory, datatype, position + i));
        memcpy((char *)bytes + i * DIGITS, text, DIGITS);
    }
    return *(int *)state;
}

static int read_digits(void *memory, MPI_Datatype datatype, int count, void *bytes, MPI_Offset position, void *state)
{
    for (int i = 0; i < count; i++) {
        char text[DIGITS + 1] = {0};
        *item(memory, datatype, position + i) = atoi(memcpy(text, (char *)bytes + i * DIGITS, DIGITS));
    }
    return *(int *)state;
}

int main(void)
{
    int out[2 * COUNT], back[2 * COUNT + 2];
    char text[MPI_MAX_DATAREP_STRING] = {0};
    MPI_Datatype spaced, filetype, got_etype, got_filetype;
    MPI_Aint extent;
    MPI_Offset displacement;
    MPI_Request request;
    MPI_Status status;
    start();
    CHECK(ranks == 2);
    OK(MPI_Register_datarep("digits", read_digits, write_digits, extent_of, &refuse));
    CHECK(class_of(MPI_Register_datarep("digits", NULL, NULL, extent_of, NULL)) == MPI_ERR_DUP_DATAREP);
    CHECK(class_of(MPI_Register_datarep("native", NULL, NULL, extent_of, NULL)) == MPI_ERR_DUP_DATAREP);

    /* A subarray counts extents, so it scales. */
    MPI_Type_create_subarray(1, (int[]){2}, (int[]){1}, &rank, MPI_ORDER_C, MPI_INT, &filetype);
    MPI_Type_commit(&filetype);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    file = open_scratch(WORLD, "digits");
    OK(MPI_File_set_view(file, 3, MPI_INT, filetype, "digits", MPI_INFO_NULL));
    MPI_Type_free(&filetype);
    OK(MPI_File_get_view(file, &displacement, &got_etype, &got_filetype, text));
    OK(MPI_File_get_type_extent(file, got_filetype, &extent));
    CHECK(displacement == 3 && got_etype == MPI_INT && strcmp(text, "digits") == 0 && extent == 2 * DIGITS);
    MPI_Type_free(&got_filetype);

    for (int i = 0; i < 2 * COUNT; i++) out[i] = i % 2 ? -1 : 100 + i + rank;
    OK(MPI_File_write_all(file, out, COUNT, spaced, &status));
    CHECK(count_of(&status, spaced) == COUNT);

    /* The read goes past the end, and its callback may run after the program has freed the datatype. */
    memset(back, -1, sizeof back);
    OK(MPI_File_iread_at_all(file, 0, back, COUNT + 1, spaced, &request));
    MPI_Type_free(&spaced);
    OK(MPI_Wait(&request, &status));
    CHECK(count_of(&status, MPI_INT) == COUNT && memcmp(out, back, sizeof out) == 0 && back[2 * COUNT] == -1);

    refuse = rank == 1 ? MPI_ERR_OTHER : MPI_SUCCESS;
    CHECK(class_of(MPI_File_write_at_all(file, 0, &out[1], 1, MPI_INT, &status)) == MPI_ERR_CONVERSION);

    OK(MPI_Register_datarep("as is", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of, &refuse));
    OK(MPI_File_set_view(file, 3, MPI_CHAR, MPI_CHAR, "as is", MPI_INFO_NULL));
    OK(MPI_File_read(file, memset(text, 0, sizeof text), 3 * DIGITS, MPI_CHAR, &status));
    CHECK(strcmp(text, "000001000000010100000102") == 0);

    /* These names differ only in a byte that is not UTF-8. */
    OK(MPI_Register_datarep("caf\xe8", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of, &refuse));
    OK(MPI_Register_datarep("caf\xe9", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of, &refuse));
    OK(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "caf\xe9", MPI_INFO_NULL));
    OK(MPI_File_get_view(file, &displacement, &got_etype, &got_filetype, text));
    CHECK(strcmp(text, "caf\xe9") == 0);
    OK(MPI_File_close(&file));
    return finish();
}
