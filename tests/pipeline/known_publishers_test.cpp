#include <gtest/gtest.h>

#include "cubin/fatbin.h"
#include "probes/twin_plan.h"

namespace nanscope::probes {
namespace {

// No other test has this channel, so the first twin's publisher is written afresh.
TEST(KnownPublishers, ACopyHasNothingOfTheTwinThatItWasWrittenFor) {
  const cubin::MappedFile file(NANSCOPE_TEST_CUBINS "/pipeline_floods.sm_90.cubin");
  const cubin::Cubin cubin(file.bytes());
  const TwinPlan plan(cubin, cubin.find("gravity").value(), {.verify = true});
  const auto twin = [&](uint64_t counters, uint32_t first_site) {
    const std::vector<std::byte> image = plan.build_twin({.channel = 0x7123'0000'0000,
                                                          .channel_state = 0x7124'0000'0000,
                                                          .counters = counters,
                                                          .first_site = first_site});
    return std::string(reinterpret_cast<const char*>(image.data()), image.size());
  };
  // Their bytes spell "high", "low!" and, as the first counter, "Hers".
  constexpr uint64_t kCounters = 0x68676968'21776f6c;
  constexpr uint32_t kFirstSite = 0x73726548 / records::kExceptionClasses;

  const std::string first = twin(kCounters, kFirstSite);
  const std::string other = twin(0x7125'0000'0100, 7);

  for (const char* immediate : {"high", "low!", "Hers"}) {
    EXPECT_NE(first.find(immediate), std::string::npos) << immediate;
    EXPECT_EQ(other.find(immediate), std::string::npos) << immediate;
  }
  EXPECT_EQ(twin(kCounters, kFirstSite), first);
}

}  // namespace
}  // namespace nanscope::probes
