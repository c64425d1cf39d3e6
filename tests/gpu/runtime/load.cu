// Programs that ask much of the runtime. Name one scenario. MODULE is the path of this file's cubin.
#include <sys/prctl.h>

#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "scenarios.cuh"

extern "C" __global__ void square(float* out, float x) {
  *out += x * x;  // PLANTED
}

// One launch of one thread overflows.
void threads() {
  constexpr int kThreads = 32;
  constexpr int kRounds = 50;
  std::vector<std::thread> workers;
  for (int thread = 0; thread < kThreads; ++thread) {
    workers.emplace_back([thread] {
      const cudaStream_t stream = new_stream();
      for (int round = 0; round < kRounds; ++round) {
        square<<<1, 1, 0, stream>>>(out + thread, thread == 20 && round == 30 ? kHuge : thread + round);
      }
      CHECK(cudaStreamSynchronize(stream));
      CHECK(cudaStreamDestroy(stream));
    });
  }
  for (std::thread& worker : workers) worker.join();
  show(kThreads);
}

struct Loaded {
  CUmodule module = nullptr;
  CUfunction function = nullptr;

  Loaded() {
    static const std::string image = [] {
      std::ifstream file(getenv("MODULE"));
      return std::string(std::istreambuf_iterator<char>(file), {});
    }();
    CHECK(cuModuleLoadData(&module, image.data()));
    CHECK(cuModuleGetFunction(&function, module, "square"));
    CHECK(cuFuncLoad(function));
  }
  ~Loaded() { CHECK(cuModuleUnload(module)); }

  void launch(float x) const {
    void* arguments[] = {&out, &x};
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  }
};

long resident_kilobytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * 4;
}

// Prints how much memory the last 9,000 took.
void modules() {
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // Or the heap would seem to grow 2 MB at a time.
  long before = 0;
  for (int i = 1; i <= 10000; ++i) {
    Loaded().launch(i == 10000 ? kHuge : 2);
    if (i == 1000) before = resident_kilobytes();
  }
  printf("%ld\n", resident_kilobytes() - before);
}

void no_free_memory() {
  const Loaded loaded;
  void* taken = nullptr;
  for (size_t size = size_t{1} << 40U; size >= 512; size /= 2) {
    while (cudaMalloc(&taken, size) == cudaSuccess) {
    }
  }
  cudaGetLastError();
  loaded.launch(kHuge);
  show();
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return run_scenarios(argc, argv, {SCENARIO(threads), SCENARIO(modules), SCENARIO(no_free_memory)});
}
