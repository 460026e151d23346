/* Counts primes on several MPI ranks. Each rank's CPU device has only the cores that the rank is
 * bound to, and the ranks of a machine compile the kernel once, through the shared cache.
 *
 *     mpicc examples/c/mpi_primes.c -lOpenCL -o primes
 *     clutch run -- mpirun -n 2 --bind-to core ./primes
 */
#include <mpi.h>

#include "check.h"

enum { LIMIT = 1 << 20, PRIMES_BELOW_LIMIT = 82025 };

static const char *SOURCE =
    "kernel void count_primes(global uint *count) {\n"
    "    uint n = get_global_id(0);\n"
    "    for (uint divisor = 2; divisor * divisor <= n; divisor++)\n"
    "        if (n % divisor == 0) return;\n"
    "    if (n >= 2) atomic_inc(count);\n"
    "}\n";

static cl_uint count_primes(cl_device_id device, size_t first, size_t end) {
    cl_uint count = 0;
    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, print_error, NULL, &code);
    CHECK(code);
    cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, &code);
    CHECK(code);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    CHECK(code);
    cl_kernel kernel = build_kernel(context, device, SOURCE, "count_primes");

    size_t size = end - first;
    CHECK(clSetKernelArg(kernel, 0, sizeof counter, &counter));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &size, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));

    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseMemObject(counter));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    return count;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    cl_device_id device = first_device(CL_DEVICE_TYPE_CPU);
    cl_uint units, all_units[ranks], total = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    size_t first = (size_t)LIMIT * rank / ranks, end = (size_t)LIMIT * (rank + 1) / ranks;
    cl_uint count = count_primes(device, first, end);

    MPI_Gather(&units, 1, MPI_UNSIGNED, all_units, 1, MPI_UNSIGNED, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&count, &total, 1, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        for (int other = 0; other < ranks; other++)
            printf("rank %d: %u compute units\n", other, all_units[other]);
        printf("%u primes below %d (%s)\n", total, LIMIT,
               total == PRIMES_BELOW_LIMIT ? "correct" : "WRONG");
    }
    MPI_Finalize();
    return total == PRIMES_BELOW_LIMIT ? EXIT_SUCCESS : EXIT_FAILURE;
}
