/* A library with functions of libgomp and of MPI inside, as --exclude-libs leaves those of an archive. */
__attribute__((visibility("hidden"))) void GOMP_parallel(void) {}
__attribute__((visibility("hidden"))) void PMPI_Init(void) {}
