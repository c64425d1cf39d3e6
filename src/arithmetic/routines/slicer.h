// Finds a routine's extent without spelling out its instructions, which differ with compiler, target and arguments.
//
// From a start known to be inside, it goes forward over values that depend on the arguments alone, and ends at the
// first that has all the routine's landmarks behind it. The routine is what lies between the arguments and that end.
//
// In `c ? logf(x) : powf(x, y)` the routine's special cases and the program's other branch meet at one join, and both
// depend on the arguments alone. Only the branches under the routine's head, the last block before all its landmarks,
// are its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "arithmetic/routines/marks.h"

namespace nanscope::arithmetic {

struct Slice {
  std::vector<ValueId> values;
  std::vector<ValueId> ends;  // Several where the result is a double, or the start is shared.
};

struct Search {
  Index start = 0;
  Arguments arguments;
  std::span<const Mark> required;
  std::span<const Mark> optional;    // Those that a compiler may fold away.
  const Mark* next_start = nullptr;  // The search does not run on into another such routine.
  bool has_rivals = false;           // A product or a MUFU is then a landmark only if it follows from the start.
  bool joins_only = false;           // Nothing is computed between the start and the end.
};

class Slicer {
 public:
  // No routine ends at a value that is `owned` by another, unless the program's branches join there.
  Slicer(const Terms& terms, const std::vector<bool>& owned) : terms_(terms), ssa_(terms.ssa()), owned_(owned) {}

  std::optional<Slice> find(const Search& search);

 private:
  // One bit for the start, and one for each landmark.
  using Seen = uint16_t;

  struct Note {
    uint32_t search = 0;  // The rest is only valid for that search.
    Seen seen = 0;
    bool depends_on_others = false;
    bool computes = false;    // A MUFU or a multiply-add lies behind it.
    bool is_foreign = false;  // Another routine computed it, or what it is made from, and not from this start.
    bool walked = false;
    bool taken = false;
  };

  bool is_argument(const Term& term) const;
  bool is_inside(const Term& term) const;
  bool is_outside_by_origin(ValueId value) const;
  bool is_float_product(const Term& term) const;
  Seen landmarks_at(ValueId value) const;
  std::optional<Seen> examine(const Term& term, int depth);
  std::vector<ValueId> walk_forward();
  void visit_users(ValueId value, std::vector<ValueId>& walked);
  void visit(ValueId value, std::vector<ValueId>& walked);
  bool is_predicate(ValueId value) const;
  BlockId find_head(const Slice& slice) const;
  bool is_programs_join(ValueId value, BlockId head) const;
  bool is_own_input(ValueId join, size_t n, ValueId input, BlockId head) const;
  bool is_leftover(ValueId join, size_t n, ValueId input, BlockId head) const;
  Slice slice_behind(std::vector<ValueId> ends, BlockId head);

  const Terms& terms_;
  const Ssa& ssa_;
  const std::vector<bool>& owned_;
  const Search* search_ = nullptr;
  Seen required_ = 0;
  uint32_t searches_ = 0;
  int budget_ = 0;
  std::vector<Note> notes_;
};

}  // namespace nanscope::arithmetic
