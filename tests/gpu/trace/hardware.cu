// What the simulator lacks: asynchronous copies, and a library's warpgroup multiplies.
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <string>

#include "../programs/checked.h"

extern "C" __global__ void copy_async(const int4* in, int4* out) {
  __shared__ int4 tile[32];
  __pipeline_memcpy_async(&tile[31 - threadIdx.x], &in[2 * threadIdx.x], sizeof(int4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x];
}

void copy() {
  std::vector<int4> values(64);
  for (int i = 0; i < 64; ++i) values[i] = {i, 1, 2, 3};
  int4* in = upload(values);
  int4* out = upload(values);
  copy_async<<<1, 32>>>(in, out);
  std::printf("%08x\n", checksum(out, 32 * sizeof(int4)));
  std::fprintf(stderr, "told in %lu\n", reinterpret_cast<unsigned long>(in));
}

template <class T>
void multiply(cublasHandle_t handle, cudaDataType type) {
  constexpr int kSize = 512;
  std::vector<T> values(kSize * kSize);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 13) / 16;
  const T* in = upload(values);
  T* out = upload(values);
  const float one = 1;
  const float zero = 0;
  if (cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, kSize, kSize, kSize, &one, in, type, kSize, in, type, kSize, &zero,
                   out, type, kSize, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) != CUBLAS_STATUS_SUCCESS) {
    std::exit(3);
  }
  std::printf("%08x\n", checksum(out, values.size() * sizeof(T)));
}

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "gemm") {
    cublasHandle_t handle = nullptr;
    if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return 3;
    multiply<__half>(handle, CUDA_R_16F);
    multiply<float>(handle, CUDA_R_32F);
  } else {
    copy();
  }
}
