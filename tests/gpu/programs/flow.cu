// Values that travel through memory. Name the scenarios to run.
#include <unistd.h>

#include <cfloat>
#include <cmath>
#include <csignal>
#include <fstream>
#include <map>
#include <string>

#include "checked.h"

constexpr int kSide = 8;
constexpr int kCount = kSide * kSide;
constexpr int kOdd = 11;  // The element that differs from the rest.
constexpr size_t kBytes = kCount * sizeof(float);

#define RUN(kernel, ...) kernel<<<1, kCount>>>(__VA_ARGS__)
#define I threadIdx.x

__global__ void normalise(const float* x, float* out) {
  out[I] = x[I] / x[I];  // divides by itself
}

__global__ void root(const float* x, float* out) {
  out[I] = sqrtf(x[I]);  // takes a root
}

__global__ void square(const float* x, float* out) {
  out[I] = x[I] * x[I];  // squares
}

__global__ void logarithm(const float* x, float* out) {
  out[I] = logf(x[I]);  // takes a logarithm
}

__global__ void transpose(const unsigned* in, unsigned* out) {
  out[I % kSide * kSide + I / kSide] = in[I];  // transposes
}

__global__ void add(const float* a, const float* b, float* out) {
  const float first = a[I];  // loads a term
  const float second = b[I];
  out[I] = first + second;  // adds
}

__global__ void centre(const float* x, const float* mean, float* out) {
  out[I] = x[I] - mean[I];  // subtracts
}

__global__ void where_positive(const float* condition, const float* x, float* out) {
  out[I] = condition[I] > 0 ? x[I] : 0;
}

__global__ void count_nans(const float* x, int* count) {
  if (isnan(x[I])) atomicAdd(count, 1);
}

__global__ void classify(const float* x, int* is_high) {
  is_high[I] = x[I] > 0.5f;  // compares
}

__global__ void widen(const unsigned char* exponents, unsigned* out) {
  out[I] = exponents[I] << 23U | 1U << 22U;  // makes bits
}

__global__ void total(const float* x, float* sum) {
  float loss = 0;
  for (int i = 0; i < kCount; ++i) loss -= x[i];
  *sum = loss;  // stores the loss
}

__global__ void gather(const float* table, const unsigned* rows, float* out) {
  out[I] = rows[I] < kCount ? table[rows[I]] : NAN;  // fills with NAN
}

__global__ void sum_from(float start, const float* x, int count, float* sum) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) start += x[i];
  *sum = start;
}

// The maximum drops a NaN, which leaves -inf - (-inf).
__global__ void softmax_term(const float* x, float lowest, float* out) {
  out[I] = __expf(lowest - fmaxf(x[I], lowest)) + x[I];
}

__global__ void weigh(const float* scores, float scale, float* out) { out[I] = fmaxf(scores[I] * scale, -80); }

__global__ void die_if(const int* flag) {
  if (*flag != 0) __trap();
}

__global__ void accumulate(const float* x, float* sum) {
  atomicAdd(sum, x[I]);  // adds atomically
}

__global__ void interleave(float* const* arrays, float* out) { out[I] = arrays[I % 2][I]; }

__global__ void deal(const float* x, float* const* arrays) { arrays[I % 2][I] = x[I]; }

struct Fields {
  float* raw;
  float* clean;
};

__global__ void take_roots(const Fields* fields) { fields->raw[I] = sqrtf(fields->raw[I]); }

__global__ void clean(const Fields* fields) { fields->clean[I] = isnan(fields->raw[I]) ? 0 : fields->raw[I]; }

// These two are known by PyTorch's names for them.
__global__ void non_finite_check_and_unscale(float* gradients, float* found, const float* scale) {
  if (!isfinite(gradients[I])) *found = 1;
  gradients[I] /= *scale;
}

__global__ void amp_update_scale(float* scale, int* growth, const float* found) {
  *growth = *found != 0 ? 0 : *growth + 1;
  if (*found != 0) *scale *= 0.5f;
}

__global__ void backward(const float* x, const float* scale, float* gradients) {
  gradients[I] = x[I] * *scale;  // scales
}

