// Copies a program to new places, and lets a probe insert code on the way. It knows nothing of what probes look for.
#pragma once

#include <span>
#include <vector>

#include "cubin/twin.h"
#include "rewrite/emitter.h"
#include "rewrite/observer.h"

namespace nanscope::rewrite {

using Observers = std::span<Observer* const>;

// A run of instructions with one way in and one way out. All but the last may be copied any number of times; the last
// may branch or synchronise, so it exists once and the rewriter places it.
class Stretch {
 public:
  // `points` has one for each instruction, and one for after the last.
  Stretch(const SectionContext& context, Index first, std::span<const Point> points, Observers observers)
      : context_(context), first_(first), points_(points), observers_(observers) {}

  const SectionContext& context() const { return context_; }
  Index first() const { return first_; }
  Index last() const { return first_ + static_cast<Index>(points_.size()) - 2; }
  const sass::Instruction& instruction(Index index) const { return context_.analysis.program().instructions[index]; }
  const Point& point(Index index) const { return points_[index - first_]; }

  // Starts a piece of code that runs just before `index`.
  Emitter before(Index index, Stream stream) const { return {context_, stream, index, point(index)}; }
  // Copies the instructions from `begin` up to, but without, `end`.
  void copy(Index begin, Index end, Stream stream) const;

 private:
  const SectionContext& context_;
  Index first_;
  std::span<const Point> points_;
  Observers observers_;
};

// What to insert. This base inserts nothing.
class Probe {
 public:
  virtual ~Probe() = default;

  // Bytes of stack that it uses below the rewriter's kSpillBytes, or nothing if it never touches the stack.
  virtual std::optional<int> stack_bytes() const { return std::nullopt; }
  // Called before each section's first stretch. Labels of an earlier section are then no longer valid.
  virtual void begin_section(const SectionContext& /*context*/) {}
  // Runs once in each thread, before the kernel's first instruction.
  virtual void prologue(Emitter& /*emitter*/) {}
  virtual bool wants(const Block& /*block*/) const { return false; }
  // For each stretch of a block that it wants, in address order. It must copy every instruction but the last into the
  // hot stream, and come back there.
  virtual void instrument(const Stretch& stretch) { stretch.copy(stretch.first(), stretch.last(), Stream::Hot); }
};

// One listing for each section. Throws Error.
std::vector<Listing> rewrite(const Analysis& analysis, Probe& probe, Observers observers = {});

cubin::RewrittenKernel to_kernel(const Analysis& analysis, const Probe& probe, const std::vector<Listing>& listings,
                                 Observers observers = {});

}  // namespace nanscope::rewrite
