#include <fmt/format.h>
#include <gmock/gmock.h>

#include "interpreter/device.h"
#include "probes/twin_plan.h"
#include "records/scratch.h"
#include "tools/poison/shared_fill.h"
#include "tracking/poison_scan.h"

namespace nanscope::poison {
namespace {

constexpr uint32_t kStaticBytes = 112;  // 25 words, and the padding before the dynamic part.
constexpr uint32_t kDynamicWords = 333;
constexpr uint32_t kWords = 25 + kDynamicWords;

std::vector<std::byte> twin_of(const cubin::Cubin& cubin) {
  const probes::TwinPlan plan(cubin, cubin.find("peek").value(), {.check_exceptions = false, .verify = true},
                              {std::make_shared<SharedFill>(kStaticBytes, 0x3c)});
  return plan.build_twin({});
}

std::string image_for(int architecture) {
  return test::read_file(fmt::format("{}/poison.sm_{}.cubin", NANSCOPE_TEST_CUBINS, architecture));
}

TEST(SharedFill, FillsStaticAndDynamicMemoryBeforeTheKernelStarts) {
  for (const int architecture : {90, 100}) {
    const std::string image = image_for(architecture);
    interpreter::Device device;
    interpreter::Module twin(device, twin_of(cubin::Cubin(std::as_bytes(std::span(image)))));
    const uint64_t out = device.allocate(kWords * sizeof(uint32_t));
    interpreter::launch(twin, "peek",
                        {.threads = 70,
                         .parameters = {out, kWords},
                         .dynamic_shared_bytes = kDynamicWords * sizeof(uint32_t),
                         .block_yz = {7, 1}});
    for (uint32_t word = 0; word < kWords; ++word) {
      ASSERT_EQ(device.at<uint32_t>(out + word * sizeof(uint32_t)), word == kWords % 25 ? 7U : 0x3c3c3c3cU)
          << "word " << word << " on sm_" << architecture;
    }
  }
}

TEST(SharedFill, PassesTheVerifierOnOtherTargets) {
  for (const int architecture : {75, 80, 120}) {
    const std::string image = image_for(architecture);
    EXPECT_NO_THROW(twin_of(cubin::Cubin(std::as_bytes(std::span(image))))) << architecture;
  }
}

std::optional<tracking::PoisonRuns> scan(const std::vector<int32_t>& words) {
  return tracking::find_poison(std::as_bytes(std::span(words)), sizeof(int32_t));
}

TEST(PoisonScan, TellsATailFromPadding) {
  EXPECT_THAT(scan({1, 2, -1, -1}).value(), testing::FieldsAre(8, 8, 1, false));
  EXPECT_THAT(scan({1, -1, 2, -1, 3, -1}).value(), testing::FieldsAre(4, 12, 3, true));
  EXPECT_FALSE(scan({1, -1, 2, -1, 3, 4, -1}).value().is_regular);
  EXPECT_FALSE(scan({-65536, 65535, -2}).has_value()) << "no whole element has all its bits set";
}

}  // namespace
}  // namespace nanscope::poison