std::vector<float> ones_but(float odd) {
  std::vector<float> values(kCount, 1);
  values[kOdd] = odd;
  return values;
}

float* ones() { return upload(ones_but(1)); }

// The kernel's result for an array that holds one such number.
float* result_of(void (*kernel)(const float*, float*), float odd) {
  float* out = ones();
  RUN(kernel, upload(ones_but(odd)), out);
  return out;
}

void print(const void* device, size_t size = kBytes) { std::printf("%08x\n", checksum(device, size)); }

void go_on() { print(result_of(square, 2)); }

void masked() {
  float* depth = upload(ones_but(0));
  float *logs = ones(), *out = ones();
  RUN(logarithm, depth, logs);
  RUN(where_positive, depth, logs, out);
  print(out);
}

void through_copies() {
  float *nan = result_of(normalise, 0), *turned = ones(), *copy = ones(), *out = ones();
  RUN(transpose, reinterpret_cast<unsigned*>(nan), reinterpret_cast<unsigned*>(turned));
  CHECK(cudaMemcpy(copy, turned, kBytes, cudaMemcpyDeviceToDevice));  // copies
  float* other = ones();
  CHECK(cudaDeviceSynchronize());
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  add<<<1, kCount, 0, stream>>>(copy, other, out);
  float host[kCount];
  CHECK(cudaMemcpy(host, out, kBytes, cudaMemcpyDeviceToHost));  // reads the result
}

void through_a_graph() {
  float *x = upload(ones_but(1e30f)), *squares = ones(), *copy = ones(), *out = ones();
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  square<<<1, kCount, 0, stream>>>(x, squares);
  CHECK(cudaMemcpyAsync(copy, squares, kBytes, cudaMemcpyDeviceToDevice, stream));
  centre<<<1, kCount, 0, stream>>>(copy, squares, out);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&instance, graph));
  CHECK(cudaGraphDestroy(graph));
  for (int replay = 0; replay < 3; ++replay) CHECK(cudaGraphLaunch(instance, stream));
  print(out);
}

void from_host() {
  masked();
  float *x = ones(), *turned = ones(), *out = ones();
  CHECK(cudaMemcpy(x, ones_but(NAN).data(), kBytes, cudaMemcpyHostToDevice));  // sends a NaN
  RUN(transpose, reinterpret_cast<unsigned*>(x), reinterpret_cast<unsigned*>(turned));
  RUN(add, turned, ones(), out);
  print(out);
}

void unwritten() {
  float *x = nullptr, *out = ones();
  CHECK(cudaMalloc(&x, kBytes));  // allocates
  RUN(add, x, ones(), out);
  print(out);
}

void made_of_bits() {
  std::vector<unsigned char> exponents(kCount, 127);
  exponents[kOdd] = 255;
  float *wide = ones(), *out = ones();
  RUN(widen, upload(exponents), reinterpret_cast<unsigned*>(wide));
  RUN(add, wide, ones(), out);
  print(out);
}

void two_bugs() {
  float *first = result_of(normalise, 0), *second = result_of(root, -1), *out = ones();
  RUN(add, second, ones(), out);
  print(out);
  static_cast<void>(first);  // It stays in memory, unread.
}

void harmless_then_harmful() {
  masked();
  float* out = ones();
  RUN(add, result_of(root, -1), ones(), out);
  print(out);
}

void compared() {
  int* classes = upload(std::vector<int>(kCount));
  RUN(classify, result_of(normalise, 0), classes);
  print(classes);
}

void tested() {
  int* count = upload(std::vector<int>(1));
  float* nan = result_of(normalise, 0);
  RUN(count_nans, nan, count);
  print(count, sizeof(int));
  CHECK(cudaFree(nan));
  go_on();
}

void overwritten() {
  float* out = result_of(normalise, 0);
  RUN(square, ones(), out);
  print(out);
}

void freed() {
  CHECK(cudaFree(result_of(normalise, 0)));
  go_on();
}

void freed_at_the_end() { CHECK(cudaFree(result_of(normalise, 0))); }

void padding() { print(result_of(normalise, 0), kOdd * sizeof(float)); }

