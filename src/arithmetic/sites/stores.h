// The scalars that a store or an atomic writes.
#pragma once

#include <optional>

#include <boost/container/small_vector.hpp>

#include "arithmetic/values/half_words.h"

namespace nanscope::arithmetic {

struct Stored {
  struct Scalar {
    Value value;
    Part part = 0;
  };
  // A half of which nothing is known.
  struct Untyped {
    Part part = 0;
    sass::Operand data;  // All that the instruction stores.
    uint8_t word = 0;
  };
  using Scalars = boost::container::small_vector<Scalar, 8>;

  Scalars scalars;
  boost::container::small_vector<Untyped, 8> untyped;
};

class Stores {
 public:
  Stores(const Terms& terms, const Parts& parts);

  Stored at(Index index) const;
  // What an untyped half may hold, if values of these formats can get to it.
  Stored::Scalars guess(Index index, const Stored::Untyped& half, Formats upstream) const;

 private:
  // A loaded value that is stored as it came has no format of its own.
  bool is_relayed(Part part, Source source) const;
  std::optional<Format> find_shared_format() const;
  void add_word(Index index, int word, Stored& stored) const;

  const Terms& terms_;
  const Ssa& ssa_;
  const Parts& parts_;
  std::optional<Format> shared_format_;  // That of all that the kernel computes into shared memory.
};

}  // namespace nanscope::arithmetic
