/* Ports, published names and MPI_Comm_join, among three ranks of one job. */
#include "check.h"
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void hear_from_each_other(MPI_Comm *both, int expected_sum)
{
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, *both);
    CHECK(sum == expected_sum);
    CHECK(MPI_Comm_disconnect(both) == MPI_SUCCESS && *both == MPI_COMM_NULL);
}

static void names_come_and_go(void)
{
    char found[MPI_MAX_PORT_NAME];
    for (int owner = 0; owner < ranks; owner++) {
        char port[] = {'a' + owner, 0};
        if (rank == owner) CHECK(MPI_Publish_name("in turn", MPI_INFO_NULL, port) == MPI_SUCCESS);
        MPI_Barrier(WORLD);
        CHECK(MPI_Lookup_name("in turn", MPI_INFO_NULL, found) == MPI_SUCCESS && !strcmp(found, port));
        CHECK(class_of(MPI_Publish_name("in turn", MPI_INFO_NULL, "other")) == MPI_ERR_SERVICE);
        CHECK(class_of(MPI_Unpublish_name("in turn", MPI_INFO_NULL, "other")) == MPI_ERR_SERVICE);
        MPI_Barrier(WORLD);
        if (rank == owner) CHECK(MPI_Unpublish_name("in turn", MPI_INFO_NULL, port) == MPI_SUCCESS);
        MPI_Barrier(WORLD);
    }
    CHECK(class_of(MPI_Lookup_name("never published", MPI_INFO_NULL, found)) == MPI_ERR_NAME);
}

/* The names are Latin-1, and differ only in a byte that is not UTF-8. */
static void names_keep_their_bytes(void)
{
    char found[MPI_MAX_PORT_NAME];
    if (rank > 0) return;
    CHECK(MPI_Publish_name("caf\xe9", MPI_INFO_NULL, "\xe0") == MPI_SUCCESS);
    CHECK(class_of(MPI_Lookup_name("caf\xe8", MPI_INFO_NULL, found)) == MPI_ERR_NAME);
    CHECK(MPI_Lookup_name("caf\xe9", MPI_INFO_NULL, found) == MPI_SUCCESS && !strcmp(found, "\xe0"));
    CHECK(class_of(MPI_Unpublish_name("caf\xe9", MPI_INFO_NULL, "\xe1")) == MPI_ERR_SERVICE);
    CHECK(MPI_Unpublish_name("caf\xe9", MPI_INFO_NULL, "\xe0") == MPI_SUCCESS);
}

static void a_caller_that_gave_up_makes_way_for_the_next(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm side, both;
    MPI_Info hasty;
    MPI_Info_create(&hasty);
    MPI_Info_set(hasty, "timeout", "0.05");
    MPI_Comm_split(WORLD, rank > 0, 0, &side);
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    if (rank > 0) {
        CHECK(class_of(MPI_Comm_connect(port, hasty, 1, side, &both)) == MPI_ERR_PORT && both == MPI_COMM_NULL);
        CHECK(class_of(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &both)) == MPI_ERR_PORT);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        CHECK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &both) == MPI_SUCCESS);
        CHECK(MPI_Close_port(port) == MPI_SUCCESS && class_of(MPI_Close_port(port)) == MPI_ERR_PORT);
    } else {
        CHECK(MPI_Comm_connect(rank == 2 ? port : NULL, MPI_INFO_NULL, 1, side, &both) == MPI_SUCCESS);
    }
    hear_from_each_other(&both, rank == 0 ? 3 : 0);
    CHECK(class_of(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &both)) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_connect("no port", MPI_INFO_NULL, 0, WORLD, &both)) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_connect(port, MPI_INFO_NULL, ranks, WORLD, &both)) == MPI_ERR_ROOT);
    MPI_Info_free(&hasty);
    MPI_Comm_free(&side);
}

static void join_leaves_its_socket_as_it_was(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    int end = socket(AF_UNIX, SOCK_STREAM, 0), heard;
    MPI_Comm both;
    CHECK(class_of(MPI_Comm_join(end, &both)) == MPI_ERR_ARG && class_of(MPI_Comm_join(-1, &both)) == MPI_ERR_ARG);
    if (rank == 0) {
        /* The kernel picks an abstract name. */
        CHECK(!bind(end, (struct sockaddr *)&address, sizeof address.sun_family) && !listen(end, 1));
        CHECK(!getsockname(end, (struct sockaddr *)&address, &length));
    }
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, WORLD);
    MPI_Bcast(&length, sizeof length, MPI_BYTE, 0, WORLD);
    if (rank == 2) return;
    CHECK(rank == 0 ? (end = accept(end, NULL, NULL)) >= 0 : !connect(end, (struct sockaddr *)&address, length));
    CHECK(MPI_Comm_join(end, &both) == MPI_SUCCESS);
    CHECK(write(end, &rank, sizeof rank) > 0 && read(end, &heard, sizeof heard) > 0 && heard == 1 - rank);
    hear_from_each_other(&both, 1 - rank);
}

int main(void)
{
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    names_come_and_go();
    names_keep_their_bytes();
    a_caller_that_gave_up_makes_way_for_the_next();
    join_leaves_its_socket_as_it_was();
    return finish();
}
