#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include <boost/dynamic_bitset.hpp>

namespace nanscope::runtime {

// Which cells have come in one launch. The sets of n cells are too many to remember, but their pairs are not.
class CellPairs {
 public:
  void add(std::span<const uint32_t> cells);
  // Two of them have never come together.
  bool has_new_pair(std::span<const uint32_t> cells) const;
  // One of them has never come without some cell that is missing here.
  bool lacks_a_companion(std::span<const uint32_t> cells) const;

 private:
  using Set = boost::dynamic_bitset<>;
  struct Companions {
    Set ever;
    Set always;
  };

  // Without the cells that were never added.
  Set set_of(std::span<const uint32_t> cells) const;

  std::unordered_map<uint32_t, size_t> positions_;
  std::vector<Companions> companions_;  // By position.
};

}  // namespace nanscope::runtime
