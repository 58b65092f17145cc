/* A failure has the standard's class and names the file, on every rank that it concerns. */
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file_forms.h"

static int says(int code, int class, const char *name)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (class_of(code) == class && strstr(text, name)) return 1;
    fprintf(stderr, "class %d: %s\n", class_of(code), text);
    return 0;
}

static int try_open(const char *name, int amode)
{
    MPI_File file;
    int code = MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file);
    CHECK(file == MPI_FILE_NULL);
    return code;
}

static void check_opening(void)
{
    MPI_File file = open_scratch(WORLD, "present");
    CHECK(says(try_open("absent", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, "\"absent\""));
    CHECK(says(try_open(rank == 1 ? "absent" : "present", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, "\"absent\""));
    CHECK(says(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "\"absent\""));
    CHECK(says(try_open("present", MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS,
               "\"present\""));
    CHECK(says(try_open("present/below", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "\"present/below\""));
    CHECK(says(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "\".\""));
    CHECK(says(try_open("present", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE, "MPI_MODE_CREATE"));
    CHECK(says(try_open("present", MPI_MODE_RDONLY | MPI_MODE_NOCHECK), MPI_ERR_AMODE, "amode"));
    CHECK(says(try_open("present", rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR), MPI_ERR_NOT_SAME, "amode"));

    /* Root may open anything, so it asks as an ordinary user. For anybody else these two calls change nothing. */
    CHECK(chmod("present", 0) == 0);
    setfsuid(65534);
    int denied = try_open("present", MPI_MODE_RDONLY);
    setfsuid(geteuid());
    CHECK(says(denied, MPI_ERR_ACCESS, "\"present\""));
    OK(MPI_File_close(&file));
    CHECK(access("present", F_OK) != 0);
}

static int handled;

static void count_error(MPI_File *file, int *code, ...)
{
    handled++;
}

static MPI_File counting_errors(MPI_File file)
{
    MPI_Errhandler handler;
    MPI_File_create_errhandler(count_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    handled = 0;
    return file;
}

static void check_every_form(const char *name, int amode, int is_write, int class)
{
    int data[50] = {0};
    MPI_File file;
    OK(MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file));
    set_cyclic_view(counting_errors(file), rank, ranks, "native");
    for (enum form form = 0; form < FORMS; form++) {
        CHECK(says((is_write ? write_in : read_in)(form, file, data, 50, MPI_STATUS_IGNORE), class, name));
        CHECK(handled == (int)form + 1);
    }
    OK(MPI_File_close(&file));
}

/* The limit lets the kernel take the start of a write, and refuse the rest. */
static void check_short_writes(void)
{
    int data[1000] = {0};
    struct rlimit usual, small;
    MPI_File file = open_scratch(WORLD, "limited");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    small = (struct rlimit){1001, usual.rlim_max};
    for (enum form form = 0; form < FORMS; form++)
        for (int period = 1; period <= ranks; period += ranks - 1) {
            set_cyclic_view(file, rank % period, period, "native");
            CHECK(setrlimit(RLIMIT_FSIZE, &small) == 0);
            int code = write_in(form, file, data, 1000, MPI_STATUS_IGNORE);
            CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
            CHECK(says(code, MPI_ERR_IO, "\"limited\""));
        }
    OK(MPI_File_close(&file));
}

static void check_misuse(void)
{
    int data[2] = {0};
    MPI_Offset position;
    MPI_File file = open_scratch(WORLD, "misused");
    set_cyclic_view(file, 0, 1, "native");
    CHECK(says(MPI_File_write(file, data, 5, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_TYPE, "5 bytes"));
    CHECK(says(MPI_File_write_all(file, data, rank ? 4 : 5, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_TYPE, "5 bytes"));
    CHECK(says(MPI_File_read_at(file, -3, data, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG, "-3"));
    CHECK(says(MPI_File_seek(file, -9, MPI_SEEK_CUR), MPI_ERR_ARG, "-9"));
    CHECK(says(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "size"));
    OK(MPI_File_seek(file, 7, MPI_SEEK_SET));
    int code = MPI_File_set_view(file, 0, MPI_INT, MPI_INT, rank == 1 ? "ebcdic" : "native", MPI_INFO_NULL);
    CHECK(says(code, MPI_ERR_UNSUPPORTED_DATAREP, "ebcdic"));
    OK(MPI_File_get_position(file, &position));
    CHECK(position == 7);

    CHECK(says(MPI_File_read_all_end(file, data, MPI_STATUS_IGNORE), MPI_ERR_IO, "\"misused\""));
    OK(MPI_File_write_all_begin(file, data, 1, MPI_INT));
    CHECK(says(MPI_File_write_all_begin(file, data, 1, MPI_INT), MPI_ERR_IO, "\"misused\""));
    CHECK(says(MPI_File_write_ordered_end(file, data, MPI_STATUS_IGNORE), MPI_ERR_IO, "\"misused\""));
    OK(MPI_File_write_all_end(file, data, MPI_STATUS_IGNORE));

    if (rank == 0) OK(MPI_File_delete("misused", MPI_INFO_NULL));
    MPI_File stale = counting_errors(file);
    CHECK(says(MPI_File_close(&file), MPI_ERR_NO_SUCH_FILE, "\"misused\""));
    CHECK(handled == 1 && file == MPI_FILE_NULL);
    file = open_scratch(WORLD, "next");
    OK(MPI_File_close(&file));
    CHECK(class_of(MPI_File_sync(stale)) == MPI_ERR_FILE);
}

int main(void)
{
    start();
    check_opening();
    check_every_form("/dev/full", MPI_MODE_WRONLY, 1, MPI_ERR_NO_SPACE);
    check_every_form("/dev/zero", MPI_MODE_RDONLY, 1, MPI_ERR_READ_ONLY);
    check_every_form("/dev/null", MPI_MODE_WRONLY, 0, MPI_ERR_ACCESS);
    check_short_writes();
    check_misuse();
    return finish();
}
