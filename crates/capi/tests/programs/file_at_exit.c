/* Libraries close their files and end MPI in exit handlers, which run after a thread's own variables are gone. */
#include "file_forms.h"

static MPI_File file;

static void clean_up(void)
{
    OK(MPI_File_close(&file));
    finish();
}

int main(void)
{
    start();
    atexit(clean_up);
    file = open_scratch(WORLD, "first");
    OK(MPI_File_close(&file));
    file = open_scratch(WORLD, "second");
    return 0;
}
