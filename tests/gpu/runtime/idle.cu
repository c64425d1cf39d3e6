// A process that ends with no exit handlers, at rest or not. Name one scenario.
#include <signal.h>
#include <unistd.h>

#include "scenarios.cuh"

__global__ void square(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

__global__ void spin(volatile float* out, float x) {
  while (out[1] == 0) {
  }
  out[2] = x * x;
}

void die() { raise(SIGKILL); }

// More than the collector would count one by one.
void after_many_waits() {
  for (int i = 0; i < 100; ++i) {
    square<<<1, 1>>>(out, 2);
    CHECK(cudaDeviceSynchronize());
  }
  die();
}

void after_a_copy() {
  float value = 0;
  square<<<1, 1>>>(out, 2);
  CHECK(cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost));
  _exit(0);
}

void after_an_event() {
  const cudaStream_t stream = new_stream();
  cudaEvent_t done = nullptr;
  CHECK(cudaEventCreate(&done));
  square<<<1, 1, 0, stream>>>(out, 2);
  CHECK(cudaEventRecord(done, stream));
  CHECK(cudaEventSynchronize(done));
  die();
}

void after_a_destroyed_stream() {
  const cudaStream_t stream = new_stream();
  square<<<1, 1, 0, stream>>>(out, 2);
  CHECK(cudaStreamDestroy(stream));
  CHECK(cudaDeviceSynchronize());
  die();
}

void after_an_overflow() {
  square<<<1, 1>>>(out, kHuge);
  CHECK(cudaStreamSynchronize(nullptr));
  die();
}

void after_launching_again() {
  square<<<1, 1>>>(out, 2);
  CHECK(cudaDeviceSynchronize());
  square<<<1, 1>>>(out, 2);
  die();
}

template <bool kDestroys>
void beside_a_busy_stream() {
  const cudaStream_t busy = new_stream();
  const cudaStream_t other = new_stream();
  square<<<1, 1, 0, other>>>(out, 2);
  CHECK(cudaDeviceSynchronize());
  spin<<<1, 1, 0, busy>>>(out, kHuge);
  if (kDestroys) CHECK(cudaStreamDestroy(busy));
  CHECK(cudaStreamSynchronize(other));
  die();
}

void beside_a_stream() { beside_a_busy_stream<false>(); }
void beside_a_destroyed_stream() { beside_a_busy_stream<true>(); }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return run_scenarios(
      argc, argv,
      {SCENARIO(after_many_waits), SCENARIO(after_a_copy), SCENARIO(after_an_event), SCENARIO(after_a_destroyed_stream),
       SCENARIO(after_an_overflow), SCENARIO(after_launching_again), SCENARIO(beside_a_stream),
       SCENARIO(beside_a_destroyed_stream)});
}
