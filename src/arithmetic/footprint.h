// What a kernel does with global memory, in terms of its arguments: which pointers it reads and writes through, and
// how a value can get from one to another. With a launch's arguments, that says where its values come from and go.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arithmetic/vocabulary.h"

namespace nanscope::arithmetic {

inline constexpr size_t kPointerBytes = 8;

// The arguments that an address may be made from.
struct Pointers {
  std::vector<uint16_t> words;    // Offsets among the arguments, in units of kPointerBytes. Sorted.
  bool is_list = false;           // They are an array, which may be said to go on past the last argument.
  bool may_be_elsewhere = false;  // It may also be a pointer that was loaded, or a variable's address.

  bool operator==(const Pointers&) const = default;
};

// A bit for each of Footprint::loads, or of Footprint::stores.
using AccessSet = uint32_t;
inline constexpr size_t kMostAccesses = 32;  // The last stands for all the rest.

struct Footprint {
  // All the instructions that read through the same pointers.
  struct Load {
    Pointers pointers;
    bool is_tested = false;   // For NaN or infinity, or for equality.
    bool is_ordered = false;  // Compared for size.
    bool is_divisor = false;
  };

  // All that write through the same pointers. Its sets are of the loads whose values may get there.
  struct Store {
    Pointers pointers;
    uint32_t instruction = 0;  // The first.
    std::optional<Format> format;
    AccessSet reach = 0;
    AccessSet moved = 0;     // With no arithmetic, so that no site would see a NaN.
    AccessSet infinite = 0;  // So that no site would see an infinity.
    AccessSet direct = 0;    // The same, with no choice on the way and no function that could absorb it.
    bool is_bulk = false;
    bool accumulates = true;  // It only adds to what memory holds.
    bool supplies = false;    // It may store an argument or a literal.
    bool makes_bits = false;  // It may store what integer code has made of a loaded value, or NAN in its place.
    bool computes = false;    // It may store the result of arithmetic that no min or max has bounded.
  };

  struct OfSite {
    AccessSet loads = 0;  // Whose values may get to it.
    AccessSet store = 0;  // Which its instruction belongs to.
  };

  std::vector<Load> loads;
  std::vector<Store> stores;
  std::vector<OfSite> sites;
};

}  // namespace nanscope::arithmetic
