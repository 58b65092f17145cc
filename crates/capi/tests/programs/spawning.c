/* Spawns itself in every way, and talks to what it has spawned. Only the first job's ranks print. */
#include "check.h"
#include <limits.h>
#include <unistd.h>

enum { LARGE = 1 << 20, LONG_WORD = 10000 };

static char *self;

static int attribute(int key)
{
    int *value, found;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    CHECK(found);
    return *value;
}

static MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static int remote_size(MPI_Comm comm)
{
    int size;
    MPI_Comm_remote_size(comm, &size);
    return size;
}

static MPI_Comm spawn(char *role, int count, MPI_Info info)
{
    MPI_Comm children;
    char *arguments[] = {role, NULL};
    CHECK(MPI_Comm_spawn(self, arguments, count, info, ranks - 1, WORLD, &children, MPI_ERRCODES_IGNORE) == MPI_SUCCESS);
    return children;
}

/* Messages of every protocol round a ring, and a reduction, over both sides merged. */
static void work_together(MPI_Comm both, int high)
{
    static int out[LARGE], in[LARGE];
    int me, all, sum;
    MPI_Comm merged, host;
    MPI_Intercomm_merge(both, high, &merged);
    MPI_Comm_rank(merged, &me);
    MPI_Comm_size(merged, &all);
    for (int count = 1; count <= LARGE; count *= 4) {
        int next = (me + 1) % all, last = (me + all - 1) % all;
        for (int at = 0; at < count; at++) out[at] = at * 7 + me;
        MPI_Sendrecv(out, count, MPI_INT, next, 0, in, count, MPI_INT, last, 0, merged, MPI_STATUS_IGNORE);
        for (int at = 0; at < count; at++) CHECK(in[at] == at * 7 + last);
    }
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, merged);
    CHECK(sum == all * (all - 1) / 2);
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &all);
    CHECK(all == ranks);
    MPI_Comm_free(&host);
    MPI_Comm_disconnect(&merged);
}

static void commands_get_their_arguments_and_keys(void)
{
    static char word[LONG_WORD + 1];
    char folder[PATH_MAX];
    memset(word, 'x', LONG_WORD);
    *strrchr(strcpy(folder, self), '/') = 0;
    char *commands[] = {self, self, self + strlen(folder) + 1};
    char *first[] = {"parts", "", "two words", word, NULL}, *third[] = {"parts", NULL}, **arguments[] = {first, NULL, third};
    MPI_Info infos[] = {info_with("env", "ONE=1\nTWO=a=\xe9"), MPI_INFO_NULL, info_with("path", folder)};
    MPI_Info_set(infos[0], "host", "localhost");
    MPI_Info_set(infos[2], "wdir", "/");
    MPI_Info_set(infos[2], "soft", "1");
    int counts[] = {2, 0, 3}, codes[5];
    MPI_Comm children;
    setenv("SET_LATE", "yes", 1);
    MPI_Comm_spawn_multiple(3, commands, arguments, counts, infos, 0, WORLD, &children, codes);
    CHECK(remote_size(children) == 3);
    for (int at = 0; at < 5; at++) CHECK(class_of(codes[at]) == (at < 3 ? MPI_SUCCESS : MPI_ERR_SPAWN));
    int universe = attribute(MPI_UNIVERSE_SIZE);
    MPI_Bcast(&universe, 1, MPI_INT, rank == 0 ? MPI_ROOT : MPI_PROC_NULL, children);
    work_together(children, 0);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[2]);
}

static void check_parts(MPI_Comm parent, int argc, char **argv)
{
    char folder[PATH_MAX];
    int universe;
    CHECK(ranks == 3 && attribute(MPI_APPNUM) == (rank < 2 ? 0 : 2) && getenv("SET_LATE"));
    if (rank < 2) {
        CHECK(argc == 5 && !*argv[2] && !strcmp(argv[3], "two words") && strlen(argv[4]) == LONG_WORD);
        CHECK(!strcmp(getenv("ONE"), "1") && !strcmp(getenv("TWO"), "a=\xe9"));
    } else {
        CHECK(argc == 2 && !getenv("ONE") && !strcmp(getcwd(folder, sizeof folder), "/"));
    }
    MPI_Bcast(&universe, 1, MPI_INT, 0, parent);
    CHECK(attribute(MPI_UNIVERSE_SIZE) == (universe > ranks ? universe : ranks + 1));
    work_together(parent, 1);
}

