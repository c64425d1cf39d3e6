// One place gives one finding, however the program gets there.
#include <array>
#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include "findings/fixture.h"

namespace nanscope::test {
namespace {

using testing::ElementsAre;
using Folding = Diagnosis;

TEST_F(Folding, AModuleThatIsLoadedAgainRepeatsItsFinding) {
  for (const std::string file : {"/src/kernel.cu", "default_program"}) {
    for (uint32_t load = 0; load < 100; ++load) {
      const uint32_t number = load + (file == "default_program" ? 100 : 0);
      KernelSketch again("divides", 10 * number, file);
      const uint32_t divide = again.birth(Operation::Divide, 2, 10);
      const uint32_t store = again.store(11, {divide});
      run.write(again.record);
      for (const uint32_t site : {divide, store}) run.see(number + 1, site, ExceptionClass::Nan, {0, 0});
    }
  }
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10", "error nan born stored :10"));
  EXPECT_EQ(first().count, 100);
}

TEST_F(Folding, GeneratedKernelsOfOneNameStayApart) {
  for (const uint32_t launch : {1, 2}) {
    KernelSketch generated("kernel", 10 * launch, "default_program");
    const uint32_t divide = generated.birth(Operation::Divide, 2, 10);
    const uint32_t store = generated.store(11, {divide});
    generated[divide].offset += launch * sass::kWordBytes;
    run.write(generated.record);
    for (const uint32_t site : {divide, store}) run.see(launch, site, ExceptionClass::Nan, {0, 0});
  }
  EXPECT_EQ(briefs().size(), 2);
}

TEST_F(Folding, AnOperationThatIsFusedIntoTwoKernelsIsOneFinding) {
  const auto divide_in = [&](uint32_t launch, const records::LaunchContext& context) {
    KernelSketch fusion("fusion_" + std::to_string(launch), 10 * launch);
    const uint32_t divide = fusion.birth(Operation::Divide, 2, 0);
    fusion.bulk_store(divide);
    run.write(fusion.record);
    run.launched(launch, context);
    run.see(launch, divide, ExceptionClass::Nan, {0, 0});
  };
  const std::vector call{python("/src/a.py", 50)};
  for (const uint32_t launch : {1, 2}) divide_in(launch, {.stack = call, .fused = {{"div", {python("/src/a.py", 4)}}}});
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :4"));
  EXPECT_EQ(first().count, 2);

  // The line of the call says nothing of what each kernel does.
  for (const uint32_t launch : {3, 4}) divide_in(launch, {.stack = call, .fused = {{"div", {}}}});
  EXPECT_EQ(briefs().size(), 3);

  // Nor does a line that may be the wrong one.
  for (const uint32_t launch : {5, 6}) {
    divide_in(launch,
              {.stack = call, .fused = {{"div", {python("/src/a.py", 4)}}, {"div", {python("/src/a.py", launch)}}}});
  }
  EXPECT_EQ(briefs().size(), 5);
}

TEST_F(Folding, UnderFastAFusedKernelKeepsItsFindingUntilItsOwnExactOneComes) {
  const auto launch_fusion = [&](const std::string& name, uint32_t launch, bool is_fast) {
    KernelSketch fusion(name, 10 * launch);
    const uint32_t divide = fusion.birth(Operation::Divide, 2, 0);
    const uint32_t store = fusion.store(0, {divide});
    fusion.record.chain_ends = is_fast;
    run.write(fusion.record);
    run.launched(launch, {.fused = {{"div", {python("/src/a.py", 4)}}}});
    if (!is_fast) run.see(launch, divide, ExceptionClass::Nan, {0, 0});
    run.see(launch, store, ExceptionClass::Nan, {kNan});
  };
  launch_fusion("forward", 1, true);
  launch_fusion("backward", 2, true);
  launch_fusion("forward", 3, false);
  EXPECT_EQ(briefs().size(), 2);

  launch_fusion("backward", 4, false);
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :4"));
  EXPECT_TRUE(first().exact);
}

TEST_F(Folding, UnderFastTheEndsOfOneChainAreOneFinding) {
  const uint32_t root = k.birth(Operation::Sqrt, 1, 10);
  const std::array stores{k.store(11, {root}), k.store(12, {root})};
  k.record.chain_ends = true;
  run.write(k.record);
  for (const uint32_t store : stores) run.see(5, store, ExceptionClass::Nan, {kNan});
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10"));

  // A graph goes on replaying its first twin, so the exact one may even come first.
  constexpr uint32_t kExact = 500;
  k.record.chain_ends = false;
  k.record.first_site = kExact;
  run.write(k.record);
  for (const uint32_t site : {root, stores[0]}) run.see(2, kExact + site, ExceptionClass::Nan, {-1});
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10"));
  EXPECT_TRUE(first().exact);
}

class InlinedCall : public Diagnosis {
 protected:
  InlinedCall() {
    std::filesystem::create_directory(scratch.path + "/site-packages");
    std::ofstream(library) << "def _sum_combine(a, b):\n  return a + b\ndef sum(x):\n  return reduce(x)\n";
    const uint32_t combine = kernel.birth(Operation::Add, 2, 2);
    const uint32_t reduce = kernel.birth(Operation::Add, 2, 4, {combine});
    const uint32_t store = kernel.store(5, {reduce});
    for (const uint32_t site : {combine, reduce}) kernel.record.stacks[site].front().file = library;
    run.write(kernel.record);
    run.launched(1, {.stack = {python(script, 20)}});
    for (const uint32_t site : {combine, reduce, store}) run.see(1, site, ExceptionClass::Infinity, {3e38F, 3e38F});
  }

  const std::string library = scratch.path + "/site-packages/standard.py";
  const std::string script = scratch.path + "/norm.py";
  KernelSketch kernel{"norm", 0, script};
};

TEST_F(InlinedCall, LandsOnTheKernelsLineThatMakesIt) {
  std::ofstream(script) << "def norm(x, out):\n"
                           "  v = tl.load(x)\n"
                           "  total = tl.sum(v, 0)\n"
                           "  top = tl.max(v, 0)  # not tl.sum()\n"
                           "  tl.store(out, total / top)\n";
  EXPECT_THAT(briefs(), ElementsAre("error inf born stored :3"));
}

TEST_F(InlinedCall, LandsOnceOnTheLaunchingLineWithoutTheSource) {
  EXPECT_THAT(briefs(), ElementsAre("error inf born stored :20"));
}

}  // namespace
}  // namespace nanscope::test
