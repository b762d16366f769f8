/* The first world spawns two more, which run at once. */
#include "work.h"
#include <mpi.h>
int main(int count, char **words) {
    MPI_Comm others[2];
    MPI_Init(&count, &words);
    MPI_Comm_get_parent(&others[0]);
    int is_parent = others[0] == MPI_COMM_NULL;
    for (int world = 0; is_parent && world < 2; world++)
        MPI_Comm_spawn(words[0], MPI_ARGV_NULL, 2 - world, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others[world],
                       MPI_ERRCODES_IGNORE);
    for (int world = 0; world <= is_parent; world++) {
        MPI_Barrier(others[world]);
        MPI_Comm_disconnect(&others[world]);
    }
    return MPI_Finalize();
}
