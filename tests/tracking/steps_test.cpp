#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cctype>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tracking/element_log.h"
#include "tracking/step_counter.h"

namespace nanscope::tracking {
namespace {

// Each letter is a launch from a spot of its own. B and C are in backward passes, U and V update weights, and the spot
// before a ! meets an exceptional value. Gives each launch's step in its place, or - for none.
std::string steps_of(std::string_view program) {
  using Mark = StepCounter::Mark;
  StepCounter counter;
  std::map<char, uint32_t> spots;
  std::map<size_t, Turns> launches;
  for (size_t at = 0; at < program.size(); ++at) {
    const char letter = program[at];
    if (letter == '!') counter.note_exception();
    if (std::isalpha(letter) == 0) continue;
    if (!spots.contains(letter)) spots[letter] = counter.add_spot();
    const Mark mark = std::islower(letter) != 0 ? Mark::None : letter >= 'U' ? Mark::Update : Mark::Backward;
    launches[at] = counter.count(spots[letter], mark, at + 1);
  }
  std::string steps(program);
  for (const auto& [at, turns] : launches) {
    const std::optional<uint64_t> step = counter.step_of(turns, at + 1);
    steps[at] = step ? static_cast<char>('0' + *step) : '-';
  }
  return steps;
}

TEST(Steps, SettingUpAndLoggingAreNoSteps) {
  EXPECT_EQ(steps_of("i fgBUl fgBUl fgBUl z"), "- 00000 11111 22222 -");
  EXPECT_EQ(steps_of("iii fBU fBU"), "012 000 111");
}

TEST(Steps, AccumulatedGradientsAreOneStep) { EXPECT_EQ(steps_of("f!Bf!BU f!Bf!BU fB"), "0!00!00 1!11!11 22"); }

TEST(Steps, TwoOptimisersMakeOneStep) { EXPECT_EQ(steps_of("dBUgCV dBUgCV dB"), "000000 111111 22"); }

TEST(Steps, EpochsAndValidationDoNotRestartTheCount) {
  EXPECT_EQ(steps_of("s fBU fBU eee s fBU fBU"), "0 000 111 111 2 222 333");
  EXPECT_EQ(steps_of("fBU fBU f f f fBU fBU"), "000 111 2 2 2 222 333");
}

TEST(Steps, AStepThatIsSkippedByHandCounts) { EXPECT_EQ(steps_of("fBU fBU f! fB! fBU"), "000 111 2! 33! 444"); }

TEST(Steps, ASecondLoopCountsFromZero) { EXPECT_EQ(steps_of("fBU fBU gCV gCV gCV"), "000 111 000 111 222"); }

TEST(Steps, ABranchThatIsFirstTakenLateHasItsStep) {
  EXPECT_EQ(steps_of("fBU fBU fxB"), "000 111 222");
  EXPECT_EQ(steps_of("ab ab axb axb"), "00 11 222 333");
}

TEST(Steps, WithoutAnOptimiserBackwardPassesCount) { EXPECT_EQ(steps_of("s fBw fBw s fBw"), "0 000 111 2 222"); }

TEST(Steps, WithoutAutogradTheOutermostLoopCounts) {
  EXPECT_EQ(steps_of("i abcbcd abcd abcbcbcd z"), "- 000000 1111 22222222 -");
  EXPECT_EQ(steps_of("kkkk"), "0123");
  EXPECT_EQ(steps_of("abc"), "---");
}

TEST(Steps, ARunThatEndsInItsFirstStep) { EXPECT_EQ(steps_of("fgB"), "000"); }

TEST(Element, AnAddressBecomesAnIndex) {
  using testing::ElementsAre;
  using testing::Optional;
  const auto at = [](std::vector<uint64_t> shape, std::vector<uint64_t> strides, uint64_t element) {
    return index_in({.address = 1000, .element_bytes = 4, .shape = std::move(shape), .strides = std::move(strides)},
                    1000 + 4 * element + 3);
  };
  EXPECT_THAT(at({128, 256}, {256, 1}, 773), Optional(ElementsAre(3, 5)));
  EXPECT_THAT(at({256, 128}, {1, 256}, 773), Optional(ElementsAre(5, 3)));
  EXPECT_THAT(at({7, 1, 4}, {0, 4, 1}, 2), Optional(ElementsAre(0, 0, 2)));
  EXPECT_THAT(at({}, {}, 0), Optional(ElementsAre()));
  EXPECT_FALSE(at({4, 2}, {8, 1}, 3));
  EXPECT_FALSE(at({4}, {1}, 4));
}

}  // namespace
}  // namespace nanscope::tracking