static void is_refused(char *command, int count, MPI_Info info, int class, const char *phrase)
{
    char text[MPI_MAX_ERROR_STRING];
    int codes[] = {0, 0}, length;
    MPI_Comm children;
    int error = MPI_Comm_spawn(command, MPI_ARGV_NULL, count, info, 0, WORLD, &children, codes);
    MPI_Error_string(error, text, &length);
    CHECK(class_of(error) == class && children == MPI_COMM_NULL && strstr(text, phrase));
    for (int at = 0; at < count; at++) CHECK(class_of(codes[at]) == MPI_ERR_SPAWN);
    if (info != MPI_INFO_NULL) MPI_Info_free(&info);
}

static void what_cannot_start_is_an_error_on_every_rank(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    is_refused("./no such program", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "cannot run ./no such program");
    is_refused("true", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "without calling MPI_Init");
    is_refused("false", 1, MPI_INFO_NULL, MPI_ERR_SPAWN, "exited with status 1");
    is_refused(self, 1, info_with("wdir", "/no such folder"), MPI_ERR_SPAWN, "/no such folder");
    is_refused(self, 1, info_with("host", "elsewhere.invalid"), MPI_ERR_SPAWN, "elsewhere.invalid");
    is_refused(self, 2, info_with("soft", "many"), MPI_ERR_INFO_VALUE, "many");
    is_refused(self, -1, MPI_INFO_NULL, MPI_ERR_ARG, "maxprocs is -1");
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* The two jobs of children hear of each other only through their parents, and go on without them. */
static void cousins_meet(MPI_Comm side, MPI_Comm through, int high, int leader, int remote_leader)
{
    MPI_Comm bridge = MPI_COMM_NULL, both, all, cousins;
    int is_child = through == MPI_COMM_NULL || high;
    if (through != MPI_COMM_NULL) MPI_Intercomm_merge(through, high, &bridge);
    MPI_Intercomm_create(side, leader, bridge, remote_leader, 0, &both);
    MPI_Intercomm_merge(both, side == WORLD, &all);
    MPI_Comm_split(all, is_child ? 0 : MPI_UNDEFINED, 0, &cousins);
    MPI_Comm_disconnect(&both);
    MPI_Comm_disconnect(&all);
    if (bridge != MPI_COMM_NULL) MPI_Comm_disconnect(&bridge);
    if (is_child) {
        int one = 1, count;
        MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, cousins);
        CHECK(count == 4);
    }
}

static void three_jobs_meet(void)
{
    MPI_Comm elder = spawn("elder", 2, MPI_INFO_NULL), younger = spawn("younger", 2, MPI_INFO_NULL), side;
    MPI_Intercomm_merge(elder, 0, &side);
    cousins_meet(side, younger, 0, 0, ranks);
    MPI_Comm_disconnect(&side);
    MPI_Comm_disconnect(&elder);
    MPI_Comm_disconnect(&younger);
}

/* The send is freed and so is its communicator: only MPI_Finalize keeps this job there for the slow receiver. */
static void finalize_waits_for_connected_jobs(void)
{
    static int data[LARGE] = {[LARGE - 1] = 5};
    MPI_Request request;
    MPI_Comm children = spawn("slow", 1, MPI_INFO_NULL);
    MPI_Isend(data, LARGE, MPI_INT, 0, 0, children, &request);
    MPI_Request_free(&request);
    MPI_Comm_free(&children);
}

static void be_child(MPI_Comm parent, int argc, char **argv)
{
    MPI_Comm side;
    if (!strcmp(argv[1], "parts")) {
        check_parts(parent, argc, argv);
    } else if (!strcmp(argv[1], "elder")) {
        MPI_Intercomm_merge(parent, 1, &side);
        cousins_meet(side, MPI_COMM_NULL, 0, 0, 0);
        MPI_Comm_disconnect(&side);
    } else if (!strcmp(argv[1], "younger")) {
        cousins_meet(WORLD, parent, 1, 0, 0);
    } else {
        static int data[LARGE];
        usleep(200000);
        for (int from = 0; from < remote_size(parent); from++) {
            MPI_Recv(data, LARGE, MPI_INT, from, 0, parent, MPI_STATUS_IGNORE);
            CHECK(data[LARGE - 1] == 5);
        }
        return;
    }
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    self = argv[0];
    alarm(120);
    start();
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        be_child(parent, argc, argv);
        return MPI_Finalize();
    }
    commands_get_their_arguments_and_keys();
    what_cannot_start_is_an_error_on_every_rank();
    three_jobs_meet();
    finalize_waits_for_connected_jobs();
    return finish();
}
