/* Every form of write puts its data in place, and every form of read counts right at the end of the file. */
#include "file_forms.h"

enum { EACH = 100, ASKED = 150, UNTOUCHED = -1 };

/* The views of the shared pointer are the same on all ranks; the others interleave. */
static void set_view(MPI_File file, enum form form, int period, const char *datarep)
{
    if (form >= SHARED) set_cyclic_view(file, 0, period, datarep);
    else set_cyclic_view(file, rank * period, ranks * period, datarep);
}

/* The independent forms of the shared pointer take turns, which makes them act as the ordered ones do. */
static int in_turn(int (*access)(enum form, MPI_File, int *, int, MPI_Status *), enum form form, MPI_File file,
                   int *data, int count)
{
    MPI_Status status;
    int turns = form == SHARED || form == ISHARED ? ranks : 1;
    for (int turn = 0; turn < turns; turn++) {
        if (turns == 1 || turn == rank) OK(access(form, file, data, count, &status));
        MPI_Barrier(WORLD);
    }
    return count_of(&status, MPI_INT);
}

/* Which of the file's numbers is this rank's `index`th, if each rank moves `count`. */
static int number(enum form form, int index, int count)
{
    return form >= SHARED ? rank * count + index : index * ranks + rank;
}

static void check_form(MPI_File file, enum form form, int period, const char *datarep)
{
    int data[ASKED];
    MPI_Offset offset;
    OK(MPI_File_set_size(file, 0));
    set_view(file, form, period, datarep);
    for (int i = 0; i < EACH; i++) data[i] = number(form, i, EACH);
    CHECK(in_turn(write_in, form, file, data, EACH) == EACH);
    OK(MPI_File_get_size(file, &offset));
    CHECK(offset == ((ranks * EACH - 1) * period + 1) * (int)sizeof(int));

    /* The last number loses a byte, or goes whole, so that the ranks' counts differ. */
    int is_native = strcmp(datarep, "native") == 0, in_file = ranks * EACH - 1, expected = 0;
    OK(MPI_File_set_size(file, offset - (is_native ? 4 : 1)));
    set_view(file, form, period, datarep);
    memset(data, UNTOUCHED, sizeof data);
    int count = in_turn(read_in, form, file, data, ASKED);
    for (int i = 0; i < ASKED; i++) {
        int value = number(form, i, ASKED);
        CHECK(data[i] == (value < in_file ? value : UNTOUCHED));
        expected += value < in_file;
    }
    CHECK(count == expected);

    OK(MPI_File_get_position(file, &offset));
    CHECK(offset == (form == OWN || form == IOWN || (form >= ALL && form <= SPLIT_ALL) ? ASKED : 0));
    OK(MPI_File_get_position_shared(file, &offset));
    CHECK(offset == (form >= SHARED ? ranks * ASKED : 0));
}

static void check_append_and_seek(const char *name)
{
    MPI_File file;
    MPI_Offset offset;
    OK(MPI_File_open(WORLD, name, MPI_MODE_RDWR | MPI_MODE_APPEND, MPI_INFO_NULL, &file));
    OK(MPI_File_get_position(file, &offset));
    CHECK(offset == 41);
    OK(MPI_File_get_position_shared(file, &offset));
    CHECK(offset == 41);
    set_cyclic_view(file, 1, 3, "native");
    OK(MPI_File_seek(file, -1, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &offset));
    CHECK(offset == 3);
    OK(MPI_File_get_byte_offset(file, offset, &offset));
    CHECK(offset == 40);
    OK(MPI_File_close(&file));
}

int main(void)
{
    start();
    MPI_File file = open_scratch(WORLD, "ufs:counts");
    for (enum form form = 0; form < FORMS; form++)
        for (int period = 1; period <= 2; period++) {
            check_form(file, form, period, "native");
            check_form(file, form, period, "external32");
        }
    OK(MPI_File_set_size(file, 41));
    check_append_and_seek("counts");
    OK(MPI_File_close(&file));
    return finish();
}
