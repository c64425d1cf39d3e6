// What the recognisers of the different kinds of routine share.
#pragma once

#include <optional>
#include <vector>

#include "arithmetic/routines/routines.h"
#include "arithmetic/routines/slicer.h"

namespace nanscope::arithmetic {

// A routine whose arguments are yet to be found in registers.
struct Draft {
  Operation operation = Operation::Other;
  Format format = Format::F32;
  Form form = Form::Accurate;
  bool flushes = false;
  Index shown = 0;
  Arguments arguments;
  Slice slice;
  Index slow_path = kNone;  // A call that every exceptional case goes through.
};

class Finder {
 public:
  Finder(const Terms& terms, Purpose purpose);

  const Terms& terms() const { return terms_; }
  const Ssa& ssa() const { return terms_.ssa(); }
  Purpose purpose() const { return purpose_; }
  Slicer& slicer() { return slicer_; }
  bool is_taken(Index index) const { return found_.muted[index]; }

  bool is_result(ValueId value) const { return is_result_[value]; }

  std::vector<Index> instructions_of(const Slice& slice) const;
  std::optional<Routine> place(const Draft& draft) const;
  void add(Routine routine, const Slice& slice);
  bool place_and_add(const Draft& draft);

  Routines finish() &&;

 private:
  void mute_subroutines();
  void release_shared_arithmetic();

  const Terms& terms_;
  Purpose purpose_;
  Routines found_;
  std::vector<bool> is_result_;
  Slicer slicer_;
};

// Sets the routine's site and arguments. False if the arguments are nowhere all at hand.
bool place_site(const Terms& terms, const Draft& draft, Routine& routine);

// An argument before the compiler scaled it to keep it clear of the subnormals.
struct Unscaled {
  Term term;
  std::vector<ValueId> values;  // Those of the scaling. Empty if there was none.
};
Unscaled unscale(const Terms& terms, Index reader, int source);

// Of an accurate routine's instructions: Sin, Cos or SinCos; and Log, Log2 or Log10.
Operation circular_function(const Terms& terms, std::span<const Index> instructions);
Operation logarithm_base(const Terms& terms, std::span<const ValueId> ends, std::vector<Index> instructions);

// In this order, since a routine may contain those of the later kinds.
void find_named_calls(Finder& finder);
void find_helper_calls(Finder& finder);
void find_powers(Finder& finder);
void find_library_routines(Finder& finder);
void find_slow_paths(Finder& finder);
void find_fast_routines(Finder& finder);

}  // namespace nanscope::arithmetic
