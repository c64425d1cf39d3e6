// Writes inserted code, and schedules it: callers say what to compute, and never a stall or a barrier.
//
// The hardware interlocks nothing, so each instruction is held back until what it touches is ready. Inserted code comes
// in self-contained pieces: when one ends, or passes a label or a branch, everything it started has finished. The
// program's own schedule then still holds, since its instructions only move further apart.
#pragma once

#include <initializer_list>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "rewrite/analysis.h"
#include "rewrite/assembly.h"
#include "rewrite/hazards.h"

namespace nanscope::rewrite {

// What the emitters of one section share.
struct SectionContext {
  const Analysis& analysis;
  const Hazards& hazards;
  Assembly& assembly;

  sass::Sm sm() const { return analysis.program().sm; }
};

class Emitter {
 public:
  using Modifiers = std::initializer_list<sass::Mod>;
  using Operands = std::initializer_list<sass::Operand>;

  // For code that starts with nothing in flight: a kernel's prologue, or a routine.
  Emitter(const SectionContext& context, Stream stream) : context_(context), stream_(stream) {}
  // For code that runs just before an instruction of the program.
  Emitter(const SectionContext& context, Stream stream, Index index, const Point& point);

  const SectionContext& context() const { return context_; }
  sass::Sm sm() const { return context_.sm(); }
  Label new_label() const { return context_.assembly.new_label(); }

  void emit(sass::Op op, Modifiers modifiers, Operands operands, sass::Guard guard = {});
  void emit(sass::Word word);
  // From a register, a uniform register, an immediate or a constant.
  void move(uint8_t destination, sass::Operand source);
  void move_wide(uint8_t pair, uint64_t value);

  void bind(Label label);
  void jump(Label label);
  // Taken by all active lanes if the predicate holds in any, so that a converged warp stays converged. On targets that
  // need a vote for this, `spare` is overwritten; it may be the predicate itself.
  void branch_if_any(uint8_t predicate, Label label, uint8_t spare);
  void branch_if_none(uint8_t predicate, Label label, uint8_t spare);
  bool needs_vote() const;
  // This one splits the warp. Use it only where the program is about to split it in the same way.
  void branch_lanes(sass::Guard guard, Label label);
  // Stands in for the program's call through a pointer, so it returns to where that call would. It ends a piece.
  void call_directly(Index call, cubin::FunctionId callee);
  // The code at a label that this emitter has just branched to.
  Emitter fork(Stream stream, Label label) const;

  // A routine finds its return address in `link`, and may use `link + 1` as it likes. It starts with nothing in flight.
  void call(Label routine, uint8_t link);
  void return_through(uint8_t link);

  // Ends a piece, so that the program can go on.
  void finish();

 private:
  struct Issued {
    Access access;
    int time = 0;
    bool inserted = false;
  };

  // What the program had in flight at a branch. The waits that follow it do not count at its label.
  struct Departure {
    Label label;
    Scoreboards scoreboards;
    std::vector<Issued> recent;  // Timed from the branch.
  };

  void refer(Label label);
  void issue(const sass::Instruction& instruction, uint8_t extra_waits = 0);
  void branch(sass::Op op, Modifiers modifiers, Operands operands, sass::Guard guard, uint8_t waits);
  void delay_until(int time);
  void settle(bool programs_too);

  const SectionContext& context_;
  Stream stream_;
  boost::container::small_vector<Issued, 16> recent_;
  int now_ = 0;  // When the next instruction could issue.
  Scoreboards scoreboards_;
  uint8_t own_scoreboards_ = 0;  // Those that inserted code has set and not yet waited on.
  std::vector<Departure> departures_;
};

// A call through a pointer, as an unguarded call whose target the loader fills in.
sass::Word direct_form(const Program& program, Index call);

// An operand's first word and its sign modifiers, without what only its own instruction understands.
sass::Operand plain_word(const sass::Operand& operand);

// Appends a copy of one of the program's instructions, with any code address in it pointed at the right place.
void copy_original(const SectionContext& context, Stream stream, Index index);

// The atomic on global memory that gives no result.
sass::Op global_reduction(sass::Sm sm);

inline sass::Guard when(uint8_t predicate) { return {.index = predicate}; }
inline sass::Guard unless(uint8_t predicate) { return {.index = predicate, .negated = true}; }

}  // namespace nanscope::rewrite
