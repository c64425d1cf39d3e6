// Runs the scenarios that its arguments name, in order.
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <string>

#include "../programs/checked.h"
#include "kernels.cuh"

// The rewriter refuses this one.
__global__ void through_pointer(float* x, void (*function)(float*)) {
  if (function != nullptr) function(x);
}

namespace {

constexpr float kHuge = 1e30F;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

unsigned host_thread = 0;
volatile sig_atomic_t interrupts = 0;

template <class T>
const char* class_of(T value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "infinity" : "-infinity";
  return std::fpclassify(value) == FP_SUBNORMAL ? "subnormal" : "-";
}

// The factors of `product`. One lane overflows.
float* factors(float left = kHuge, float right = kHuge) {
  std::vector<float> values(96, 3);
  values[5] = left;
  values[32 + 5] = right;
  return upload(values);
}

double from_bits(uint64_t bits) {
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{
      0, 1, Limits::denorm_min(), Limits::min() / 2, Limits::min(), Limits::max(), Limits::infinity()};
  for (size_t n = 0, count = values.size(); n < count; ++n) values.push_back(-values[n]);
  values.insert(values.end(), {T{0.25}, Limits::quiet_NaN()});
  return values;
}

// A thread for each pair of special values.
void run_chains() {
  const std::vector<float> floats = special_values<float>();
  const std::vector<double> doubles = special_values<double>();
  std::vector<ChainValues> values;
  for (size_t i = 0; i < floats.size(); ++i) {
    for (size_t j = 0; j < floats.size(); ++j) values.push_back({floats[i], floats[j], doubles[j], doubles[i]});
  }
  ChainValues* device = upload(values);
  chain<<<values.size() / 64, 64>>>(device);
  for (host_thread = 0; host_thread < values.size(); ++host_thread) run_chain(values[host_thread], host_thread);
  std::printf("checksum %x\n", checksum(device, values.size() * sizeof(ChainValues)));
}

void launch_in_other_ways() {
  float* x = factors();
  cudaLaunchConfig_t config{};
  config.gridDim = 1;
  config.blockDim = 32;
  CHECK(cudaLaunchKernelEx(&config, boxed, Box<float>{x}));
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  product<<<1, 32, 0, stream>>>(x);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&instance, graph));
  for (int replay = 0; replay < 3; ++replay) CHECK(cudaGraphLaunch(instance, stream));
}

void print_histogram() {
  using Counter = unsigned long long;
  const auto get = reinterpret_cast<Counter* (*)()>(dlsym(RTLD_DEFAULT, "nixnan_fp_histogram_get_histogram"));
  const auto destroy =
      reinterpret_cast<void (*)(Counter*)>(dlsym(RTLD_DEFAULT, "nixnan_fp_histogram_destroy_histogram"));
  Counter* counters = get();
  std::printf("histogram");
  for (int n = 0; n < 4 << 11; ++n) {
    if (counters[n] != 0) std::printf(" %d/%d=%llu", n >> 11, n % (1 << 11), counters[n]);
  }
  std::printf("\n");
  destroy(counters);
}

const std::map<std::string, std::function<void()>> kScenarios{
    {"scores",
     [] {
       float* x = upload<float>({1, 2, 3, 4, 0});
       total_score<<<1, 1>>>(x, 3, x + 4);
     }},
    {"product", [] { product<<<1, 32>>>(factors()); }},
    {"flood", [] { product<<<1000, 32>>>(factors()); }},
    {"pointer", [] { through_pointer<<<1, 1>>>(nullptr, nullptr); }},
    {"healthy", [] { product<<<1, 32>>>(factors(3, 3)); }},
    {"nan", [] { product<<<1, 32>>>(factors(kInfinity, 0)); }},
    {"boxed", [] { boxed<<<1, 32>>>({factors()}); }},
    {"generic1", [] { ns::generic<1><<<1, 32>>>(factors()); }},
    {"generic2", [] { ns::generic<2><<<1, 32>>>(factors()); }},
    {"copy",
     [] {
       copy<<<1, 1>>>(upload<int>({-1, 0}));
     }},
    {"steps",
     [] {
       two_steps<<<1, 1>>>(upload<float>({kHuge, 0, 0, kInfinity}));
     }},
    {"fates",
     [] {
       fates<<<1, 1>>>(upload<float>({kInfinity, 2, 0, 0, 0, 0, 0, 0}));
     }},
    {"nan-fates",
     [] {
       fates<<<1, 1>>>(upload<float>({NAN, 2, 0, 0, 0, 0, 0, 0}));
     }},
    {"accumulate",
     [] {
       accumulate<<<1, 1>>>(upload<float>({kHuge, 0}), 2);
     }},
    // The low word of the chosen double reads as an F32 NaN.
    {"choose",
     [] {
       choose_double<<<1, 1>>>(upload<double>({0, from_bits(0x3ff00000'7fc00000), 0, 0, 0, 0}));
     }},
    {"choose-inf",
     [] {
       choose_double<<<1, 1>>>(upload<double>({1, HUGE_VAL, 0, 0, 0, 0}));
     }},
    {"root",
     [] {
       root_of_double<<<1, 1>>>(upload<double>({0, 0}));
     }},
    {"argument",
     [] {
       scale_by_argument<<<1, 1>>>(upload<double>({0, 0}), HUGE_VAL);
     }},
    {"halves",
     [] {
       // (300, -300) * (300, 300); (1, NaN), of which only the 1 is read; and a subnormal BF16.
       auto* h = upload<uint32_t>({0xdcb0'5cb0, 0x5cb0'5cb0, 0, 0x7e00'3c00, 0});
       auto* b = upload<uint32_t>({0x0001'3f80, 0x3f80'3f80, 0});
       halves<<<1, 1>>>(reinterpret_cast<__half2*>(h), reinterpret_cast<__nv_bfloat162*>(b));
     }},
    {"tensor",
     [] {
       std::vector<uint32_t> x(8 + 4 * 32, 0x3c00'3c00);
       x[3] = 0x7c00'3c00;  // An infinity in the last half of the left factor.
       tensor_core<<<1, 32>>>(upload(x));
     }},
    {"caller",
     [] {
       caller<<<1, 1>>>(upload<float>({kHuge, 0, 2}));
     }},
    {"chain", run_chains},
    {"other-ways", launch_in_other_ways},
    {"histogram", print_histogram},
    {"reset", [] { CHECK(cudaDeviceReset()); }},
    {"catch", [] { std::signal(SIGINT, [](int) { interrupts = interrupts + 1; }); }},
    {"leave",
     [] {
       product<<<1, 32>>>(factors());
       std::exit(0);
     }},
    {"crash",
     [] {
       crash<<<1, 1>>>();
       std::exit(cudaDeviceSynchronize() != cudaSuccess ? 7 : 0);
     }},
};

}  // namespace

#ifndef __CUDA_ARCH__
template <class T>
void note_step(int line, T result, T a, T b) {
  std::printf("step %d %zu %u %s %s %s\n", line, 8 * sizeof(T), host_thread, class_of(result), class_of(a),
              class_of(b));
}
#endif

int main(int argc, char** argv) {
  std::signal(SIGINT, SIG_DFL);  // A background job starts with it ignored.
  for (int n = 1; n < argc; ++n) {
    kScenarios.at(argv[n])();
    CHECK(cudaDeviceSynchronize());
  }
  std::printf("done, %d interrupts\n", static_cast<int>(interrupts));
}
