// Green contexts, which share one device's SMs, and a twin that the driver refuses to launch.
#include <dlfcn.h>

#include "scenarios.cuh"

__global__ void square(float* out, float x) {
  out[0] = x * x;  // in a green context
}

CUgreenCtx green_context(unsigned multiprocessors) {
  CUdevResource all, part;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx context = nullptr;
  unsigned parts = 1;
  CHECK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, multiprocessors));
  CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
  CHECK(cuGreenCtxCreate(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return context;
}

void green_streams() {
  for (const float x : {2.f, kHuge}) {
    const CUgreenCtx context = green_context(16);
    CUstream stream = nullptr;
    CHECK(cuGreenCtxStreamCreate(&stream, context, CU_STREAM_NON_BLOCKING, 0));
    square<<<1, 1, 0, stream>>>(out, x);
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuStreamDestroy(stream));
    CHECK(cuGreenCtxDestroy(context));
    show();
  }
}

void green_and_current() {
  for (const float x : {2.f, kHuge}) {
    const CUgreenCtx green = green_context(8);
    CUcontext context = nullptr;
    CHECK(cuCtxFromGreenCtx(&context, green));
    CHECK(cuCtxPushCurrent(context));
    square<<<1, 1>>>(out, x);
    show();
    CHECK(cuCtxPopCurrent(&context));
    CHECK(cuGreenCtxDestroy(green));
  }
}

__global__ void staged(float* out, int index, float x) {
  extern __shared__ float scratch[];
  scratch[index] = x;
  __syncthreads();
  out[0] = scratch[index] * x;  // after the refusal
}

// As an attribute of a future driver would be, this one is set where nanscope does not see it.
void unseen_attribute() {
  constexpr int kBytes = 60 << 10;
  staged<<<1, 1, 4>>>(out, 0, 2);
  show();
  const char* injected = getenv("CUDA_INJECTION64_PATH");
  void* library = injected != nullptr ? dlopen(injected, RTLD_NOW | RTLD_NOLOAD) : nullptr;
  const auto hide = reinterpret_cast<void (*)(bool)>(library ? dlsym(library, "nanscope_set_own_calls") : nullptr);
  if (hide != nullptr) hide(true);
  CHECK(cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  if (hide != nullptr) hide(false);
  for (const float x : {3.f, kHuge}) {
    staged<<<1, 1, kBytes>>>(out, kBytes / 4 - 1, x);
    show();
  }
}

int main(int argc, char** argv) {
  return run_scenarios(argc, argv, {SCENARIO(green_streams), SCENARIO(green_and_current), SCENARIO(unseen_attribute)});
}
