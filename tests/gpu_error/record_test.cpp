// Runs the device's record writer on the host, lane after lane, and reads the result back.
#include <gmock/gmock.h>
#include <gpu_error/detail/reader.h>

#include <random>

namespace gpu_error::detail {
namespace {

using testing::ElementsAre;
using Arguments = std::vector<Argument>;

// A lane that can see the others' arguments. Lanes run from last to first, so the first sees the whole sum.
struct SimulatedLane {
  const std::vector<Arguments>* lanes;
  uint32_t index;
  uint32_t* running_sum;
  mutable size_t column = 0;  // Of the text last asked about.

  [[nodiscard]] uint32_t rank() const { return index; }
  [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(lanes->size()); }
  [[nodiscard]] uint32_t sum(uint32_t value) const { return *running_sum += value; }

  [[nodiscard]] bool shares(const Argument& text) const {
    column = &text - (*lanes)[index].data();
    return std::all_of(lanes->begin(), lanes->end(),
                       [&](const Arguments& lane) { return lane[column].bits() == text.bits(); });
  }

  [[nodiscard]] uint32_t max(uint32_t length) const {
    for (const Arguments& lane : *lanes) length = std::max(length, lane[column].length());
    return length;
  }
};

class Pool {
 public:
  explicit Pool(size_t capacity = 1024) : words(capacity) {}

  // Returns where the record starts.
  uint64_t write(const std::vector<Arguments>& lanes, const RecordOrigin& origin, uint32_t warp = 0) {
    const auto columns = static_cast<uint32_t>(lanes[0].size());
    uint32_t sum = 0;
    const uint64_t size = record_words(SimulatedLane{&lanes, 0, &sum}, {lanes[0].data(), columns, 12, entry_kind::log});
    for (auto rank = static_cast<uint32_t>(lanes.size()); rank-- > 0;) {
      RecordWriter writer(SimulatedLane{&lanes, rank, &sum}, &words.at(end), origin, {warp, 12, 0, columns});
      for (const Argument& argument : lanes[rank]) writer.write_column(argument);
      writer.finish(words.data());
    }
    EXPECT_EQ(Record(&words[end]).words(), size);
    return std::exchange(end, end + size);
  }

  uint64_t write(const std::vector<Arguments>& lanes) {
    return write(lanes, {static_cast<uint32_t>((uint64_t{1} << lanes.size()) - 1), 0, 0, 0, 32, 1});
  }

  [[nodiscard]] PoolReader read(bool interrupted = false) const {
    return {words.data(), interrupted ? words.size() : end, interrupted};
  }

  std::vector<uint32_t> words;
  uint64_t end = 0;
};

const char* const kFile = "kernel.cu";
const char* const kLabel = " and ";

TEST(Record, AnEmptyLogHasNoEntries) {
  for (const bool interrupted : {false, true}) {
    EXPECT_THAT(Pool().read(interrupted).read_texts(), ElementsAre());
    EXPECT_FALSE(Pool().read(interrupted).has_gaps());
  }
}

TEST(Record, EachLaneGetsItsOwnValuesBack) {
  Pool pool;
  pool.write(
      {{kFile, -1, kLabel, INT64_MIN, "", 0.5F, true}, {kFile, 2, kLabel, int64_t{3}, " longer text ", -2.0F, false}});
  pool.write({{kFile, scientific(1e300), 'c', static_cast<const char*>(nullptr)}});
  pool.write({{kFile}});

  EXPECT_THAT(pool.read().read_texts(),
              ElementsAre("-1 and -92233720368547758080.5true", "2 and 3 longer text -2.0false",
                          "1.0000000000000001e+300c(null)", ""));
}

TEST(Record, AWarpStoresCommonTextOnce) {
  Pool pool;
  pool.write(std::vector<Arguments>(32, {kFile, "thread ", 1, " step ", 2, " value ", 3.0F}));
  EXPECT_LE(pool.end * sizeof(uint32_t), 32U * 20);
}

TEST(Record, EntriesKnowTheirPlace) {
  Pool pool;
  pool.write({{kFile, 1}, {kFile, 2}}, {1U << 3 | 1U << 31, 70'000, 65'535, 9, 5, 7}, 2);

  const entry last = pool.read().read_entries().at(1);
  EXPECT_EQ(last.text, "2");
  EXPECT_EQ(last.file, kFile);
  EXPECT_EQ(last.line, 12U);
  EXPECT_THAT((std::vector{last.block.x, last.block.y, last.block.z}), ElementsAre(70'000, 65'535, 9));
  // Lane 31 of warp 2 is thread 95 of a block that is 5 wide and 7 high.
  EXPECT_THAT((std::vector{last.thread.x, last.thread.y, last.thread.z}), ElementsAre(0, 5, 2));
}

TEST(Record, AnyLostStoreDropsItsRecordAndNoOther) {
  Pool whole;
  whole.write({{kFile, "before"}});
  const uint64_t first = whole.write({{kFile, 1, kLabel, 2.5, "a"}, {kFile, 0, kLabel, 3.5, "bcdef"}});
  const uint64_t last = whole.write({{kFile, "after"}});
  ASSERT_EQ(whole.read(true).entries(), 4U);
  ASSERT_FALSE(whole.read(true).has_gaps());

  for (uint64_t lost = first; lost < last; ++lost) {
    if (whole.words[lost] == 0) continue;
    Pool pool = whole;
    pool.words[lost] = 0;
    EXPECT_THAT(pool.read(true).read_texts(), ElementsAre("before", "after")) << lost;
    EXPECT_TRUE(pool.read(true).has_gaps());
  }
}

TEST(Record, AHalfWrittenLastRecordIsAGap) {
  Pool pool;
  pool.words[pool.write({{kFile, "torn"}})] = 0;
  EXPECT_TRUE(pool.read(true).has_gaps());
}

TEST(Record, AnOverwrittenPoolIsReadWithinBounds) {
  Pool whole(256);
  for (int i = 0; i < 4; ++i) whole.write({{kFile, i, "a"}, {kFile, i, "bcdef"}});
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    Pool pool = whole;
    pool.words[random() % pool.end] = static_cast<uint32_t>(random()) >> random() % 32;
    for (const entry& item : pool.read().read_entries()) ASSERT_LT(item.text.size(), whole.words.size() * 4);
  }
}

TEST(Record, ALargeLogKeepsItsOrderWhenThreadsShareTheWork) {
  constexpr int kEntries = 32 * 5000;
  Pool pool(size_t{kEntries} * 2);
  std::vector<Arguments> lanes(32);
  for (int i = 0; i < kEntries; ++i) {
    lanes[i % 32] = {kFile, i};
    if (i % 32 == 31) pool.write(lanes);
  }
  const std::vector<std::string> texts = pool.read().read_texts();
  ASSERT_EQ(texts.size(), size_t{kEntries});
  for (int i = 0; i < kEntries; ++i) ASSERT_EQ(texts[i], std::to_string(i));
}

}  // namespace
}  // namespace gpu_error::detail
