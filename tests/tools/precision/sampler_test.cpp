#include "tools/precision/sampler.h"

#include <filesystem>
#include <numeric>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "cubin/fatbin.h"
#include "interpreter/device.h"
#include "probes/twin_plan.h"
#include "records/scratch.h"
#include "support/error.h"

namespace nanscope::precision {
namespace {

constexpr uint32_t kSalt = 77;
constexpr uint32_t kRoom = 300;
constexpr uint32_t kRowsOfWarp = kRoom * (1 + kMostWords);

std::string image_for(int architecture) {
  return test::read_file(fmt::format("{}/precision.sm_{}.cubin", NANSCOPE_TEST_CUBINS, architecture));
}

std::vector<std::byte> twin_of(const cubin::Cubin& cubin, cubin::FunctionId kernel,
                               const std::shared_ptr<Sampler>& sampler, const SampleMemory& memory, bool checks) {
  const probes::TwinPlan plan(cubin, kernel, {.check_exceptions = checks, .verify = true}, {sampler});
  std::vector<uint32_t> numbers(sampler->sites().size());
  std::iota(numbers.begin(), numbers.end(), 0);
  sampler->bind(memory, kSalt, numbers);
  return plan.build_twin({.constant_bank = 0});
}

class Sampled : public testing::TestWithParam<int> {
 protected:
  struct Sample {
    uint32_t part = 0;
    Header header;
    uint32_t word = 0;  // The first, of lane 0.
  };

  std::vector<Sample> run(const std::string& kernel, const interpreter::Launch& launch, uint32_t room = kRoom,
                          uint32_t salt = kSalt) {
    const SampleMemory memory{.requests = device_.allocate(Request::kCount * sizeof(Request)),
                              .rows = device_.allocate(sizeof(Row) * Request::kParts * kRowsOfWarp),
                              .schedule = device_.upload(std::as_bytes(Schedule::next_countdowns()))};
    const std::string image = image_for(GetParam());
    const cubin::Cubin cubin(std::as_bytes(std::span(image)));
    const auto sampler = std::make_shared<Sampler>(cubin::LineTable());
    interpreter::Module twin(device_, twin_of(cubin, cubin.find(kernel).value(), sampler, memory, false));
    auto& request = device_.at<Request>(memory.requests + launch.grid_id * sizeof(Request));
    for (uint32_t part = 0; part < Request::kParts; ++part)
      request.parts.at(part) = {Cursor::at(part * kRowsOfWarp, room), launch.grid_id + salt};
    interpreter::launch(twin, kernel, launch);

    std::vector<Sample> samples;
    const auto first_word = [&](size_t row) { return device_.at<uint32_t>(memory.rows + row * sizeof(Row)); };
    for (uint32_t part = 0; part < Request::kParts; ++part) {
      for (size_t row = size_t{part} * kRowsOfWarp; first_word(row) != 0;) {
        samples.push_back({part, {first_word(row)}, first_word(row + 1)});
        row += 1 + sampler->sites().at(samples.back().header.site()).words.size();
      }
    }
    return samples;
  }

  interpreter::Device device_;
};

TEST_P(Sampled, OneWarpOfEachPartIsChosenAndTheChoiceMoves) {
  constexpr uint32_t kBlocks = 32;
  constexpr uint32_t kThreads = 128;
  constexpr uint32_t kPart = kBlocks * kThreads / Request::kParts;
  ASSERT_EQ(Request::warps_in_part(kBlocks * kThreads / kLanes) * kLanes, kPart);
  const uint64_t out = device_.allocate(sizeof(float) * kBlocks * kThreads);
  std::set<uint32_t> chosen;
  for (uint32_t grid_id = 1; grid_id <= 4; ++grid_id) {
    const auto samples = run("numbers", {.blocks = kBlocks,
                                         .threads = kThreads,
                                         .parameters = {out},
                                         .grid_id = grid_id,
                                         .grid_yz = {4, 2},
                                         .block_yz = {2, 4}});
    ASSERT_EQ(samples.size(), Request::kParts);
    EXPECT_EQ(samples.front().word, 0);
    for (const Sample& sample : samples) {
      EXPECT_EQ(sample.word / kPart, sample.part);
      chosen.insert(sample.word);
    }
  }
  EXPECT_GT(chosen.size(), 2 * Request::kParts);
}

TEST_P(Sampled, TheWeightsOfALongLoopAddUpAndWhatFollowsItIsSeen) {
  constexpr uint64_t kTurns = 50'000;
  const auto samples = run("long_sum", {.parameters = {device_.allocate(1024), kTurns}});
  double weight = 0;
  for (const Sample& sample : samples) weight += Schedule::weight_of(sample.header.entry());
  EXPECT_NEAR(weight, kTurns, 0.15 * kTurns);
  EXPECT_LT(samples.size(), kRoom / 2);
  EXPECT_NE(samples.back().header.site(), samples.front().header.site());
}

TEST_P(Sampled, AWarpStaysWithinItsRoomAndIgnoresAnotherKernelsRequest) {
  const interpreter::Launch launch{.parameters = {device_.allocate(1024), 1000}};
  EXPECT_EQ(run("long_sum", launch, 5).size(), 5);
  EXPECT_THAT(run("long_sum", launch, kRoom, kSalt + 1), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Targets, Sampled, testing::Values(90, 100));

TEST(Sampler, PassesTheVerifierOnEveryTarget) {
  for (const int architecture : {75, 80, 90, 100, 120}) {
    const std::string image = image_for(architecture);
    const cubin::Cubin cubin(std::as_bytes(std::span(image)));
    for (const cubin::FunctionId kernel : cubin.kernels()) {
      const auto sampler = std::make_shared<Sampler>(cubin::LineTable());
      EXPECT_NO_THROW(twin_of(cubin, kernel, sampler, {}, true)) << architecture;
      EXPECT_TRUE(sampler->can_sample());
    }
  }
}

TEST(Sampler, FitsInLibraryKernels) {
  constexpr size_t kStride = 97;
  size_t seen = 0;
  size_t with_sites = 0;
  size_t without_room = 0;
  for (const char* library : {"cublas", "cublasLt", "cudnn_engines_precompiled"}) {
    const std::string path = fmt::format("{}/lib64/lib{}.so", NANSCOPE_CUDA_ROOT, library);
    if (!std::filesystem::exists(path)) GTEST_SKIP() << "the toolkit's libraries are not installed";
    const cubin::MappedFile file(path);
    for (const cubin::PackedCubin& packed : cubin::find_cubins(file.bytes())) {
      if (packed.sm.number != interpreter::kSm.number) continue;
      const std::vector<std::byte> image = cubin::unpack(packed);
      const cubin::Cubin cubin(image);
      for (const cubin::FunctionId kernel : cubin.kernels()) {
        if (++seen % kStride != 0) continue;
        const auto sampler = std::make_shared<Sampler>(cubin::LineTable());
        EXPECT_NO_THROW(twin_of(cubin, kernel, sampler, {}, true)) << cubin.name(kernel);
        if (sampler->sites().empty()) continue;
        ++with_sites;
        if (!sampler->can_sample()) ++without_room;
      }
    }
  }
  EXPECT_GT(with_sites, 50);
  EXPECT_LE(without_room, with_sites / 10) << "some large products name every uniform register";
  fmt::print("{} of {} kernels leave no room for the sampler\n", without_room, with_sites);
}

}  // namespace
}  // namespace nanscope::precision
