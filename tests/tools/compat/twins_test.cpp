// The twins that the three tools ask for. What they print is tested end to end, in tests/gpu/test_compat.py.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "interpreter/device.h"
#include "probes/twin_plan.h"
#include "tools/compat/gpu_fpx/gpu_fpx.h"
#include "tools/compat/nixnan/nixnan.h"
#include "tools/compat/probe/chosen_readings.h"

namespace nanscope::compat {
namespace {

std::vector<std::byte> read_cubin(const std::string& name) {
  const std::string path = NANSCOPE_TEST_CUBINS "/" + name + ".cubin";
  std::vector<std::byte> image(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(image.data()), std::ssize(image));
  return image;
}

// With the options that insert the most.
std::array<std::unique_ptr<EmulatedTool>, 3> all_tools() {
  setenv("ENABLE_COMPARE", "1", 1);
  setenv("INSTR_MEM", "1", 1);
  return {make_detector(), make_analyzer(), make_nixnan()};
}

// Empty if the tool has nothing to read there. The verifier throws for a twin that it rejects.
std::vector<std::byte> verified_twin(const cubin::Cubin& cubin, cubin::FunctionId kernel, const EmulatedTool& tool,
                                     const RawBindings& bindings = {}) {
  const auto events = std::make_shared<SurveyedEvents>(tool, KernelName(std::string(cubin.name(kernel))));
  const probes::TwinPlan plan(cubin, kernel, {.check_exceptions = false, .verify = true}, {events});
  if (!plan.inserts_anything()) return {};
  events->bind(bindings);
  const auto anywhere = [](std::string_view /*symbol*/) { return std::optional<uint64_t>(1U << 20U); };
  return plan.build_twin({.original = {.variable = anywhere, .function = anywhere}});
}

TEST(CompatTwins, PassTheVerifierOnEveryGeneration) {
  for (const char* name : {"compat.sm_75", "compat.sm_80", "compat.sm_90", "compat.sm_120", "compat_debug.sm_90"}) {
    const std::vector<std::byte> image = read_cubin(name);
    const cubin::Cubin cubin(image);
    for (const std::unique_ptr<EmulatedTool>& tool : all_tools()) {
      size_t twins = 0;
      for (const cubin::FunctionId kernel : cubin.kernels()) {
        SCOPED_TRACE(std::string(name) + " " + std::string(cubin.name(kernel)));
        EXPECT_NO_THROW(twins += verified_twin(cubin, kernel, *tool).empty() ? 0 : 1);
      }
      EXPECT_GE(twins, 12) << name;
    }
  }
}

TEST(CompatTwins, HealthyArithmeticStaysOnTheShortPath) {
  constexpr size_t kDepth = 16;
  constexpr std::array kMostInstructions{3.0, 8.0, 12.0};  // Times the original's.
  const std::vector<std::byte> image = read_cubin("compat.sm_90");
  interpreter::Device device;
  interpreter::Module original(device, image);
  std::vector<float> factors(8 * kDepth, 1.5F);
  std::fill_n(factors.begin(), factors.size() / 2, 0.0F);
  const uint64_t input = device.upload(std::as_bytes(std::span(factors)));
  const interpreter::Launch launch{.parameters = {input, input, device.allocate(64 * sizeof(float)), kDepth}};
  const auto plain = static_cast<double>(interpreter::launch(original, "tile_product", launch));

  const auto tools = all_tools();
  for (size_t n = 0; n < tools.size(); ++n) {
    // Bound to no memory, so an event would be a fault.
    interpreter::Module twin(device,
                             verified_twin(original.cubin(), *original.cubin().find("tile_product"), *tools[n]));
    EXPECT_LT(static_cast<double>(interpreter::launch(twin, "tile_product", launch)) / plain, kMostInstructions[n])
        << n;
  }
}

}  // namespace
}  // namespace nanscope::compat
