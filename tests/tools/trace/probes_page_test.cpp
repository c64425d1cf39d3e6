#include "probes_page.h"

#include <bit>

#include "tools/trace/fixture.h"

namespace nanscope::trace {
namespace {

static_assert(!std::is_abstract_v<runtime::Counting>);

TEST(ProbesPage, ItsCounterCountsWhatTheInterpreterExecutes) {
  Machine machine(read_cubin("trace.sm_90"));
  const uint64_t plain = machine.new_buffer();
  const uint64_t counted = machine.new_buffer();
  const cubin::Cubin& cubin = machine.original.cubin();
  const cubin::FunctionId kernel = cubin.find("diverge").value();
  const std::vector<sass::Word> code = cubin.function(kernel).code;
  uint64_t expected = 0;
  for (const Executed& executed : machine.log_of("diverge", {.threads = 64, .parameters = {plain}})) {
    const bool is_uniform = sass::decode(code.at(executed.offset / sass::kWordBytes), cubin.sm()).guard.uniform;
    expected += is_uniform ? 0 : std::popcount(executed.lanes);
  }

  const uint64_t counter = machine.device.allocate(sizeof(uint64_t));
  interpreter::Module twin(machine.device, probes::counting_twin(cubin, kernel, counter));
  interpreter::launch(twin, "diverge", {.threads = 64, .parameters = {counted}});

  EXPECT_GT(expected, 1000U);
  EXPECT_EQ(machine.device.at<uint64_t>(counter), expected);
  EXPECT_EQ(machine.contents(counted), machine.contents(plain));
}

}  // namespace
}  // namespace nanscope::trace
