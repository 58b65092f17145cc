/* Does what its arguments say, in order, so that a test can write the story of two jobs. After "spawn" come the
   arguments of the children, up to "--". A word that ends in "@1" is for rank 1 alone. */
#include "check.h"
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other;
    alarm(120);
    start();
    MPI_Comm_get_parent(&other);
    for (int at = 1; at < argc && argv[at]; at++) {
        char *word = argv[at], *only = strchr(word, '@');
        if (only && atoi(only + 1) != rank) continue;
        if (only) *only = 0;

        if (!strcmp(word, "spawn")) {
            char **arguments = &argv[at + 1];
            while (strcmp(argv[at], "--")) at++;
            argv[at] = NULL;
            MPI_Comm_spawn(argv[0], arguments, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
        } else if (!strcmp(word, "serve")) {
            if (rank == 1) MPI_Open_port(MPI_INFO_NULL, port), MPI_Publish_name(argv[at + 1], MPI_INFO_NULL, port);
            MPI_Comm_accept(port, MPI_INFO_NULL, 1, WORLD, &other);
            at++;
        } else if (!strcmp(word, "call")) {
            MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
            while (rank == 0 && MPI_Lookup_name(argv[at + 1], MPI_INFO_NULL, port) != MPI_SUCCESS) usleep(10000);
            MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other);
            at++;
        } else if (!strcmp(word, "meet")) {
            int one = 1, count, size;
            MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, other);
            MPI_Comm_remote_size(other, &size);
            CHECK(count == size);
        } else if (!strcmp(word, "listen")) {
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE);
        } else if (!strcmp(word, "disconnect")) {
            MPI_Comm_disconnect(&other);
        } else if (!strcmp(word, "finalize")) {
            MPI_Finalize();
        } else if (!strcmp(word, "sleep")) {
            usleep(1500000);
        } else if (!strcmp(word, "die")) {
            raise(SIGKILL);
        } else if (!strcmp(word, "abort")) {
            MPI_Abort(WORLD, 7);
        } else {
            puts(word);
        }
    }
    return 0;
}
