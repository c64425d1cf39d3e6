// Exponent ranges and bins as data, merged over processes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/ranges/records.h"

namespace nanscope::ranges {

// Shares of the finite values that are not zero, were they stored in another format.
struct Narrowing {
  arithmetic::Format format;
  double overflow = 0;
  double underflow = 0;  // Below its smallest normal value.
  double zero = 0;       // The part of those that rounds to zero.
};

// What some counts leave out.
struct RangeGaps {
  bool matrix_products = false;
  bool last_launches = false;  // A process is still running, or was cut short.
  uint64_t unchecked_launches = 0;

  // One for each, to follow "without".
  std::vector<std::string> phrases() const;
};

// One kernel's values in one format.
struct KernelRanges : FormatRanges {
  std::string kernel;  // Demangled.
  uint64_t launches = 0;
  RangeGaps gaps;

  // Binades between its largest normal value and the format's.
  std::optional<int> headroom() const;
  // Empty unless it is F32 or F64, and has finite values other than zero.
  std::vector<Narrowing> narrowings() const;
};

struct BinReport {
  std::string kernel;  // Demangled.
  uint64_t launch = 0;
  Crossing crossing;
};

struct BinSummary {
  Bin bin;
  uint32_t doublings = 0;
  BinShare total;
  std::vector<std::pair<std::string, BinShare>> kernels;  // Those with hits.
  std::vector<BinReport> reports;
};

class RangeSummary {
 public:
  // Each throws Error for a record that cannot be right. `process` is any name that only one process has.
  void add(const std::string& process, RangesRecord record);
  void add(const std::string& process, const BinsRecord& record);
  // Returns its bin, whose last reports are now this record's.
  const BinSummary& add(const std::string& process, const BinReportRecord& record);

  // In order of first launch, and then of records::kEncodings.
  std::vector<KernelRanges> ranges() const;
  std::vector<BinSummary> bins() const;
  // Of all kernels, also those that never had a count.
  RangeGaps gaps() const;

 private:
  size_t place_of_bin(const std::string& process, size_t bin) const;

  std::map<std::pair<std::string, std::string>, size_t> places_;  // By process and kernel.
  std::vector<std::pair<std::string, RangesRecord>> latest_;
  std::map<std::string, std::vector<size_t>> bin_places_;  // Processes that have the same bin share its summary.
  std::map<std::string, RangeGaps> process_gaps_;
  std::vector<BinSummary> bins_;  // Without their kernels and totals.
};

}  // namespace nanscope::ranges
