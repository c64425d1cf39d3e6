// The records of --ranges and --bins.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/encoding.h"
#include "tools/ranges/bin_counters.h"

namespace nanscope::ranges {

// What some consecutive launches of a kernel had in one format.
struct TrendPoint {
  uint64_t first_launch = 0;
  uint64_t last_launch = 0;
  int max_exponent = 0;  // Of a normal value, or else Encoding::zero_exponent.
  bool non_finite = false;
};

struct FormatRanges {
  Histogram values;
  std::vector<TrendPoint> trend;
  uint64_t first_non_finite_launch = 0;
};

// A kernel's part in one bin.
struct BinShare {
  uint64_t hits = 0;
  uint64_t reports = 0;
};

// One kernel's totals since the process began: the last one counts.
struct RangesRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::Ranges;
  std::string kernel;  // Mangled.
  uint64_t launches = 0;
  bool complete = true;  // It has no matrix product whose operands go uncounted.
  std::vector<FormatRanges> formats;
  std::vector<BinShare> bins;
  uint64_t unchecked_launches = 0;  // Known only at the process's end.
};

// The first of these records. It comes again when counting begins, and at the end. Without --bins, its file is empty.
struct BinsRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::Bins;
  BinFile file;
  bool is_unsettled = false;        // Counts may be on the device that no record has.
  uint64_t unchecked_launches = 0;  // Of all kernels.
};

// A process records so many reports of each bin, and only counts the rest.
inline constexpr uint64_t kRecordedBinReports = 10'000;

struct BinReportRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::BinReport;
  std::string kernel;
  uint64_t launch = 0;
  uint32_t bin = 0;
  std::vector<Crossing> crossings;
};

void fields(auto& io, records::Is<Histogram> auto& r) { io(r.format, r.cells); }
void fields(auto& io, records::Is<TrendPoint> auto& r) {
  io(r.first_launch, r.last_launch, r.max_exponent, r.non_finite);
}
void fields(auto& io, records::Is<FormatRanges> auto& r) { io(r.values, r.trend, r.first_non_finite_launch); }
void fields(auto& io, records::Is<BinShare> auto& r) { io(r.hits, r.reports); }
void fields(auto& io, records::Is<RangesRecord> auto& r) {
  io(r.kernel, r.launches, r.complete, r.formats, r.bins);
  io.added(r.unchecked_launches);
}
void fields(auto& io, records::Is<Bin> auto& r) { io(r.format, r.range.lowest, r.range.highest, r.count); }
void fields(auto& io, records::Is<BinsRecord> auto& r) {
  io(r.file.bins, r.file.doublings);
  io.added(r.is_unsettled);
  io.added(r.unchecked_launches);
}
void fields(auto& io, records::Is<Crossing> auto& r) { io(r.threshold, r.total); }
void fields(auto& io, records::Is<BinReportRecord> auto& r) { io(r.kernel, r.launch, r.bin, r.crossings); }

}  // namespace nanscope::ranges
