// What the loader fills in must not keep a kernel from being checked.
#include <set>
#include <string>

#include "cubin/fixtures.h"
#include "probes/twin_plan.h"
#include "rewrite/program.h"

namespace nanscope::cubin {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

std::set<std::string> callees_in_twin(const probes::TwinPlan& plan) {
  const Image image = plan.build_twin({.constant_bank = kVariableAddress, .original = any_address()});
  const Cubin twin(image);
  std::set<std::string> names;
  for (const FunctionId id : twin.call_graph(twin.kernels().front())) names.emplace(twin.name(id));
  return names;
}

TEST(Relocated, ASlowPathMayTakeAnArgumentOrConstantData) {
  for (const char* name : {"relocated.sm_80.cubin", "relocated.sm_90.cubin", "relocated.sm_120.cubin"}) {
    const Image image = read_image(name);
    const Cubin cubin(image);
    const probes::TwinPlan plan(cubin, cubin.find("divides").value(), {.verify = true});

    std::set<int64_t> words;
    for (const sass::Instruction& instruction : plan.program().instructions) {
      for (const sass::Operand& operand : instruction.operands) {
        if (operand.kind == sass::OperandKind::Constant && operand.bank == 3) words.insert(operand.value / 8);
      }
    }
    EXPECT_THAT(words, ElementsAre(3)) << name;
    EXPECT_THAT(plan.gaps(), IsEmpty());
    EXPECT_THAT(callees_in_twin(plan), Contains("__cuda_sm20_div_rn_f64_full"));
  }
}

TEST(Relocated, ATwinCallsItsOwnCopyOfWhatAPointerCanReach) {
  for (const char* name : {"state_debug.sm_80.cubin", "state_linked.sm_90.cubin"}) {
    const Image image = read_image(name);
    const Cubin cubin(image);
    const probes::TwinPlan plan(cubin, cubin.find("pointers").value(), {.verify = true});

    EXPECT_THAT(plan.gaps(), IsEmpty());
    EXPECT_THAT(callees_in_twin(plan), IsSupersetOf({"_Z5twicef", "_Z5thirdf"})) << name;
  }
}

TEST(Relocated, PastTheBudgetATwinTakesOnlyKnownCalleesAndSaysSo) {
  const Image image = read_image("state_linked.sm_90.cubin");
  const Cubin cubin(image);
  const probes::TwinPlan plan(
      cubin, cubin.find("pointers").value(),
      {.verify = true, .known_callees = {cubin.find("_Z5twicef").value()}, .callee_budget_bytes = 0});

  EXPECT_THAT(plan.gaps(), ElementsAre(testing::HasSubstr("too much code")));
  EXPECT_THAT(callees_in_twin(plan), testing::AllOf(Contains("_Z5twicef"), Not(Contains("_Z5thirdf"))));
}

}  // namespace
}  // namespace nanscope::cubin
