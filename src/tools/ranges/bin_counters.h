// Turns hits into a bin file's reports. Hits arrive a launch at a time, and the reports are those that counting them
// one by one would give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "tools/ranges/bin_file.h"

namespace nanscope::ranges {

struct Crossing {
  uint64_t threshold = 0;
  uint64_t total = 0;  // The bin's counter at that moment.
  bool operator==(const Crossing&) const = default;
};

class BinCounters {
 public:
  explicit BinCounters(BinFile file);

  const BinFile& file() const { return file_; }
  // For each bin, the values that it is the first to hold.
  std::vector<uint64_t> hits_in(const Histogram& values) const;
  // Returns how many reports these hits make. `hear` gets each until it returns false; the rest, which may be billions,
  // then cost no time.
  uint64_t add(size_t bin, uint64_t hits, const std::function<bool(const Crossing&)>& hear);

 private:
  struct Counter {
    uint64_t total = 0;
    uint32_t doublings = 0;
  };

  BinFile file_;
  std::vector<Counter> counters_;
};

}  // namespace nanscope::ranges
