// The parts of the tracker that need no kernel. tests/gpu/test_flow.py runs the whole on the simulator.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "tracking/evidence.h"

namespace nanscope::tracking {
namespace {

using arithmetic::Format;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::Optional;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class T>
ByteScan scan_of(const std::vector<T>& values) {
  ByteScan scan;
  scan.add(std::as_bytes(std::span(values)));
  return scan;
}

Held held_at(uint64_t address, uint64_t key = 1, uint64_t number = 1) {
  return {.value = {.root = std::make_shared<Root>(Root{.key = key, .number = number})}, .address = address};
}

TEST(ByteScan, FindsTheFirstAndLastOfEachClassAcrossBlocks) {
  std::vector<float> values(1000, 1);
  values[130] = values[999] = NAN;
  values[5] = -kInfinity;
  const ByteScan scan = scan_of(values);

  EXPECT_THAT(scan.in(Format::F32)->nans, Optional(FieldsAre(130 * 4, 999 * 4)));
  EXPECT_THAT(scan.in(Format::F32)->negative_infinities, Optional(FieldsAre(20, 20)));
  EXPECT_FALSE(scan.in(Format::F32)->positive_infinities);
  EXPECT_EQ(scan.format_of_nans(), Format::F32);
}

TEST(ByteScan, TellsTheFormatOfNans) {
  EXPECT_EQ(scan_of(std::vector<double>{1, NAN}).format_of_nans(), Format::F64);
  EXPECT_EQ(scan_of(std::vector<uint16_t>{0x7fc0, 0x3f80}).format_of_nans(), Format::BF16);
  EXPECT_EQ(scan_of(std::vector<uint16_t>{0x7e00, 0x3c00}).format_of_nans(), Format::F16);
}

TEST(ByteScan, NegativeIntegersAreNoNans) {
  EXPECT_FALSE(scan_of(std::vector<int64_t>{3, -100, 7}).format_of_nans());
  EXPECT_FALSE(scan_of(std::vector<int32_t>{3, -1}).format_of_nans());
}

TEST(Evidence, AStaleValueMustStillLieAtItsAddress) {
  std::vector<float> values(100, 1);
  values[50] = NAN;
  Held there = held_at(1200);
  Held elsewhere = held_at(1000);
  there.value.doubt = elsewhere.value.doubt = Doubt::Stale;

  EXPECT_EQ(presence_of(there, scan_of(values), 1000), Presence::Present);
  EXPECT_EQ(presence_of(elsewhere, scan_of(values), 1000), Presence::Absent);
}

TEST(Evidence, ANegativeInfinityMayBeAMask) {
  Held doubtful = held_at(0);
  doubtful.value.type = Type::Infinity;
  doubtful.value.doubt = Doubt::Gated;

  EXPECT_EQ(presence_of(doubtful, scan_of(std::vector{-kInfinity}), 1000), Presence::MaybeMask);
  EXPECT_EQ(presence_of(doubtful, scan_of(std::vector{kInfinity}), 1000), Presence::Present);
}

TEST(Evidence, AProductMayHaveBeenRoundedOnItsWayOut) {
  Held product = held_at(0);
  product.value.type = Type::Infinity;

  EXPECT_EQ(presence_of(product, scan_of(std::vector<uint16_t>(64, 0x7f80)), 1000), Presence::Present);
  EXPECT_EQ(presence_of(product, scan_of(std::vector<uint16_t>(64, 0x3f80)), 1000), Presence::Absent);
}

TEST(MemoryMap, APoolsBlockIsNewEachTimeThatItIsHandedOut) {
  MemoryMap memory;
  memory.allocate({{4096, 4096}});
  memory.allocate({{4608, 512}, Allocated::Kind::Pooled});
  ASSERT_TRUE(memory.put(*memory.find(4700), held_at(4700)));
  EXPECT_THAT(memory.holders(), ElementsAre(memory.find(4608)));

  memory.free({{4608, 512}, true});
  memory.allocate({{4096, 1024}, Allocated::Kind::Pooled});
  EXPECT_TRUE(memory.holders().empty());
  EXPECT_THAT(memory.find(4700)->range, FieldsAre(4096, 1024));
  EXPECT_EQ(memory.find(4700)->suspect.rank, Suspect::Rank::Unwritten);
}

TEST(MemoryMap, AStoreDividesAnArena) {
  MemoryMap memory;
  memory.allocate({{4096, 4096}, Allocated::Kind::Arena});
  memory.put(*memory.find(4096), held_at(6000));

  const Buffer* upper = memory.find_to_write(5120);
  EXPECT_THAT(upper->range, FieldsAre(5120, 3072));
  EXPECT_THAT(memory.holders(), ElementsAre(upper));
}

TEST(MemoryMap, ValuesOfOnePlaceMergeAndAFullBufferRefuses) {
  MemoryMap memory;
  memory.allocate({{4096, 4096}});
  Buffer& buffer = *memory.find(4096);
  for (uint64_t number = 1; number <= 1000; ++number)
    ASSERT_TRUE(memory.put(buffer, held_at(4096 + number, 1, number)));
  ASSERT_EQ(buffer.held.size(), 1);
  EXPECT_EQ(buffer.held[0].value.root->number, 1);

  for (uint64_t key = 2; key <= 256; ++key) ASSERT_TRUE(memory.put(buffer, held_at(4096, key)));
  EXPECT_FALSE(memory.put(buffer, held_at(4096, 257)));
}

TEST(Way, ALongOneKeepsItsStartItsBirthAndItsEnd) {
  Way way;
  for (uint64_t place = 1; place <= 1000; ++place) {
    way = extend(way, {.what = place == 500 ? Hop::What::Became : Hop::What::Passed, .place = place});
  }
  std::vector<uint64_t> places;
  uint64_t hops = 0;
  for (const Hop* hop = way.get(); hop != nullptr; hop = hop->before.get()) {
    places.push_back(hop->place);
    hops += 1 + hop->left_out;
  }
  EXPECT_THAT(places, ElementsAre(1000, 500, 5, 4, 3, 2, 1));
  EXPECT_EQ(hops, 1000);
}

}  // namespace
}  // namespace nanscope::tracking
