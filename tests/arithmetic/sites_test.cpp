// Entries, stores and the flow between them, on each target.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "arithmetic/compiled.h"

namespace nanscope::arithmetic {
namespace {

using enum Role;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

class OnEachTarget : public testing::TestWithParam<std::string> {
 protected:
  static Compiled kernel(const std::string& name, const SiteOptions& options = {}) {
    return {"values." + GetParam(), name, options};
  }
};

TEST_P(OnEachTarget, ArithmeticLeadsFromItsEntriesToItsStore) {
  const Compiled k = kernel("plain");
  ASSERT_THAT(k.each(Birth, &Site::operation), ElementsAre(Operation::Add, Operation::Multiply));
  EXPECT_THAT(k.each(Birth, &Site::checked_on), Each(CheckedOn::Result));
  EXPECT_THAT(k.each(Entry, &Site::source), ElementsAre(Source::Global, Source::Global, Source::Argument));
  ASSERT_THAT(k.each(Store, &Site::space), ElementsAre(Space::Global));

  const uint32_t add = k.with(Birth)[0];
  const uint32_t multiply = k.with(Birth)[1];
  EXPECT_TRUE(k.flows(k.with(Entry)[0], add));
  EXPECT_TRUE(k.flows(add, k.with(Store)[0]));
  EXPECT_FALSE(k.flows(add, k.with(Store)[0], multiply));
  EXPECT_FALSE(k.flows(k.with(Entry)[2], add));
  EXPECT_TRUE(std::ranges::is_sorted(k.found().sites, {},
                                     [](const Site& site) { return std::pair(site.instruction, site.role != Entry); }));
}

TEST_P(OnEachTarget, ALoadEntersOnceAndFlowsToAllItsUses) {
  const Compiled k = kernel("reused");
  ASSERT_THAT(k.each(Entry, &Site::format), ElementsAre(Format::F64));
  ASSERT_THAT(k.with(Birth), SizeIs(2));
  for (const uint32_t birth : k.with(Birth)) EXPECT_TRUE(k.flows(k.with(Entry)[0], birth));
  EXPECT_THAT(k.each(Store, &Site::format), ElementsAre(Format::F64, Format::F64));
}

TEST_P(OnEachTarget, IntegerDivisionIsNoFloatingPoint) { EXPECT_THAT(kernel("integers").found().sites, IsEmpty()); }

TEST_P(OnEachTarget, ACopyIsWatchedOnlyOnRequest) {
  EXPECT_THAT(kernel("copied").found().sites, IsEmpty());
  const Compiled k = kernel("copied", {.memory = true});
  EXPECT_THAT(k.each(Entry, &Site::format), ElementsAre(Format::F32));
  EXPECT_THAT(k.with(Store), SizeIs(1));
}

TEST_P(OnEachTarget, PackedArithmeticHasASiteForEachHalfInUse) {
  EXPECT_THAT(kernel("one_half").each(Birth, &Site::element), ElementsAre(0));
  EXPECT_THAT(kernel("one_half").with(Entry), SizeIs(2));
  const Compiled k = kernel("two_halves");
  ASSERT_THAT(k.each(Birth, &Site::element), ElementsAre(0, 1));
  ASSERT_THAT(k.each(Store, &Site::element), ElementsAre(0, 1));
  EXPECT_THAT(k.each(Store, &Site::format), Each(Format::F16));
  EXPECT_TRUE(k.flows(k.with(Birth)[1], k.with(Store)[1]));
  EXPECT_FALSE(k.flows(k.with(Birth)[1], k.with(Store)[0]));
}

TEST_P(OnEachTarget, LoadsAreFollowedThroughUnpacking) {
  const Compiled k = kernel("widened");
  EXPECT_THAT(k.each(Entry, &Site::source), ElementsAre(Source::Global, Source::Global));
  EXPECT_THAT(k.each(Birth, &Site::format), ElementsAre(Format::F32, Format::F32, Format::BF16, Format::BF16));
  EXPECT_THAT(k.each(Store, &Site::format), ElementsAre(Format::BF16, Format::BF16));
}

TEST_P(OnEachTarget, RoundingTowardZeroCannotOverflow) {
  const Compiled k = kernel("narrowed");
  ASSERT_THAT(k.each(Birth, &Site::operation), ElementsAre(Operation::Convert));
  EXPECT_FALSE(k.program().instructions[k[k.with(Birth)[0]].instruction].has(sass::Mod::RZ));
  EXPECT_THAT(kernel("narrowed", {.subnormals = true}).with(Underflow), SizeIs(2));
}

TEST_P(OnEachTarget, AOneSidedConversionIsJudgedOnItsResult) {
  EXPECT_THAT(kernel("rounded_down").each(Birth, &Site::checked_on), ElementsAre(CheckedOn::Result));
  EXPECT_THAT(kernel("rectified").each(Birth, &Site::checked_on), ElementsAre(CheckedOn::Result));
  EXPECT_THAT(kernel("rectified").each(Swallow, &Site::checked_on), ElementsAre(CheckedOn::Result));
}

TEST(Fp8, ConversionSaturates) {
  for (const char* build : {"values.sm_90", "values.sm_120"}) {
    const Compiled k(build, "to_fp8");
    EXPECT_THAT(k.each(Birth, &Site::format), ElementsAre(Format::E4M3));
    EXPECT_THAT(k.each(Birth, &Site::saturates), ElementsAre(true));
    EXPECT_THAT(k.each(Swallow, &Site::operation), ElementsAre(Operation::Convert));
    EXPECT_THAT(k.each(Store, &Site::format), ElementsAre(Format::E4M3));
  }
}

TEST_P(OnEachTarget, AVectorStoreHasASiteForEachElement) { EXPECT_THAT(kernel("vector_store").with(Store), SizeIs(4)); }

TEST_P(OnEachTarget, TestsForNanAndInfinitySwallowNothing) {
  EXPECT_THAT(kernel("swallowed").each(Swallow, &Site::operation),
              UnorderedElementsAre(Operation::Compare, Operation::ToInteger, Operation::MinMax, Operation::Saturate));
}

TEST_P(OnEachTarget, ABoundOfAClampIsNoEntry) {
  EXPECT_THAT(kernel("clamped").each(Entry, &Site::source), ElementsAre(Source::Global));
}

TEST_P(OnEachTarget, ABoundOfAClampIsNotSwallowed) {
  EXPECT_THAT(kernel("clamped").each(Swallow, &Site::arguments), ElementsAre(testing::SizeIs(1)));
}

TEST_P(OnEachTarget, AChoiceBetweenDoublesIsJudgedOnTheHighWord) {
  const Compiled k = kernel("chosen");
  ASSERT_THAT(k.each(Select, &Site::format), ElementsAre(Format::F64, Format::F64));
  const auto chosen = k.each(Select, &Site::chosen);
  EXPECT_NE(chosen[0].negated, chosen[1].negated);
  const auto selects = k.with(Select);
  const auto stores = k.with(Store);
  const auto store = std::ranges::find_if(stores, [&](uint32_t site) { return k.flows(selects[0], site); });
  ASSERT_NE(store, stores.end());
  for (const uint32_t birth : k.with(Birth)) {
    EXPECT_TRUE(k.flows(birth, *store));
    EXPECT_NE(k.flows(birth, *store, selects[0]), k.flows(birth, *store, selects[1]));  // It has to pass its own side.
  }
}

TEST_P(OnEachTarget, DivisionsThatShareASlowPathStayApart) {
  const Compiled k = kernel("apart");
  ASSERT_THAT(k.with(Birth), SizeIs(2));
  ASSERT_THAT(k.with(Store), SizeIs(2));
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(k.program().instructions[k[k.with(Birth)[i]].instruction].op, sass::Op::CALL);
    EXPECT_TRUE(k.flows(k.with(Birth)[i], k.with(Store)[i]));
    EXPECT_FALSE(k.flows(k.with(Birth)[i], k.with(Store)[1 - i]));
  }
}

TEST_P(OnEachTarget, AnInfiniteLiteralEnters) {
  EXPECT_THAT(kernel("masked").each(Entry, &Site::source),
              UnorderedElementsAre(Source::Global, Source::Global, Source::Global, Source::Literal));
}

TEST_P(OnEachTarget, TheNanThatFmodChoosesIsBorn) {
  const Compiled k = kernel("modulo");
  const auto births = k.with(Birth);
  EXPECT_TRUE(std::ranges::any_of(births, [&](uint32_t birth) {
    return k[birth].operation == Operation::Fmod && k.flows(birth, k.with(Store).at(0));
  }));
}

TEST_P(OnEachTarget, SharedMemoryIsOnlyTransit) {
  const Compiled k = kernel("through_shared");
  ASSERT_THAT(k.each(Store, &Site::space), ElementsAre(Space::Shared, Space::Global));
  ASSERT_THAT(k.each(Entry, &Site::source), ElementsAre(Source::Global, Source::Shared));
  EXPECT_TRUE(k.flows(k.with(Birth)[0], k.with(Entry)[1]));
  EXPECT_TRUE(k.flows(k.with(Birth)[0], k.with(Store)[1]));
  EXPECT_FALSE(k.flows(k.with(Birth)[0], k.with(Store)[1], k.with(Store)[0]));
}

TEST_P(OnEachTarget, AnIndexInSharedMemoryIsNotTakenForAFloat) {
  const Compiled k = kernel("shared_with_indices");
  EXPECT_THAT(k.each(Entry, &Site::source), ElementsAre(Source::Global));
  ASSERT_THAT(k.found().flow.guessed_stores, testing::Not(IsEmpty()));
  EXPECT_TRUE(k.flows(k.with(Birth)[0], k.found().flow.guessed_stores.back()));
}

TEST_P(OnEachTarget, ValuesFlowThroughShufflesAndCalls) {
  for (const char* name : {"shuffled", "called"}) {
    const Compiled k = kernel(name);
    ASSERT_THAT(k.with(Store), SizeIs(1)) << name;
    for (const uint32_t birth : k.with(Birth)) EXPECT_TRUE(k.flows(birth, k.with(Store)[0])) << name;
  }
}

TEST_P(OnEachTarget, ThreeExclusiveOrsAreASwap) {
  const Compiled k = kernel("swapped");
  ASSERT_THAT(k.with(Birth), SizeIs(2));
  ASSERT_THAT(k.with(Store), SizeIs(2));
  for (const uint32_t birth : k.with(Birth))
    EXPECT_NE(k.flows(birth, k.with(Store)[0]), k.flows(birth, k.with(Store)[1]));
}

TEST_P(OnEachTarget, ValuesFlowThroughArraysOnTheStack) {
  const Compiled k = kernel("stack_array");
  ASSERT_THAT(k.found().flow.guessed_stores, testing::Not(IsEmpty()));
  EXPECT_TRUE(k.flows(k.with(Birth).at(0), k.found().flow.guessed_stores.back()));
}

TEST_P(OnEachTarget, AnAtomicIsJudgedOnWhatGoesIn) {
  const Compiled k = kernel("atomic");
  EXPECT_THAT(k.each(Entry, &Site::operation), ElementsAre(Operation::Atomic));
  EXPECT_THAT(k.each(Store, &Site::operation), ElementsAre(Operation::Atomic));
}

TEST_P(OnEachTarget, AProductEntersOnceAfterItsLoop) {
  const Compiled k = kernel("product");
  ASSERT_THAT(k.each(Entry, &Site::source),
              ElementsAre(Source::TensorCore, Source::TensorCore, Source::TensorCore, Source::TensorCore));
  for (const uint32_t entry : k.with(Entry)) {
    EXPECT_EQ(k.program().instructions[k[entry].shown].op, sass::Op::HMMA);
    EXPECT_EQ(k.program().instructions[k[entry].instruction].op, sass::Op::STG);
  }
}

TEST_P(OnEachTarget, AMaskInAnAccumulatorExplainsOnlyItsOwnElement) {
  const Compiled k = kernel("masked_accumulator");
  const auto entries = k.with(Entry);
  ASSERT_THAT(entries, SizeIs(5));
  ASSERT_EQ(k[entries[0]].source, Source::Literal);
  EXPECT_EQ(std::ranges::count_if(entries, [&](uint32_t entry) { return k.flows(entries[0], entry); }), 1);
}

TEST_P(OnEachTarget, AProductEntersBeforeItIsMasked) {
  const Compiled k = kernel("masked_product");
  ASSERT_THAT(k.with(Select), SizeIs(1));
  const uint32_t mask = k.with(Select)[0];
  const auto entries = k.with(Entry);
  ASSERT_THAT(k.each(Entry, &Site::source), Each(Source::TensorCore));
  EXPECT_TRUE(std::ranges::none_of(entries, [&](uint32_t entry) { return k.flows(mask, entry); }));
  // Also on the path that skips the mask.
  EXPECT_TRUE(k.flows(entries[0], mask));
  EXPECT_LT(k.program().block_of[k[entries[0]].instruction], k.program().block_of[k[mask].instruction]);
}

TEST_P(OnEachTarget, FlowSitesAlsoWatchTheInsideOfARoutine) {
  EXPECT_THAT(kernel("plain", {.flow = true}).with(Flow), SizeIs(2));
  EXPECT_GT(kernel("apart", {.flow = true}).with(Flow).size(), 12);
}

TEST_P(OnEachTarget, ARoutineLeavesTheProgramsOtherBranchAlone) {
  using enum Operation;
  const auto births = [](const std::string& name) { return kernel(name).each(Birth, &Site::operation); };
  EXPECT_THAT(births("beside_power"), UnorderedElementsAre(Add, Log, Pow));
  EXPECT_THAT(births("beside_division"), UnorderedElementsAre(Exp, Multiply, Divide));
  EXPECT_THAT(births("beside_exponential"), UnorderedElementsAre(Sqrt, Exp));
}

TEST_P(OnEachTarget, AFunctionOfAHighHalfIsJudgedOnThatHalf) {
  const Compiled k = kernel("packed_exponential");
  std::vector<int> halves;
  for (const uint32_t birth : k.with(Birth)) halves.push_back(k[birth].arguments.front().element);
  EXPECT_THAT(halves, UnorderedElementsAre(0, 1));
}

INSTANTIATE_TEST_SUITE_P(, OnEachTarget, testing::Values("sm_80", "sm_90", "sm_120"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace nanscope::arithmetic
