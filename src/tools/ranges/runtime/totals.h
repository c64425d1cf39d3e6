// Adds snapshots up, by kernel name, and records the totals. Its size and its records' do not grow with the launches.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "records/writer.h"
#include "tools/ranges/records.h"
#include "tools/ranges/runtime/counter_readback.h"
#include "tools/ranges/runtime/extension.h"

namespace nanscope::ranges {

// Not for several threads at once.
class RangeTotals {
 public:
  RangeTotals(records::Writer& writer, BinFile bins);

  void listen(std::function<void(const BinNotice&)> listener) { listener_ = std::move(listener); }
  void add(const Snapshot& snapshot);
  std::vector<Histogram> totals() const;

  // Often at first, and then ever more rarely.
  void write_if_due();
  // Any thread may call this one.
  void begin() const;
  void finish(const records::CoverageRecord& coverage, bool has_losses);

 private:
  using Clock = std::chrono::steady_clock;

  // The trend's points each cover `width` snapshots, except that the last has only `filled`.
  struct Pace {
    uint64_t width = 1;
    uint64_t filled = 1;
  };
  struct Account {
    RangesRecord record;
    std::map<arithmetic::Format, Pace> paces;
    bool changed = false;
  };

  void write();
  static void add_values(Account& account, const Histogram& values, uint64_t launch);
  void add_hits(RangesRecord& kernel, const Histogram& values, uint64_t launch);

  records::Writer& writer_;
  BinCounters bins_;
  std::vector<uint64_t> recorded_reports_;  // For each bin.
  std::function<void(const BinNotice&)> listener_;
  std::map<std::string, size_t> places_;
  std::vector<Account> accounts_;  // In order of first launch.
  std::map<arithmetic::Format, Histogram> totals_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point due_ = start_;
  int writes_ = 0;
};

}  // namespace nanscope::ranges
