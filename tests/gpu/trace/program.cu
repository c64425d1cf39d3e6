// Launches the kernels that its argument names. Results go to stdout, and what differs from run to run to stderr.
#include <cuda_profiler_api.h>
#include <unistd.h>

#include <fstream>
#include <numeric>
#include <string>

#include "../programs/checked.h"
#include "kernels.cuh"

extern "C" __global__ void fail(int* out) {
  if (blockIdx.x == 1) __trap();
  out[0] = 1;
}

extern "C" __global__ void count_down(unsigned* rounds) {
  const unsigned count = *rounds;
#pragma unroll 1
  for (unsigned i = 0; i < count; ++i) atomicAdd(rounds + 1, i + 1);
  *rounds = count - 1;
}

extern "C" __global__ void find_windows(uint64_t* out) {
  out[0] = reinterpret_cast<uint64_t>(__cvta_shared_to_generic(out[0]));
  out[1] = reinterpret_cast<uint64_t>(__cvta_local_to_generic(out[1]));
}

void tell(const char* name, uint64_t value) { std::fprintf(stderr, "told %s %lu\n", name, value); }

template <class T>
T* counting(const char* name, size_t size) {
  std::vector<T> values(size);
  std::iota(values.begin(), values.end(), T{1});
  T* device = upload(values);
  tell(name, reinterpret_cast<uint64_t>(device));
  return device;
}

void show(const char* name, const void* device, size_t words) {
  std::printf("%s %08x\n", name, checksum(device, 4 * words));
}

uint64_t peak_bytes(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" || (word == "VmRSS:" && kibibytes == 0)) status >> kibibytes;
  }
  return kibibytes * 1024;
}

void launch_each() {
  int* column = counting<int>("column", 16);
  first_column<<<1, dim3(16, 16)>>>(column);
  show("first_column", column, 16);

  int* in = counting<int>("in", 256);
  int* out = counting<int>("out", 8 * 48);
  CHECK(cudaProfilerStart());
  gather<<<dim3(2, 2, 2), dim3(8, 3, 2), 48 * sizeof(int)>>>(in, out);
  CHECK(cudaProfilerStop());
  show("gather", out, 8 * 48);

  float* values = counting<float>("values", 64);
  cudaStream_t other = nullptr;
  CHECK(cudaStreamCreate(&other));
  diverge<<<1, 64, 0, other>>>(values);
  CHECK(cudaStreamSynchronize(other));
  show("diverge", values, 64);

  unsigned* words = counting<unsigned>("words", 32);
  marked<<<1, 32>>>(words);
  show("marked", words, 32);

  uint64_t windows[2] = {};
  uint64_t* found = upload(std::vector<uint64_t>(2));
  find_windows<<<1, 1>>>(found);
  CHECK(cudaMemcpy(windows, found, sizeof windows, cudaMemcpyDeviceToHost));
  tell("shared_window", windows[0]);
  tell("local_window", windows[1]);
}

void launch_stream(unsigned blocks, unsigned rounds) {
  constexpr unsigned kThreads = 256;
  const unsigned* in = counting<unsigned>("in", kStreamWords);
  unsigned* out = counting<unsigned>("out", blocks * kThreads);
  stream<<<blocks, kThreads>>>(in, out, rounds);
  std::vector<unsigned> sums(blocks * kThreads);
  CHECK(cudaMemcpy(sums.data(), out, sums.size() * sizeof(unsigned), cudaMemcpyDeviceToHost));

  // As the trace's reader sums them: in the order of warps, then of rounds, then of lanes.
  uint64_t digest = 0;
  size_t wrong = 0;
  for (unsigned first = 0; first < sums.size(); first += 32) {
    unsigned expected[32] = {};
    for (unsigned round = 0; round < rounds; ++round) {
      for (unsigned lane = 0; lane < 32; ++lane) {
        const unsigned index = (first + lane + 96 * round) % kStreamWords;
        digest = digest * 1000003 + reinterpret_cast<uint64_t>(in + index);
        expected[lane] = expected[lane] * 31 + index + 1;
      }
    }
    for (unsigned lane = 0; lane < 32; ++lane) wrong += expected[lane] != sums[first + lane];
  }
  std::printf("%zu wrong\n", wrong);
  tell("digest", digest);
  tell("peak_with_parent", peak_bytes(getpid()) + peak_bytes(getppid()));
}

// Launches 1 to 6 are three replays of two nodes. Launch n goes round 10 - n times.
void replay_graph() {
  unsigned* rounds = upload(std::vector<unsigned>{9, 0});
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 2; ++node) count_down<<<1, 1, 0, stream>>>(rounds);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&instance, graph));
  for (int replay = 0; replay < 3; ++replay) CHECK(cudaGraphLaunch(instance, stream));
  std::printf("%08x\n", checksum(rounds, 2 * sizeof(unsigned)));
}

int main(int argc, char** argv) {
  const std::string scenario = argc > 1 ? argv[1] : "each";
  if (scenario == "stream") {
    launch_stream(std::stoi(argv[2]), std::stoi(argv[3]));
  } else if (scenario == "graph") {
    replay_graph();
  } else if (scenario == "fail") {
    int* out = counting<int>("out", 16);
    first_column<<<1, 32>>>(out);
    fail<<<2, 32>>>(out);
    if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
  } else if (scenario == "reset") {
    for (int i = 0; i < 2; ++i) {
      first_column<<<1, 32>>>(counting<int>("out", 16));
      CHECK(cudaDeviceSynchronize());
      CHECK(cudaDeviceReset());
    }
  } else {
    launch_each();
  }
}
