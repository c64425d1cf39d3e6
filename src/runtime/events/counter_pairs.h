#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include <boost/dynamic_bitset.hpp>

namespace nanscope::runtime {

// Which counters have come in one launch. The sets of n counters are too many to remember, but their pairs are not.
class CounterPairs {
 public:
  void add(std::span<const uint32_t> counters);
  // Two of them have never come together.
  bool has_new_pair(std::span<const uint32_t> counters) const;
  // One of them has never come without some counter that is missing here.
  bool lacks_a_companion(std::span<const uint32_t> counters) const;

 private:
  using Set = boost::dynamic_bitset<>;
  struct Companions {
    Set ever;
    Set always;
  };

  // Without the counters that were never added.
  Set set_of(std::span<const uint32_t> counters) const;

  std::unordered_map<uint32_t, size_t> positions_;
  std::vector<Companions> companions_;  // By position.
};

}  // namespace nanscope::runtime
