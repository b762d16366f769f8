/* For three ranks. Each marked line says how many bytes each rank sends in each form of the call on it. */
#include <mpi.h>
#include <stdio.h>

#ifdef LARGE
#define F(name) MPI_##name##_c
typedef MPI_Count count_t;
typedef MPI_Aint place_t;
#else
#define F(name) MPI_##name
typedef int count_t;
typedef int place_t;
#endif

#define WAIT MPI_Wait(&request, MPI_STATUS_IGNORE)
#if MPI_VERSION >= 4
#define PERSISTENT(name, ...) \
    F(name##_init)(__VA_ARGS__, MPI_INFO_NULL, &request), MPI_Start(&request), WAIT, MPI_Request_free(&request)
#else
#define PERSISTENT(...) (void)0
#endif
#define FORMS(name, immediate, ...) \
    F(name)(__VA_ARGS__), F(immediate)(__VA_ARGS__, &request), WAIT, PERSISTENT(name, __VA_ARGS__)

/* What MPI ignores is passed as rubbish, which the agent must not look at either. */
#define IGNORED -7, MPI_DATATYPE_NULL
#define AT_ROOT(value, otherwise) (rank == 1 ? value : otherwise)

static const MPI_Comm world = MPI_COMM_WORLD;
static int rank, a[256], b[256];
static MPI_Request request;
static count_t counts[] = {1, 2, 3}, twos[] = {2, 2, 2};
static place_t places[] = {0, 32, 64};

static void point_to_point(void) {
    int next = rank < 2 ? rank + 1 : MPI_PROC_NULL, previous = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 5, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    F(Irecv)(b, 12, MPI_INT, previous, 0, world, &request);
    F(Send)(a, 2, strided, next, 0, world); /* sends 48 48 0 */
    WAIT;
    F(Issend)(a, 0, MPI_INT, next, 0, world, &request); /* sends 0 0 0 */
    F(Recv)(b, 12, MPI_INT, previous, 0, world, MPI_STATUS_IGNORE);
    WAIT;
    F(Sendrecv)(a, 3, MPI_INT, previous, 0, b, 9, MPI_INT, next, 0, world, MPI_STATUS_IGNORE); /* sends 0 12 12 */
    F(Sendrecv_replace)(a, 5, MPI_SHORT, next, 0, previous, 0, world, MPI_STATUS_IGNORE); /* sends 10 10 0 */

    MPI_Request kept[3];
    F(Recv_init)(b, 12, MPI_INT, previous, 0, world, &kept[0]);
    F(Send_init)(a, 1, strided, next, 0, world, &kept[1]);
    F(Ssend_init)(a, 1, MPI_INT, MPI_PROC_NULL, 0, world, &kept[2]);
    MPI_Type_free(&strided);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(3, kept); /* sends 48 48 0 */
        MPI_Waitall(3, kept, (MPI_Status[3]){0});
    }
    for (int i = 0; i < 3; i++) MPI_Request_free(&kept[i]);
}

