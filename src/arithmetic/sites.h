// The places where a program can make, take in, lose or store an exceptional value, and how values get between them.
//
// Every site is judged just before its instruction, while the operands are intact. A site has one scalar result: a
// packed instruction has a site for each half, and a vector store one for each element.
#pragma once

#include <cstdint>
#include <vector>

#include <boost/container/static_vector.hpp>

#include "arithmetic/vocabulary.h"
#include "rewrite/program.h"

namespace nanscope::arithmetic {

inline constexpr size_t kMaxArguments = 3;

// A scalar in a register, uniform register, constant or immediate.
struct Value {
  // `negated` and `absolute` apply; `swizzle` does not. An F64 with a count of 1 is a high word, over a low word of 0.
  sass::Operand operand;
  Format format = Format::F32;
  uint8_t element = 0;  // Which 16-bit or 8-bit part of the word, from the lowest.
  bool operator==(const Value&) const = default;
};

enum class Judgement : uint8_t {
  // On the arguments alone: routines, MUFU functions, conversions, comparisons, entries and stores.
  Arguments,
  // On the arguments and on the instruction's first result, which a probe gets by running a copy of the instruction:
  // add, multiply, multiply-add, min and max, saturation and selection.
  Result,
};

struct Site {
  rewrite::Index instruction = 0;  // It counts only in lanes where this instruction's guard holds.
  Role role = Role::Birth;
  Operation operation = Operation::Other;
  Judgement judgement = Judgement::Arguments;
  Format format = Format::F32;  // Of the result; of the argument where there is no floating-point result.
  uint8_t element = 0;          // Which part of a packed result.
  boost::container::static_vector<Value, kMaxArguments> arguments;
  bool flushes = false;    // Subnormal arguments and results count as zero.
  bool saturates = false;  // A conversion that gives the largest finite value where another would give infinity.
  Source source = Source::None;
  Space space = Space::None;
  // The instruction that a report names: for an Entry from the tensor cores, the matrix multiply.
  rewrite::Index shown = 0;
  sass::Guard when;  // A special case counts only in lanes where this holds too.
};

// Where a site's value may go next. Nodes below the number of sites are those sites; the rest are plain junctions.
struct FlowGraph {
  std::vector<std::vector<uint32_t>> successors;
  // Junctions at which a value reaches global memory where no site can watch: a bulk copy, or an unknown format.
  std::vector<uint32_t> unwatched_stores;
};

struct SiteOptions {
  bool subnormals = false;  // Adds the Underflow sites.
  bool memory = false;      // Adds an Entry for floating-point loads that no arithmetic uses.
  bool flow = false;        // Adds the Flow sites.
};

struct Sites {
  std::vector<Site> sites;  // By instruction; at one instruction, the Entry sites first.
  FlowGraph flow;
};

Sites find_sites(const rewrite::Program& program, const SiteOptions& options);

}  // namespace nanscope::arithmetic
