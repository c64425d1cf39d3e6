// Results that change from run to run. The argument names one scenario.
#include <unistd.h>

#include <map>
#include <string>

#include "checked.h"

constexpr int kThreads = 1024;

__global__ void scale(float* values, float factor) { values[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }

__global__ void add_onto(float* sums, const float* values) {
  sums[threadIdx.x] += values[threadIdx.x];  // adds onto rubbish
}

__global__ void sum_up(float* sum, const float* values) {
  atomicAdd(sum, values[blockIdx.x * blockDim.x + threadIdx.x]);  // sums
}

__global__ void smooth(float* values) {
  __shared__ float tile[kThreads];
  const int at = blockIdx.x * kThreads + threadIdx.x;
  tile[threadIdx.x] = values[at];
  __syncthreads();
  for (int round = 0; round < 8; ++round) {
    tile[threadIdx.x] = .5f * (tile[threadIdx.x] + tile[(threadIdx.x + 97) % kThreads]);  // races
    __syncthreads();
  }
  values[at] = tile[threadIdx.x];
}

__global__ void fetch(float* value, const float* outside) {
  *value = *outside;  // goes either way
}

float* ramp(int count) {
  std::vector<float> values(count);
  for (int at = 0; at < count; ++at) values[at] = 1.f / (at % 1000 + 1);
  return upload(values);
}

void show(const float* values, int count) { std::printf("%08x\n", checksum(values, count * sizeof(float))); }

void steady() {
  float *values = ramp(64), *scratch = ramp(64);
  scale<<<1, 64>>>(scratch, getpid());  // differs to no effect
  for (int step = 0; step < 5; ++step) scale<<<2, 32>>>(values, 3);
  show(values, 64);
}

void input() {
  float *values = ramp(64), noise = getpid();
  scale<<<1, 64>>>(values, 2);
  CHECK(cudaMemcpy(values + 5, &noise, sizeof noise, cudaMemcpyHostToDevice));  // sends noise
  scale<<<1, 64>>>(values, 3);
  show(values, 64);
}

void argument() {
  float* values = ramp(64);
  scale<<<1, 64>>>(values, getpid());  // passes noise
  scale<<<1, 64>>>(values, 3);
  show(values, 64);
}

void unwritten() {
  float *values = ramp(64), *earlier = ramp(64), *sums = nullptr;
  scale<<<1, 64>>>(earlier, getpid());
  CHECK(cudaFree(earlier));
  CHECK(cudaMalloc(&sums, 64 * sizeof(float)));
  add_onto<<<1, 64>>>(sums, values);
  show(sums, 64);
}

void atomics() {
  float* sum = ramp(1);
  sum_up<<<1024, kThreads>>>(sum, ramp(1024 * kThreads));
  scale<<<1, 1>>>(sum, 2);
  show(sum, 1);
}

void race() {
  float* values = ramp(1024 * kThreads);
  smooth<<<1024, kThreads>>>(values);
  scale<<<1024, kThreads>>>(values, 2);
  show(values, 1024 * kThreads);
}

// Stands for a race that goes the same way in the third and fourth runs. The file's length counts them.
void fickle() {
  FILE* runs = std::fopen(std::getenv("MARK"), "a");
  std::fputc('.', runs);
  const long run = std::ftell(runs);
  std::fclose(runs);
  float *value = ramp(1), *outside = nullptr;
  CHECK(cudaMallocHost(&outside, sizeof(float)));
  *outside = run == 4 ? 3 : run;
  fetch<<<1, 1>>>(value, outside);
  show(value, 1);
}

// Only the first run finds no file there.
void parts() {
  float* values = ramp(64);
  if (FILE* first = std::fopen(std::getenv("MARK"), "wx")) {
    std::fclose(first);
    add_onto<<<1, 64>>>(values, values);  // only in the first run
  }
  scale<<<1, 64>>>(values, 3);
  CHECK(cudaDeviceSynchronize());
}

void many() {
  float* values = ramp(1);
  const int launches = std::atoi(std::getenv("LAUNCHES"));
  for (int launch = 0; launch < launches; ++launch) scale<<<1, 1>>>(values, launch % 2 ? 2 : .5f);
  show(values, 1);
}

int main(int, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"steady", steady}, {"input", input}, {"argument", argument}, {"unwritten", unwritten}, {"atomics", atomics},
      {"race", race},     {"parts", parts}, {"many", many},         {"fickle", fickle}};
  scenarios.at(argv[1])();
}