static void collectives(void) {
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, mine[] = {types[rank], types[rank], types[rank]};
    MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
    count_t own[] = {rank + 1, rank + 1, rank + 1};
    FORMS(Bcast, Ibcast, a, 5, MPI_INT, 1, world); /* sends 0 20 0 */
    FORMS(Reduce, Ireduce, AT_ROOT(MPI_IN_PLACE, a), b, 3, MPI_INT, MPI_SUM, 1, world); /* sends 12 12 12 */
    FORMS(Allreduce, Iallreduce, MPI_IN_PLACE, b, 2, MPI_INT, MPI_SUM, world); /* sends 8 8 8 */
    FORMS(Scan, Iscan, a, b, 4, MPI_INT, MPI_SUM, world); /* sends 16 16 16 */
    FORMS(Exscan, Iexscan, a, b, 1, MPI_INT, MPI_SUM, world); /* sends 4 4 4 */
    FORMS(Reduce_scatter, Ireduce_scatter, a, b, counts, MPI_INT, MPI_SUM, world); /* sends 24 24 24 */
    FORMS(Reduce_scatter_block, Ireduce_scatter_block, a, b, 3, MPI_INT, MPI_SUM, world); /* sends 36 36 36 */
    FORMS(Gather, Igather, a, 2, MPI_INT, b, 2, MPI_INT, 1, world); /* sends 8 8 8 */
    FORMS(Gather, Igather, AT_ROOT(MPI_IN_PLACE, a), 2, MPI_INT, b, 2, MPI_INT, 1, world); /* sends 8 0 8 */
    FORMS(Gatherv, Igatherv, a, rank + 1, MPI_INT, b, AT_ROOT(counts, 0), places, MPI_INT, 1, world); /* sends 4 8 12 */
    FORMS(Scatter, Iscatter, a, 2, AT_ROOT(MPI_INT, MPI_DATATYPE_NULL), b, 2, MPI_INT, 1, world); /* sends 0 24 0 */
    FORMS(Scatter, Iscatter, a, 2, MPI_INT, AT_ROOT(MPI_IN_PLACE, b), 2, MPI_INT, 1, world); /* sends 0 16 0 */
    FORMS(Scatterv, Iscatterv, a, AT_ROOT(counts, 0), places, MPI_INT, b, rank + 1, MPI_INT, 1, world); /* sends 0 24 0 */
    FORMS(Scatterv, Iscatterv, a, counts, places, MPI_INT, AT_ROOT(MPI_IN_PLACE, b), rank + 1, MPI_INT, 1, world); /* sends 0 16 0 */
    FORMS(Allgather, Iallgather, a, 2, MPI_INT, b, 2, MPI_INT, world); /* sends 8 8 8 */
    FORMS(Allgather, Iallgather, MPI_IN_PLACE, IGNORED, b, 3, MPI_INT, world); /* sends 12 12 12 */
    FORMS(Allgatherv, Iallgatherv, a, rank + 1, MPI_INT, b, counts, places, MPI_INT, world); /* sends 4 8 12 */
    FORMS(Allgatherv, Iallgatherv, MPI_IN_PLACE, IGNORED, b, counts, places, MPI_SHORT, world); /* sends 2 4 6 */
    FORMS(Alltoall, Ialltoall, a, 2, MPI_INT, b, 2, MPI_INT, world); /* sends 24 24 24 */
    FORMS(Alltoall, Ialltoall, MPI_IN_PLACE, IGNORED, b, 1, MPI_INT, world); /* sends 12 12 12 */
    FORMS(Alltoallv, Ialltoallv, a, own, places, MPI_INT, b, counts, places, MPI_INT, world); /* sends 12 24 36 */
    FORMS(Alltoallv, Ialltoallv, MPI_IN_PLACE, 0, 0, MPI_DATATYPE_NULL, b, twos, places, MPI_SHORT, world); /* sends 12 12 12 */
    FORMS(Alltoallw, Ialltoallw, a, counts, places, types, b, own, places, mine, world); /* sends 17 17 17 */
    FORMS(Alltoallw, Ialltoallw, MPI_IN_PLACE, 0, 0, 0, b, twos, places, ints, world); /* sends 24 24 24 */
}

/* Ranks 0 and 1 face rank 2. */
static void between_groups(void) {
    MPI_Comm side, both;
    MPI_Comm_split(world, rank / 2, 0, &side);
    MPI_Intercomm_create(side, 0, world, rank < 2 ? 2 : 0, 0, &both);
    int first = (int[]){MPI_ROOT, MPI_PROC_NULL, 0}[rank], last = rank == 2 ? MPI_ROOT : 0;
    F(Bcast)(a, 5, MPI_INT, first, both); /* sends 20 0 0 */
    F(Reduce)(a, b, 3, MPI_INT, MPI_SUM, first, both); /* sends 0 0 12 */
    F(Gather)(a, 2, MPI_INT, b, 2, MPI_INT, last, both); /* sends 8 8 0 */
    F(Scatter)(a, 2, MPI_INT, b, 2, MPI_INT, last, both); /* sends 0 0 16 */
    F(Alltoall)(a, 1, MPI_INT, b, 1, MPI_INT, both); /* sends 4 4 8 */
}

