/* The variables of MPICH's ABI. They are in C because a program may bring its own definition of each, as Fortran
 * programs do for common blocks, and the library must then use that one. */

enum { STATUS_SIZE = 5 };

/* The common blocks of mpif.h. */
struct { int bottom, in_place, status_ignore[STATUS_SIZE]; } mpipriv1_;
struct { int statuses_ignore[STATUS_SIZE], errcodes_ignore; } mpipriv2_;
struct { char argvs_null, argv_null; } mpiprivc_;
int mpifcmb5_; /* MPI_UNWEIGHTED */
int mpifcmb9_; /* MPI_WEIGHTS_EMPTY */
int mpifcmba_; /* MPI_BUFFER_AUTOMATIC */

int *MPI_F_STATUS_IGNORE = mpipriv1_.status_ignore;
int *MPI_F_STATUSES_IGNORE = mpipriv2_.statuses_ignore;
int *MPI_F08_STATUS_IGNORE = mpipriv1_.status_ignore;
int *MPI_F08_STATUSES_IGNORE = mpipriv2_.statuses_ignore;

/* The constants that the table marks `symbol`. They have the standard ABI's values. */
int *const MPI_UNWEIGHTED = (int *)10;
int *const MPI_WEIGHTS_EMPTY = (int *)11;
void *const MPI_T_PVAR_ALL_HANDLES = (void *)1;
