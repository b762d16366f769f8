/* Bindings in front of the installed library. With ABI -1 they are laid out as in Open MPI 6, whose objects lie in
 * another library. With ABI 7 they claim an ABI that nobody knows yet, and abort if they are asked anything. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
typedef long Function(long, long, long, long, long, long);
#define BINDING(name, first) \
    long PMPI_##name(long a, long b, long c, long d, long e, long f) { \
        return first, ((Function *)dlsym(RTLD_NEXT, "PMPI_" #name))(a, b, c, d, e, f); \
    }
#define CALL(name) BINDING(name, (void)0) Function MPI_##name __attribute__((weak, alias("PMPI_" #name)));
#define QUESTION(name) BINDING(name, ABI > 0 ? abort() : (void)0)
CALL(Init) CALL(Init_thread) CALL(Finalize) CALL(Allreduce) CALL(Barrier)
QUESTION(Comm_f2c) QUESTION(Type_size_x)
int PMPI_Abi_get_version(int *major, int *minor) { return *major = *minor = ABI, 0; }
