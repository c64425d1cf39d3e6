// Writes the records of one rank of an imagined job.
#pragma once

#include "records/recording.h"

namespace nanscope::test {

struct RankPlace {
  uint32_t rank = 0;
  uint32_t world_size = 4;
  std::string host = "node0";
  std::string run;
  uint64_t clock_ns = 1'000'000'000'000;  // What its host's clock shows at launch 0.
  std::string source = "/src/kernel.cu";
};

// Each launch takes a millisecond. Its kernels are `normalise` (lines 10-11), `scale` (20-21) and `update` (30-32).
class Rank : public Recording {
 public:
  Rank(const std::string& folder, const RankPlace& place, size_t idle_sites = 0)
      : Recording(folder, {.host = place.host,
                           .pid = 1000 + place.rank,
                           .start_ns = place.clock_ns,
                           .settings = to_environment(Settings{.run = place.run}),
                           .rank = std::to_string(place.rank),
                           .world_size = place.world_size}),
        clock_ns_(place.clock_ns) {
    // Processes number their sites in the order in which they happen to meet the kernels.
    const uint32_t first = place.rank % 3 * 100'000;
    KernelSketch normalise("normalise", first, place.source);
    KernelSketch scale("scale", first + 10'000, place.source);
    KernelSketch update("update", first + 20'000, place.source);
    input_ = normalise.entry(Source::Global, 10);
    divide_ = normalise.birth(Operation::Divide, 2, 11, {input_});
    divided_ = normalise.store(11, {divide_});
    multiply_ = scale.birth(Operation::Multiply, 2, 20);
    multiplied_ = scale.store(21, {multiply_});
    load_ = update.entry(Source::Global, 30);
    subtract_ = update.birth(Operation::Add, 2, 31, {load_});
    updated_ = update.store(32, {subtract_});
    for (KernelSketch* kernel : {&normalise, &scale, &update}) {
      for (size_t i = 0; i < idle_sites; ++i) kernel->birth(Operation::MultiplyAdd, 3, 100 + i / 8);
      write(kernel->record);
    }
  }

  void reads_nan(uint64_t launch) { show(launch, input_, divided_, ExceptionClass::Nan, {kNan}); }
  void divides_zeros(uint64_t launch) { show(launch, divide_, divided_, ExceptionClass::Nan, {0, 0}); }
  void divides_zeros_idly(uint64_t launch) { see(launch, divide_, ExceptionClass::Nan, {0, 0}); }
  void overflows(uint64_t launch) { show(launch, multiply_, multiplied_, ExceptionClass::Infinity, {3e38F, 2}); }
  void updates_with_nan(uint64_t launch) { show(launch, load_, updated_, ExceptionClass::Nan, {kNan}); }
  void subtracts_infinities(uint64_t launch) { show(launch, subtract_, updated_, ExceptionClass::Nan, {kInf, -kInf}); }

 private:
  void show(uint64_t launch, uint32_t start, uint32_t store, ExceptionClass sighting,
            const std::vector<float>& operands) {
    constexpr uint64_t kLaunchNs = 1'000'000;
    const uint64_t launched = clock_ns_ + launch * kLaunchNs;
    std::array events{event(launch, start, sighting, operands), event(launch, store, sighting)};
    for (records::EventRecord& record : events) record.time_ns = launched + kLaunchNs;
    write(records::LaunchRecord{launch, launched, context_});
    write(events);
  }

  uint64_t clock_ns_;
  std::shared_ptr<const records::LaunchContext> context_ = std::make_shared<records::LaunchContext>(
      records::LaunchContext{.stack = {python("/src/train.py", 40)}, .regions = {"epoch 2", "step 12"}});
  uint32_t input_, divide_, divided_, multiply_, multiplied_, load_, subtract_, updated_;
};

}  // namespace nanscope::test
