// The instructions at which a finite value can be lost, and what the code around each says about such a loss.
#pragma once

#include <cstdint>
#include <vector>

#include <boost/container/static_vector.hpp>

#include "arithmetic/sites/sites.h"
#include "cubin/line_table.h"
#include "records/site_table.h"
#include "tools/precision/value_context.h"

namespace nanscope::precision {

inline constexpr size_t kMostWords = 2 * arithmetic::kMaxArguments;

struct Argument {
  records::ArgumentRecord how;
  uint8_t word = 0;          // Its first among the site's words.
  bool is_supplied = false;  // A literal, or an argument of the kernel.
};
using Arguments = boost::container::static_vector<Argument, arithmetic::kMaxArguments>;

enum class Integer : uint8_t { None, Signed, Unsigned };

struct Site {
  rewrite::Index instruction = 0;  // It is sampled just before this one.
  rewrite::Index shown = 0;
  // Add, Multiply, MultiplyAdd, Convert, MinMax, Atomic, Divide, or an exponential.
  arithmetic::Operation operation = arithmetic::Operation::Other;
  arithmetic::Format format = arithmetic::Format::F32;  // Of the result.
  Integer integer = Integer::None;                      // For a conversion from one, which fills its format's bits.
  bool flushes = false;
  bool saturates = false;
  bool drops_negatives = false;
  ValueContext context;

  // An atomic's first `loaded_words` are not operands, but what it adds to.
  boost::container::static_vector<sass::Operand, kMostWords> words;
  uint8_t loaded_words = 0;
  boost::container::static_vector<Arguments, 2> elements;

  uint64_t likeness = 0;  // Equal for the copies that unrolling made.
  uint32_t copies = 1;    // In its block, kept or not.
  bool is_in_loop = false;
  uint32_t inner_loop = 0;  // From 1, for a loop that holds no other loop with sites.
};

// In the program's order. Of many copies of one operation, it keeps a few.
std::vector<Site> find_sites(const rewrite::Program& program, const cubin::LineTable& lines);

}  // namespace nanscope::precision
