/* Makes programs that were built for MPICH, its relatives or the standard ABI load Rankwire.
 *
 * The dynamic loader asks a library named in LD_AUDIT about each library that it is going to look for, before RPATH
 * has a say. See rtld-audit(7). Every process of a job carries this one, so it uses no libc: an auditor would get a
 * second copy of that, which takes time and static TLS. */
#define _GNU_SOURCE
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_FOLDER = 256, MAX_NAME = 24, MAX_MESSAGE = 8192, CANNOT_START = 127 };

static const char own_name[] = "librankwire_redirect.so";

/* A name also stands for its longer forms, as libmpi.so.12 does for libmpi.so.12.6.2. A program that opens the bare
 * libmpi.so has to ask which ABI it got, so that can be ours too. */
static const struct {
    char wanted[MAX_NAME], ours[MAX_NAME];
} redirects[] = {
    {"libmpi.so", "libmpi.so.12"},
    {"libmpi.so.12", "libmpi.so.12"},
    {"libmpich.so", "libmpich.so.12"},
    {"libmpich.so.12", "libmpich.so.12"},
    {"libmpifort.so.12", "libmpifort.so.12"},
    {"libmpichfort.so.12", "libmpichfort.so.12"},
    {"libmpicxx.so.12", "libmpicxx.so.12"},
    {"libmpichcxx.so.12", "libmpicxx.so.12"},
    {"libmpi_abi.so", "libmpi_abi.so.1"},
    {"libmpi_abi.so.1", "libmpi_abi.so.1"},
};

/* How the sonames of MPI implementations start. */
static const char implementations[][MAX_NAME] = {
    "libmpi.so", "libmpich.so", "libmpi_abi.so", "libmpi_mt.so", "libmpi_ibm.so", "libmpi_cray.so", "libmpi_gnu_",
};

/* Where this library and Rankwire's others are, with the final slash. Empty if that is not known. */
static char folder[MAX_FOLDER];

/* With any auditor, the loader sizes static TLS before it has seen the program's libraries, so the launcher asks for
 * this much to spare. It comes out of every thread's stack: with the megabyte that ThreadSanitizer needs, no program
 * could start a thread on a small stack. So only programs with these libraries get that, by starting over. */
static const char spare_tls[] = "glibc.rtld.optional_static_tls=0x008000", more_tls[] = "0x108000";
static const char hungry_for_tls[][MAX_NAME] = {"libtsan.so", "liblsan.so", "libclang_rt.tsan"};

/* What it takes to start over. `tunable` is where spare_tls is in the environment, until the program's code may run. */
static struct {
    char **arguments, **environment, *tunable;
} start;

static long system_call(long number, long first, long second, long third)
{
#if defined(__x86_64__)
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second,
                     x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#else
    /* The Makefile links libc if, and only if, something here needs it. */
    extern long syscall(long, ...);
    return syscall(number, first, second, third);
#endif
}

/* What follows `prefix` in `text`, or NULL if it does not start so. */
static const char *after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

/* Copies as much of `text` as fits before `limit`, ends it, and returns where the next text would go. */
static char *append(char *to, const char *limit, const char *text)
{
    while (*text && to + 1 < limit) *to++ = *text++;
    *to = '\0';
    return to;
}

static const char *file_name(const char *path)
{
    const char *name = path;
    while (*path)
        if (*path++ == '/') name = path;
    return name;
}

static void find_folder_in(const char *list)
{
    for (const char *entry = list, *at = list; *at; at++) {
        if (*at == ':') entry = at + 1;
        const char *rest = *at == '/' ? after(at + 1, own_name) : NULL;
        size_t length = at + 1 - entry;
        if (rest && (*rest == ':' || !*rest) && length < MAX_FOLDER) append(folder, folder + length + 1, entry);
    }
}

/* glibc gives constructors the arguments of main. */
__attribute__((constructor)) static void read_environment(int count, char **arguments, char **environment)
{
    (void)count;
    start.arguments = arguments;
    start.environment = environment;
    for (char **variable = environment; *variable; variable++) {
        if (after(*variable, "LD_AUDIT=")) find_folder_in(after(*variable, "LD_AUDIT="));
        if (!after(*variable, "GLIBC_TUNABLES=")) continue;
        for (char *at = *variable; *at; at++)
            if (after(at, spare_tls)) start.tunable = at;
    }
}

static void start_over_with_more_tls(void)
{
    char *value = start.tunable + sizeof spare_tls - sizeof more_tls;
    for (size_t i = 0; more_tls[i]; i++) value[i] = more_tls[i];
    system_call(SYS_execve, (long)"/proc/self/exe", (long)start.arguments, (long)start.environment);
}

static bool is_form_of(const char *name, const char *wanted)
{
    const char *rest = after(name, wanted);
    if (!rest) return false;
    bool has_version = rest[-1] >= '0' && rest[-1] <= '9';
    return !*rest || (has_version && *rest == '.');
}

static const char *soname(const struct link_map *map)
{
    ElfW(Addr) strings = 0;
    const ElfW(Dyn) *name = NULL;
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
        if (entry->d_tag == DT_SONAME) name = entry;
    }
    if (!strings || !name) return "";
    /* The loader has relocated the address, unless the section is read-only. */
    if (strings < map->l_addr) strings += map->l_addr;
    return (const char *)strings + name->d_un.d_val;
}

/* Another MPI cannot talk to our launcher, so each process would quietly run as a job of one. */
static void refuse(const char *path)
{
    static char message[MAX_MESSAGE];
    const char *limit = message + MAX_MESSAGE;
    char *end = append(message, limit, "rankwire: this program loads another MPI library, ");
    end = append(end, limit, path);
    end = append(end, limit, "; Rankwire can stand in only for libmpi.so.12 (MPICH and its relatives) and "
                             "libmpi_abi.so.1, so rebuild the program with Rankwire's mpicc\n");
    system_call(SYS_write, 2, (long)message, end - message);
    system_call(SYS_exit_group, CANNOT_START, 0, 0);
}

/* Version 0 tells the loader to leave this auditor out. */
EXPORT unsigned la_version(unsigned offered)
{
    if (!*folder) return 0;
    return offered < LAV_CURRENT ? offered : LAV_CURRENT;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    /* The loader holds its lock during a search, and copies the answer that it keeps. */
    static char path[MAX_FOLDER + MAX_NAME];
    (void)cookie;
    if (stage != LA_SER_ORIG) return (char *)name;
    for (size_t i = 0; i < COUNT(redirects); i++) {
        if (!is_form_of(file_name(name), redirects[i].wanted)) continue;
        append(append(path, path + sizeof path, folder), path + sizeof path, redirects[i].ours);
        return path;
    }
    return (char *)name;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie)
{
    (void)namespace, (void)cookie;
    /* The program and the kernel's vDSO have no path. */
    const char *file = file_name(map->l_name);
    if (file == map->l_name || after(map->l_name, folder) == file) return 0;
    for (size_t i = 0; i < COUNT(implementations); i++)
        if (after(soname(map), implementations[i])) refuse(map->l_name);
    for (size_t i = 0; start.tunable && i < COUNT(hungry_for_tls); i++)
        if (after(soname(map), hungry_for_tls[i])) start_over_with_more_tls();
    return 0;
}

EXPORT void la_activity(uintptr_t *cookie, unsigned activity)
{
    (void)cookie;
    if (activity == LA_ACT_CONSISTENT) start.tunable = NULL;
}
