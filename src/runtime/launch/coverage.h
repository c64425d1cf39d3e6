#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "records/records.h"

namespace nanscope::runtime {

// Counts what was checked and what was not. Any thread may call it.
class Coverage {
 public:
  // A number of launches. It lives as long as the Coverage, so the launch path can keep a pointer to it.
  using Tally = std::atomic<uint64_t>;

  Tally& checked() { return checked_; }
  Tally& unchecked(std::string_view kernel, std::string_view reason);
  void add_sites(uint64_t sites, uint64_t checked);

  records::CoverageRecord totals() const;

  struct Counts {
    uint64_t launches = 0;
    uint64_t launches_checked = 0;
    uint64_t sites = 0;
    size_t unchecked_entries = 0;
  };
  // The same without the list, which is slow to copy.
  Counts counts() const;

 private:
  Tally checked_ = 0;
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Tally> unchecked_;
  uint64_t sites_ = 0;
  uint64_t sites_checked_ = 0;
};

}  // namespace nanscope::runtime
