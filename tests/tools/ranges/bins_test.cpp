// Bin files, the reports that hits make, and the section of the report.
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/text_file.h"
#include "tools/ranges/bin_counters.h"
#include "tools/ranges/text.h"

namespace nanscope::ranges {
namespace {

using namespace std::string_literals;
using arithmetic::Format;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = BinFileError::Kind;

TEST(BinFile, TypesNameFormatsAndOtherKeysGetAWarning) {
  const BinFile file = parse_bin_file(
      R"({"count": 1, "half": [[1, 2]], "Double": [[3, 4]], "float": [{"min": 5, "max": 6, "every": 2}], "f61": [], "_why": 0})",
      "b");
  EXPECT_THAT(file.bins,
              ElementsAre(Bin{Format::F16, {1, 2}, 1}, Bin{Format::F64, {3, 4}, 1}, Bin{Format::F32, {5, 6}, 1}));
  EXPECT_THAT(file.warnings, ElementsAre(HasSubstr(R"("every" is unknown)"), HasSubstr(R"("f61" is unknown)")));
}

TEST(BinFile, ReadsTheSameHoweverItWasSaved) {
  const BinFile expected{.bins = {{Format::F32, {120, 128}, 256}, {Format::BF16, {-127, 0}, 256}}, .doublings = 7};
  std::string utf16 = "\xff\xfe";
  for (const char c : R"({"count":256,"doublings":7,"f32":[[120,128]],"bf16":[[-127,0]]})"s) utf16 += {c, '\0'};
  for (
      const std::string& text :
      {utf16,
       "\xef\xbb\xbf\r\n{\"Count\":\u00a0256.0,\r\n\r\n\"doublings\":7,\"FP32 \":[[120,128]],\"BF16\":[[-127,0]]} "s,
       R"({"f32": [[120, "inf"]], "f64": [], "bfloat16": [["zero", 0]], "note": {}, /* x */ "count": "256", "doublings": 7})"s,
       R"({"doublings": 7, "f32": {"ranges": [{"min": 120, "max": 128, "report_frequency": 256}]},
            "bf16": {"ranges": [{"min": -127, "max": 0, "report_frequency": 256}]}})"s}) {
    EXPECT_EQ(parse_bin_file(text, "b"), expected) << text;
  }
}

TEST(BinFile, ErrorsNameFilePlaceAndCause) {
  const std::vector<std::tuple<std::string, std::string, Kind, std::string>> cases{
      {"{\"count\": 1,\r\n  \"f16\": [[1, 2], [9, 3]]}", "b: f16[1]: the f16 range [9, 3] is reversed", Kind::Range,
       "[9,3]"},
      {R"({"count": 1, "f32": [[247, 254]]})", "if these are biased, write [120, 127]", Kind::Range, "[247,254]"},
      {R"({"count": 1, "f16": [[-16, 0]]})", "b: f16[0]: the f16 range [-16, 0] is outside [-15, 16]", Kind::Range,
       "[-16,0]"},
      {"{\"count\": 1,\n\"f32\": [[1, 2],]}", "b:2:16: this is not JSON: unexpected ']'", Kind::Unreadable, ""},
      {" \n", "b: the file is empty", Kind::Unreadable, ""},
      {std::string(1000, '['), "nested too deeply", Kind::Unreadable, ""},
      {R"({"count": -4})", "b: count: it must be", Kind::Count, "-4"},
      {R"({"f32": [[1, 2]]})", R"(no "count")", Kind::Count, "0"},
      {R"({"count": 1, "f32": [1, 2]})", "b: f32[0]: each range", Kind::Shape, "1"},
      {R"({"count": 1, "f32": [[1.5, 2]]})", "two whole exponents", Kind::Shape, "[1.5,2]"},
      {R"({"count": 1, "f32": [], "FP32": []})", "given twice", Kind::Shape, R"("FP32")"},
      {R"({"count": 256, "doublings": 55})", "would overflow", Kind::Overflow, "256"}};
  for (const auto& [text, message, kind, value] : cases) {
    try {
      parse_bin_file(text, "b");
      ADD_FAILURE() << text;
    } catch (const BinFileError& error) {
      EXPECT_THAT(error.what(), HasSubstr(message));
      EXPECT_EQ(std::pair(error.details.kind, error.details.value), std::pair(kind, value)) << text;
    }
  }
  EXPECT_EQ(parse_bin_file(R"({"count": 256, "doublings": 54})", "b").doublings, 54);
}

TEST(BinFile, MustBeThereForEveryProcess) {
  EXPECT_THAT([] { read_bin_file("/dev/null"); }, testing::ThrowsMessage<BinFileError>(HasSubstr("a regular file")));
}

TEST(TextFile, LinesKeepTheirNumbers) {
  EXPECT_THAT(text_lines("\xef\xbb\xbf a b \r\n\r\n\t\rc\u00a0"),
              ElementsAre(testing::FieldsAre(1, "a b"), testing::FieldsAre(4, "c")));
}

TEST(BinCounters, AValueGoesToTheFirstBinThatHoldsIt) {
  const BinCounters counters({{{Format::F16, {0, 16}, 1}, {Format::F32, {-3, 3}, 1}, {Format::F16, {-15, 5}, 1}}});
  Histogram values = Histogram::of(Format::F16);
  std::ranges::fill(values.cells, 1);
  EXPECT_THAT(counters.hits_in(values), ElementsAre(16 + 2, 0, 14 + 2));
}

TEST(BinCounters, BatchesReportAsSingleHitsWould) {
  for (const uint32_t doublings : {0, 1, 3}) {
    const BinFile file{{{Format::F16, {}, 6}, {Format::F32, {}, 10}}, doublings};
    BinCounters heard(file);
    BinCounters unheard(file);
    std::array<Crossing, 2> model{{{6, 0}, {10, 0}}};
    std::mt19937 random(doublings);
    for (int batch = 0; batch < 200; ++batch) {
      const size_t bin = random() % 2;
      const uint64_t hits = random() % (batch % 5 == 0 ? 700 : 30);
      std::vector<Crossing> expected;
      for (uint64_t hit = 0; hit < hits; ++hit) {
        if (++model.at(bin).total % model.at(bin).threshold != 0) continue;
        expected.push_back(model.at(bin));
        model.at(bin).threshold *= 2;
        if (model.at(bin).threshold <= file.bins[bin].count << doublings) continue;
        for (const size_t each : {0, 1}) model.at(each).threshold = file.bins[each].count;
      }
      std::vector<Crossing> reports;
      heard.add(bin, hits, [&](const Crossing& crossing) { return reports.emplace_back(crossing).total != 0; });
      ASSERT_EQ(reports, expected);
      ASSERT_EQ(unheard.add(bin, hits, [](const Crossing&) { return false; }), expected.size());
    }
  }
}

TEST(BinCounters, UnheardReportsTakeNoTime) {
  BinCounters counters({{{Format::F32, {}, 256}}, 7});
  EXPECT_EQ(counters.add(0, uint64_t{32768} << 40U, [](const Crossing&) { return false; }), uint64_t{8} << 40U);
}

RangesRecord f32_values(const std::map<int, uint64_t>& counts) {
  Histogram values = Histogram::of(Format::F32);
  for (const auto& [exponent, count] : counts) values.cells.at(Histogram::kSubnormals + 127 + exponent) = count;
  values.cells[Histogram::kZeros] = 5;
  return {.kernel = "k", .launches = 1, .formats = {{values}}};
}

TEST(RangeSummary, AddsTheLastRecordOfEachProcess) {
  RangeSummary summary;
  summary.add("a", f32_values({{0, 999}}));
  summary.add("a", f32_values({{-26, 1}, {-25, 1}, {-15, 2}, {-14, 1}}));
  summary.add("b", f32_values({{8, 1}, {9, 1}, {15, 2}, {16, 1}}));
  const std::vector<KernelRanges> ranges = summary.ranges();
  ASSERT_EQ(ranges.size(), 1);
  EXPECT_EQ(ranges[0].values.total(), 20);
  EXPECT_EQ(ranges[0].headroom(), 111);
  using testing::FieldsAre;
  EXPECT_THAT(ranges[0].narrowings(),
              ElementsAre(FieldsAre(Format::F16, 0.1, 0.4, 0.1), FieldsAre(Format::BF16, 0, 0, 0),
                          FieldsAre(Format::E4M3, 0.4, 0.5, 0.5), FieldsAre(Format::E5M2, 0.1, 0.4, 0.2)));
  const std::string text = ranges_text(ranges, {}, {});
  EXPECT_THAT(text, HasSubstr("k, 2 launches\n    f32   20 values, 10 zero; 111 binades of headroom"));
  EXPECT_THAT(text, HasSubstr("f16 10% over, 40% under; bf16 fits"));
}

TEST(RangeSummary, ZerosAloneSayNothingOfOtherFormats) {
  RangeSummary summary;
  summary.add("a", f32_values({}));
  EXPECT_THAT(summary.ranges().at(0).narrowings(), testing::IsEmpty());
}

TEST(RangeSummary, RefusesDamagedRecords) {
  RangeSummary summary;
  RangesRecord record = f32_values({});
  record.formats[0].values.cells.pop_back();
  EXPECT_THROW(summary.add("a", record), Error);
  EXPECT_THROW(summary.add("a", BinReportRecord{.bin = 0}), Error);
}

}  // namespace
}  // namespace nanscope::ranges