void managed() {
  float* out = nullptr;
  CHECK(cudaMallocManaged(&out, kBytes));
  RUN(normalise, upload(ones_but(0)), out);
  CHECK(cudaDeviceSynchronize());
  std::printf("%d\n", std::isnan(out[kOdd]));
  CHECK(cudaFree(out));
  go_on();
}

void mask_read_by_host() {
  float* out = ones();
  RUN(add, upload(ones_but(-INFINITY)), ones(), out);
  print(out);
}

void mask_in_the_loss() {
  float* loss = ones();
  total<<<1, 1>>>(upload(ones_but(-INFINITY)), loss);
  print(loss, sizeof(float));
}

void gathered_out_of_range() {
  std::vector<unsigned> rows(kCount);
  rows[kOdd] = kCount;
  float *vectors = ones(), *out = ones();
  RUN(gather, ones(), upload(rows), vectors);
  RUN(add, vectors, ones(), out);
  print(out);
}

void summed_from_an_argument() {
  float* sum = ones();
  sum_from<<<1, 1>>>(0, result_of(root, -1), kCount, sum);
  print(sum);
}

void softmax_of_nans() {
  float* out = ones();
  RUN(softmax_term, result_of(root, -1), -INFINITY, out);
  print(out);
}

void lowest_number_as_a_mask() {
  float* out = ones();
  RUN(weigh, upload(ones_but(-FLT_MAX)), 1.5f, out);
  print(out);
}

void dies_of_a_flag() {
  float *x = ones(), *out = ones();
  int* count = upload(std::vector<int>(1));
  CHECK(cudaMemcpy(x, ones_but(NAN).data(), kBytes, cudaMemcpyHostToDevice));  // sends a fatal NaN
  RUN(add, x, ones(), out);
  RUN(count_nans, out, count);
  die_if<<<1, 1>>>(count);
  std::printf("%d\n", cudaDeviceSynchronize() != cudaSuccess);
}

void recurs() {
  float *x = upload(ones_but(0)), *out = ones();
  for (int launch = 0; launch < 100; ++launch) RUN(normalise, x, out);
  print(out);
}

void returns_from_the_host() {
  std::vector<float> host(kCount);
  float *back = ones(), *out = ones();
  CHECK(cudaMemcpy(host.data(), result_of(root, -1), kBytes, cudaMemcpyDeviceToHost));
  CHECK(cudaMemcpy(back, host.data(), kBytes, cudaMemcpyHostToDevice));
  RUN(add, back, ones(), out);
  print(out);
}

// It reads more than is ever searched without a reason.
void after_large_copies() {
  std::vector<float> host(64 << 20);
  float* large = upload(host);
  masked();
  for (int copy = 0; copy < 2; ++copy) CHECK(cudaMemcpy(host.data(), large, host.size() * 4, cudaMemcpyDeviceToHost));
  RUN(where_positive, ones(), result_of(root, -1), large);
  CHECK(cudaMemcpy(host.data(), large, host.size() * 4, cudaMemcpyDeviceToHost));
}

void forgets_to_clear_a_sum() {
  float* sum = nullptr;
  CHECK(cudaMalloc(&sum, sizeof(float)));  // allocates a sum
  RUN(accumulate, ones(), sum);
  print(sum, sizeof(float));
}

void gathered_through_a_table() {
  float *nan = result_of(root, -1), *out = ones();
  RUN(interleave, upload(std::vector{ones(), nan}), out);
  CHECK(cudaFree(nan));
  print(out);
}

void scattered_through_a_table() {
  float *nan = result_of(root, -1), *odd = ones();
  RUN(deal, nan, upload(std::vector{ones(), odd}));
  CHECK(cudaFree(nan));
  print(odd);
}

void cleaned_through_a_struct() {
  const Fields fields{upload(ones_but(-1)), ones()};
  const Fields* on_device = upload(std::vector{fields});
  RUN(take_roots, on_device);
  RUN(clean, on_device);
  print(fields.clean);
}

void in_one_arena() {
  float* x = upload(std::vector<float>(4 * kCount));
  float *ratios = x + kCount, *masked = x + 2 * kCount, *roots = x + 3 * kCount;
  int* classes = upload(std::vector<int>(kCount));
  RUN(root, upload(ones_but(-1)), roots);
  RUN(normalise, x, ratios);
  RUN(where_positive, x, ratios, masked);
  RUN(classify, roots, classes);
  print(classes);
}

