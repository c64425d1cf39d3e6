#include "tools/repeat/comparison.h"

#include <gtest/gtest.h>

namespace nanscope::repeat {
namespace {

using What = PlaceRecord::What;
using Sequence = std::vector<Operation>;

// Buffers are named by numbers.
Operation step(const PlaceRecord& place, const std::vector<uint64_t>& reads, const std::vector<uint64_t>& writes) {
  Operation operation{std::make_shared<const PlaceRecord>(place)};
  for (const uint64_t buffer : reads) operation.digest.reads.push_back({buffer, 1});
  for (const uint64_t buffer : writes) operation.digest.writes.push_back({buffer, 1});
  return operation;
}

Operation download(uint64_t buffer) { return step({.what = What::Download}, {buffer}, {}); }

Comparison compared(const Sequence& first, const Sequence& second) {
  const auto each_of = [](const Sequence& run) {
    return [&run, next = size_t{0}]() mutable { return next < run.size() ? std::optional(run[next++]) : std::nullopt; };
  };
  return compare(each_of(first), each_of(second));
}

Comparison with_differences_at(const Sequence& first, std::initializer_list<size_t> positions) {
  Sequence second = first;
  for (const size_t position : positions) ++second[position].digest.results;
  return compared(first, second);
}

std::pair<Cause::What, std::string> cause_of(const Comparison& comparison) {
  return {comparison.cause.value().what, comparison.cause.value().place->kernel};
}

TEST(Comparison, AnEarlierDifferenceThatLeadsNowhereIsNotBlamed) {
  const Sequence run{step({.kernel = "pointers"}, {}, {9}), step({.kernel = "racy"}, {1}, {2}),
                     step({.kernel = "reader"}, {2}, {3}), download(3)};
  const Comparison comparison = with_differences_at(run, {0, 1, 2, 3});
  EXPECT_EQ(cause_of(comparison), std::pair(Cause::What::Race, std::string("racy")));
  ASSERT_EQ(comparison.harmless.size(), 1U);
  EXPECT_EQ(comparison.harmless.front().place->kernel, "pointers");
}

TEST(Comparison, AtomicSumsAreBlamedWhenTheirReaderDiffers) {
  const Sequence run{step({.kernel = "sum", .sums_atomically = true}, {1}, {2}), step({.what = What::Copy}, {2}, {4}),
                     step({.kernel = "reader"}, {4}, {3}), download(3)};
  EXPECT_EQ(cause_of(with_differences_at(run, {2, 3})), std::pair(Cause::What::Atomics, std::string("sum")));
  EXPECT_FALSE(with_differences_at(run, {}).cause);
}

TEST(Comparison, ABufferThatWasWrittenAnewHasLostItsCause) {
  const Sequence run{step({.kernel = "slots"}, {}, {1}), step({.kernel = "steady"}, {}, {1}),
                     step({.kernel = "racy"}, {1}, {2}), download(2)};
  EXPECT_EQ(cause_of(with_differences_at(run, {0, 2, 3})).second, "racy");
}

TEST(Comparison, ADifferenceLeftInManagedMemoryMatters) {
  Sequence run{step({.kernel = "racy"}, {}, {1})};
  EXPECT_FALSE(with_differences_at(run, {0}).cause);
  run.front().digest.writes.front().is_host_visible = true;
  EXPECT_EQ(cause_of(with_differences_at(run, {0})).second, "racy");
}

TEST(Comparison, ThreadsMayInterleaveOtherwise) {
  const Operation one = step({.kernel = "one"}, {}, {1});
  const Operation other = step({.kernel = "other"}, {}, {2});
  const Comparison comparison = compared({one, other, one}, {other, one, one});
  EXPECT_EQ(comparison.compared, 3U);
  EXPECT_FALSE(comparison.have_parted());
  EXPECT_EQ(compared({one}, {one, other}).only_in_second.value().place->kernel, "other");
}

}  // namespace
}  // namespace nanscope::repeat
