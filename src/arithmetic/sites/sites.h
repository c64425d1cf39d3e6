// The places where a program can make, take in, lose or store an exceptional value, and how values get between them.
//
// A site is judged just before its instruction, while the operands are intact; only an atomic sum is judged after it. A
// site has one scalar result: a packed instruction has a site for each half, and a vector store one for each element.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <vector>

#include <boost/container/static_vector.hpp>

#include "arithmetic/flow_graph.h"
#include "arithmetic/footprint.h"
#include "arithmetic/vocabulary.h"
#include "rewrite/program.h"

namespace nanscope::arithmetic {

class Formats {
 public:
  Formats() = default;
  Formats(std::initializer_list<Format> formats) {
    for (const Format format : formats) bits_ |= 1U << static_cast<unsigned>(format);
  }

  bool empty() const { return bits_ == 0; }
  bool has_any(Formats others) const { return (bits_ & others.bits_) != 0; }
  // Says whether that added any.
  bool add(Formats others) {
    const bool grows = (others.bits_ & ~bits_) != 0;
    bits_ |= others.bits_;
    return grows;
  }

 private:
  uint8_t bits_ = 0;
  static_assert(static_cast<int>(kLastFormat) < std::numeric_limits<decltype(bits_)>::digits);
};

// A scalar in a register, uniform register, constant or immediate.
struct Value {
  // `negated` and `absolute` apply; `swizzle` does not. An F64 with a count of 1 is a high word, over a low word of 0.
  sass::Operand operand;
  Format format = Format::F32;
  uint8_t element = 0;  // Which 16-bit or 8-bit part of the word, from the lowest.
  bool operator==(const Value&) const = default;
};

struct Site {
  rewrite::Index instruction = 0;  // It counts only in lanes where this instruction's guard holds.
  Role role = Role::Birth;
  Operation operation = Operation::Other;
  CheckedOn checked_on = CheckedOn::Arguments;
  Format format = Format::F32;  // Of the result; of the argument where there is no floating-point result.
  uint8_t element = 0;          // Which part of a packed result.
  boost::container::static_vector<Value, kMaxArguments> arguments;
  bool flushes = false;        // Subnormal arguments and results count as zero.
  bool saturates = false;      // A conversion that gives the largest finite value where another would give infinity.
  bool from_integer = false;   // A conversion whose argument is an integer, whatever its format says.
  sass::Guard chosen;          // At a Select: the lanes in which the choice falls on its one argument.
  bool ignores_guard = false;  // At a Select whose choice is the instruction's own guard.
  Source source = Source::None;
  Space space = Space::None;
  // The instruction that a report names: for an Entry from the tensor cores, the matrix multiply.
  rewrite::Index shown = 0;
  sass::Guard when;                    // A special case counts only in lanes where this holds too.
  std::optional<rewrite::Index> load;  // For an Entry, what brought its value from memory. A report gives that line.
  uint32_t node = 0;                   // In the FlowBuilder.
};

struct SiteOptions {
  bool subnormals = false;  // Adds the Underflow sites.
  bool memory = false;      // Adds an Entry for floating-point loads that no arithmetic uses.
  bool flow = false;        // Adds the Flow sites.
};

struct Sites {
  std::vector<Site> sites;  // By instruction; at one instruction, the Entry sites first.
  FlowGraph flow;
  Footprint footprint;
  bool has_unwatched_products = false;  // Such a kernel must not count as checked.
};

Sites find_sites(const rewrite::Program& program, const SiteOptions& options);

}  // namespace nanscope::arithmetic