void passed_as_an_argument() {
  float* sum = ones();
  sum_from<<<1, 1>>>(NAN, ones(), kCount, sum);  // passes a NaN
  print(sum);
}

void crashes() {
  result_of(normalise, 0);
  CHECK(cudaDeviceSynchronize());
  std::raise(SIGKILL);
}

void harmless_and_slow() {
  masked();
  sleep(2);
  go_on();
}

void train(float* x, float first_scale, bool takes_root = false) {
  float *scale = upload(std::vector{first_scale}), *found = ones(), *gradients = ones();
  int* growth = upload(std::vector<int>(1));
  for (int step = 0; step < 8; ++step) {
    CHECK(cudaMemset(found, 0, sizeof(float)));
    RUN(backward, x, scale, gradients);
    if (takes_root) RUN(root, gradients, gradients);
    RUN(non_finite_check_and_unscale, gradients, found, scale);
    amp_update_scale<<<1, 1>>>(scale, growth, found);
    print(found, sizeof(float));
  }
}

void scaler_recovers() { train(upload(ones_but(1e37f)), 256); }
void scaler_meets_a_nan() { train(upload(ones_but(-1)), 1024, true); }
void scale_collapses() { train(result_of(square, 1e30f), 16); }

long resident_kilobytes() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE) / 1024;
}

// Prints how much memory the last nine tenths of the launches took.
void flood() {
  const int launches = std::atoi(std::getenv("LAUNCHES"));
  float *x = upload(ones_but(0)), *nan = ones(), *out = ones();
  const bool waits = std::getenv("WAITS") != nullptr;
  long before = 0;
  for (int launch = 0; launch < launches; launch += 2) {
    if (launch == launches / 10) before = resident_kilobytes();
    RUN(normalise, x, nan);
    RUN(add, nan, out, out);
    if (waits && launch % 100 == 0) CHECK(cudaDeviceSynchronize());
  }
  const long grown = resident_kilobytes() - before;
  print(out);
  std::printf("%ld\n", grown);
}

#define SCENARIO(name) \
  { #name, name }

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{SCENARIO(masked),
                                                    SCENARIO(through_copies),
                                                    SCENARIO(through_a_graph),
                                                    SCENARIO(from_host),
                                                    SCENARIO(unwritten),
                                                    SCENARIO(made_of_bits),
                                                    SCENARIO(two_bugs),
                                                    SCENARIO(harmless_then_harmful),
                                                    SCENARIO(compared),
                                                    SCENARIO(tested),
                                                    SCENARIO(overwritten),
                                                    SCENARIO(freed),
                                                    SCENARIO(freed_at_the_end),
                                                    SCENARIO(padding),
                                                    SCENARIO(managed),
                                                    SCENARIO(mask_read_by_host),
                                                    SCENARIO(mask_in_the_loss),
                                                    SCENARIO(crashes),
                                                    SCENARIO(harmless_and_slow),
                                                    SCENARIO(scaler_recovers),
                                                    SCENARIO(scaler_meets_a_nan),
                                                    SCENARIO(scale_collapses),
                                                    SCENARIO(gathered_out_of_range),
                                                    SCENARIO(summed_from_an_argument),
                                                    SCENARIO(softmax_of_nans),
                                                    SCENARIO(lowest_number_as_a_mask),
                                                    SCENARIO(dies_of_a_flag),
                                                    SCENARIO(recurs),
                                                    SCENARIO(returns_from_the_host),
                                                    SCENARIO(after_large_copies),
                                                    SCENARIO(forgets_to_clear_a_sum),
                                                    SCENARIO(gathered_through_a_table),
                                                    SCENARIO(scattered_through_a_table),
                                                    SCENARIO(cleaned_through_a_struct),
                                                    SCENARIO(in_one_arena),
                                                    SCENARIO(passed_as_an_argument),
                                                    SCENARIO(flood)};
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; ++i) scenarios.at(argv[i])();
}
