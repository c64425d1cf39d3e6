#include "tools/repeat/store_hash.h"

#include <numeric>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "interpreter/device.h"
#include "probes/twin_plan.h"
#include "records/scratch.h"

namespace nanscope::repeat {
namespace {

constexpr uint32_t kThreads = 45;
constexpr uint32_t kGridId = SumTable::kSlots + SumTable::kSlotsInPage + 3;

std::string image_for(int architecture) {
  return test::read_file(fmt::format("{}/repeat.sm_{}.cubin", NANSCOPE_TEST_CUBINS, architecture));
}

probes::TwinPlan plan_for(const cubin::Cubin& cubin, const std::shared_ptr<StoreHash>& hash) {
  return {cubin, cubin.find("scatter").value(), {.check_exceptions = false, .verify = true}, {hash}};
}

uint32_t hash_of(int architecture, const std::vector<uint32_t>& values, size_t bytes_before = 0) {
  const std::string image = image_for(architecture);
  const cubin::Cubin cubin(std::as_bytes(std::span(image)));
  const auto hash = std::make_shared<StoreHash>(false);
  const probes::TwinPlan plan = plan_for(cubin, hash);
  interpreter::Device device;
  const uint64_t table = device.allocate(2 * size_t{SumTable::kWordsInPage} * sizeof(uint32_t));
  hash->bind(table, 0);
  interpreter::Module twin(device, plan.build_twin({}));
  const uint64_t out = device.allocate(4096) + bytes_before;
  interpreter::launch(
      twin, "scatter",
      {.threads = kThreads, .parameters = {device.upload(std::as_bytes(std::span(values))), out}, .grid_id = kGridId});
  uint32_t sum = 0;
  for (size_t stripe = 0; stripe < SumTable::kStripes; ++stripe)
    sum +=
        device.at<uint32_t>(table + (SumTable::kWordsInPage + stripe * SumTable::kSlotsInPage + 3) * sizeof(uint32_t));
  return sum;
}

class StoreHashes : public testing::TestWithParam<int> {};

TEST_P(StoreHashes, ChangeWithWhatIsStoredAndWithNothingElse) {
  std::vector<uint32_t> values(kThreads);
  std::iota(values.begin(), values.end(), 0);
  const uint32_t hash = hash_of(GetParam(), values);
  const auto with = [&](std::initializer_list<std::pair<size_t, uint32_t>> changes) {
    std::vector<uint32_t> changed = values;
    for (const auto& [position, value] : changes) changed[position] = value;
    return hash_of(GetParam(), changed);
  };
  EXPECT_NE(hash, 0U);
  EXPECT_EQ(hash_of(GetParam(), values, 512), hash) << "another base address";
  EXPECT_EQ(with({{10, 25}}), hash) << "that lane stores nothing";
  EXPECT_EQ(with({{3, 3 + 1280}}), hash) << "only its low byte is stored";
  EXPECT_NE(with({{44, 46}}), hash);
  EXPECT_NE(with({{4, 6}, {6, 4}}), hash) << "two values change places";
}

INSTANTIATE_TEST_SUITE_P(, StoreHashes, testing::Values(90, 100));

TEST(StoreHash, PassesTheVerifierOnOtherTargets) {
  for (const int architecture : {75, 80, 120}) {
    const std::string image = image_for(architecture);
    const cubin::Cubin cubin(std::as_bytes(std::span(image)));
    EXPECT_NO_THROW(plan_for(cubin, std::make_shared<StoreHash>(true)).build_twin({})) << architecture;
  }
}

}  // namespace
}  // namespace nanscope::repeat
