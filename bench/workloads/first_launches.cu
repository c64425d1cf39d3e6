// The first launch of each of one module's many kernels.
//   nvcc -O2 first_launches.cu -lcuda
#include <cuda.h>

#include "timing.cuh"

std::string module_of(int kernels) {
  std::string text = ".version 7.0\n.target sm_75\n.address_size 64\n";
  for (int n = 0; n < kernels; ++n) {
    text += ".visible .entry k" + std::to_string(n) +
            "(.param .u64 p) { .reg .u64 a; .reg .f32 x; ld.param.u64 a, [p]; ld.global.f32 x, [a];"
            "fma.rn.f32 x, x, 0.5, " +
            std::to_string(n) + ".0; st.global.f32 [a], x; }\n";
  }
  return text;
}

int main(int argc, char** argv) {
  Bench b(argc, argv);
  for (const int kernels : {500, 5000}) {
    const std::string name = "first_" + std::to_string(kernels);
    CUmodule module = nullptr;
    if (!b.wants(name.c_str())) continue;
    if (cuModuleLoadData(&module, module_of(kernels).c_str()) != CUDA_SUCCESS) return 2;
    b.time_once(name.c_str(), [&] {
      for (int n = 0; n < kernels; ++n) {
        CUfunction kernel = nullptr;
        void* argument = &b.out;
        if (cuModuleGetFunction(&kernel, module, ("k" + std::to_string(n)).c_str()) != CUDA_SUCCESS ||
            cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr) != CUDA_SUCCESS) {
          exit(2);
        }
      }
    });
  }
}