static void neighbourhoods(void) {
    MPI_Comm line, star, graph;
    MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    count_t swapped[] = {2, 1};
    MPI_Cart_create(world, 1, (int[]){3}, (int[]){0}, 0, &line);
    FORMS(Neighbor_allgather, Ineighbor_allgather, a, 2, MPI_INT, b, 2, MPI_INT, line); /* sends 8 8 8 */
    FORMS(Neighbor_alltoall, Ineighbor_alltoall, a, 3, MPI_INT, b, 3, MPI_INT, line); /* sends 12 24 12 */
    FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, a, counts, places, MPI_INT, b, swapped, places, MPI_INT, line); /* sends 8 12 4 */
    FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, a, counts, (MPI_Aint[]){0, 32}, ints, b, swapped, (MPI_Aint[]){0, 32}, ints, line); /* sends 8 12 4 */
    int ones[] = {1, 1};
    MPI_Dist_graph_create_adjacent(world, rank > 0, (int[]){0}, ones, rank ? 0 : 2, (int[]){1, 2}, ones, MPI_INFO_NULL, 0, &star);
    FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, a, 2, MPI_INT, b, twos, places, MPI_INT, star); /* sends 8 0 0 */
    F(Neighbor_alltoall)(a, 1, MPI_INT, b, 1, MPI_INT, star); /* sends 8 0 0 */
    MPI_Graph_create(world, 3, (int[]){1, 2, 4}, (int[]){2, 2, 0, 1}, 0, &graph);
    F(Neighbor_alltoall)(a, 1, MPI_INT, b, 1, MPI_INT, graph); /* sends 4 4 8 */
}

static void one_sided(void) {
    int *memory, next = rank < 2 ? rank + 1 : MPI_PROC_NULL;
    MPI_Win window;
    F(Win_allocate)(1024, sizeof(int), MPI_INFO_NULL, world, &memory, &window);
    MPI_Win_lock_all(0, window);
    F(Put)(a, 3, MPI_INT, next, 0, 3, MPI_INT, window); /* sends 12 12 0 */
    F(Accumulate)(a, 2, MPI_INT, next, 8, 2, MPI_INT, MPI_SUM, window); /* sends 8 8 0 */
    F(Rget_accumulate)(a, 4, MPI_INT, b, 4, MPI_INT, 0, 16, 4, MPI_INT, MPI_SUM, window, &request); /* sends 16 16 16 */
    WAIT;
    F(Get_accumulate)(a, 4, MPI_INT, b, 4, MPI_INT, 0, 16, 4, MPI_INT, MPI_NO_OP, window); /* sends 0 0 0 */
    MPI_Fetch_and_op(a, b + 8, MPI_INT, 0, 24, MPI_SUM, window); /* sends 4 4 4 */
    MPI_Fetch_and_op(a, b + 9, MPI_INT, 0, 24, MPI_NO_OP, window); /* sends 0 0 0 */
    MPI_Compare_and_swap(a, a + 1, b + 10, MPI_INT, 0, 32, window); /* sends 8 8 8 */
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* MPICH's file functions call other MPI functions, which must leave no rows. */
static void files(void) {
    MPI_File file;
    MPI_File_open(world, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    F(File_write_at_all)(file, 64 * rank, a, rank + 1, MPI_INT, MPI_STATUS_IGNORE); /* sends 4 8 12 */
    F(File_write_ordered)(file, a, 5, MPI_INT, MPI_STATUS_IGNORE); /* sends 20 20 20 */
    F(File_read_at_all)(file, 0, b, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    /* MPICH 4.0 hangs in a persistent collective that follows a persistent send. */
    collectives(), between_groups(), neighbourhoods(), one_sided(), files(), point_to_point();
    if (rank == 0) printf("%d\n", MPI_VERSION);
    return MPI_Finalize();
}
