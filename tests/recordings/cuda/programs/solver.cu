// Iterates on the GPU. The argument picks what goes wrong at step 4.
#include <cassert>
#include <cstdio>
#include <string>
#include <thrust/device_vector.h>

#define CHECK(call) \
  if (cudaError_t error = (call)) { \
    fprintf(stderr, "CUDA error at %s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error)); \
    exit(1); \
  }

__global__ void relax(float *cells, long stride) { cells[threadIdx.x * stride] += 1; }
__global__ void positive(float *cells) { assert(cells[threadIdx.x] < 0); }
__global__ void give_up() { __trap(); }

int main(int, char **arguments) {
  std::string fault = arguments[1];
  float *cells;
  CHECK(cudaMalloc(&cells, 4096));
  for (int step = 1; step <= 5; step++) {
    std::string now = step == 4 ? fault : "";
    if (now == "malloc") CHECK(cudaMalloc(&cells, 1L << 40));
    if (now == "thrust_memory") thrust::device_vector<char> grid(1L << 40);
    if (now == "thrust_stride") {
      relax<<<1, 2>>>(cells, 1L << 36);
      thrust::device_vector<char> grid(8);
    }
    if (now == "stride") relax<<<1, 2>>>(cells, 1L << 36);
    if (now == "overrun") relax<<<1, 2>>>(cells, 1024);
    if (now == "misaligned") relax<<<1, 2>>>((float *)((char *)cells + 1), 1);
    if (now == "block") relax<<<1, 2048>>>(cells, 0);
    if (now == "asserts") positive<<<1, 2>>>(cells);
    if (now == "traps") give_up<<<1, 1>>>();
    if (now == "host_reads") printf("%f\n", cells[0]);
    relax<<<1, 32>>>(cells, 1);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("step %d/5 residual %.4f\n", step, 1.0 / step);
    fflush(stdout);
  }
  puts("done");
}
