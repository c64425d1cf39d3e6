// FP64 arithmetic, and whether it came from floats.
#include <algorithm>
#include <set>

#include "arithmetic/routines/marks.h"
#include "tools/audit/analysis/subject.h"

namespace nanscope::audit {

namespace {

constexpr uint32_t kHalfPiOverTwoTo64 = 0x3bf921fb;  // A high word.
constexpr int kStepsAsFloat = 4;

bool is_fp64(const arithmetic::Semantics& step) {
  return step.typed && step.kind != arithmetic::Kind::Pass &&
         (step.format == arithmetic::Format::F64 || step.source_format == arithmetic::Format::F64);
}

bool only_converts(const arithmetic::Semantics& step) {
  return step.kind == arithmetic::Kind::Convert || step.kind == arithmetic::Kind::FromInteger ||
         step.kind == arithmetic::Kind::ToInteger;
}

// Marks the instructions that values pass through as doubles, from a conversion on or back.
class Tracer {
 public:
  explicit Tracer(const Subject& subject)
      : subject_(subject), ssa_(subject.ssa), touched_(ssa_.program().instructions.size()) {}

  void trace(std::span<const rewrite::Index> widenings, std::span<const rewrite::Index> narrowings) {
    reached_.assign(ssa_.size(), false);
    for (const rewrite::Index index : widenings) go_on_from(index);
    while (!pending_.empty()) go_forward(take());

    reached_.assign(ssa_.size(), false);
    for (const rewrite::Index index : narrowings) {
      touched_[index] = true;
      reach(subject_.terms.source(index, 0));
    }
    while (!pending_.empty()) go_backward(take());

    // A routine goes as a whole, though its range tests lead to no result.
    for (const arithmetic::Routine& routine : subject_.routines.all) {
      if (std::ranges::none_of(routine.instructions, [&](rewrite::Index index) { return touched(index); })) continue;
      for (const rewrite::Index index : routine.instructions) touched_[index] = true;
    }
  }

  bool touched(rewrite::Index index) const { return touched_[index]; }

 private:
  bool is_boundary(rewrite::Index index) const {
    const arithmetic::Semantics& step = ssa_.step(index);
    const bool leaves_doubles = only_converts(step) && subject_.is_users(index);
    return leaves_doubles || step.kind == arithmetic::Kind::Load || step.kind == arithmetic::Kind::Atomic;
  }

  void reach(const arithmetic::Term& term) {
    if (!term.is_value() || term.id == arithmetic::kUndefined || reached_[term.id]) return;
    reached_[term.id] = true;
    pending_.push_back(term.id);
  }

  arithmetic::ValueId take() {
    const arithmetic::ValueId value = pending_.back();
    pending_.pop_back();
    return value;
  }

  void go_on_from(rewrite::Index index) {
    touched_[index] = true;
    if (ssa_.step(index).kind == arithmetic::Kind::Compare) return;
    for (const arithmetic::ValueId result : ssa_.results(index)) reach({.id = result});
  }

  void go_forward(arithmetic::ValueId value) {
    for (const arithmetic::ValueId join : subject_.terms.joins(value)) reach({.id = join});
    for (const rewrite::Index reader : subject_.terms.readers(value)) {
      touched_[reader] = true;
      if (!is_boundary(reader)) go_on_from(reader);
    }
  }

  void go_backward(arithmetic::ValueId value) {
    for (const rewrite::Index reader : subject_.terms.readers(value)) {
      if (ssa_.step(reader).kind == arithmetic::Kind::Compare) touched_[reader] = true;
    }
    const arithmetic::Definition& definition = ssa_.definition(value);
    if (definition.origin == arithmetic::Origin::Returned) touched_[definition.instruction] = true;
    if (definition.origin != arithmetic::Origin::Result) {
      for (const arithmetic::JoinInput& input : ssa_.inputs(value)) reach(subject_.terms.of(input.value));
      return;
    }
    touched_[definition.instruction] = true;
    if (is_boundary(definition.instruction) || ssa_.step(definition.instruction).kind == arithmetic::Kind::Compare)
      return;
    for (const arithmetic::Input& input : arithmetic::inputs_of(subject_.terms, value)) reach(input.term);
  }

  const Subject& subject_;
  const arithmetic::Ssa& ssa_;
  std::vector<bool> touched_;
  std::vector<bool> reached_;
  std::vector<arithmetic::ValueId> pending_;
};

// The accurate sinf reduces a large argument with one multiplication of doubles, which its caller never asked for.
// That is found by its constant too, for the routines that hold a sine and are not recognised.
std::vector<bool> find_in_float_routines(const Subject& subject) {
  const arithmetic::Terms& terms = subject.terms;
  std::vector<bool> inside(subject.ssa.program().instructions.size());
  for (const arithmetic::Routine& routine : subject.routines.all) {
    for (const rewrite::Index index : routine.instructions) inside[index] = routine.format != arithmetic::Format::F64;
  }
  for (const rewrite::Index index : subject.ssa.order()) {
    if (subject.ssa.step(index).kind != arithmetic::Kind::Multiply || !subject.takes_double(index, kHalfPiOverTwoTo64))
      continue;
    inside[index] = true;
    for (int n = 0; n < 2; ++n) {
      const rewrite::Index conversion = terms.writer(terms.source(index, n), arithmetic::Kind::FromInteger);
      if (conversion != arithmetic::kNone) inside[conversion] = true;
    }
    for (const rewrite::Index reader : terms.readers(arithmetic::result_of(terms, index).id)) inside[reader] = true;
  }
  return inside;
}

// Some routines for doubles take a rough step in floats. If all conversions are such, the program has no floats.
bool are_only_detours(const arithmetic::Terms& terms, std::span<const rewrite::Index> widenings,
                      std::span<const rewrite::Index> narrowings) {
  std::set<rewrite::Index> undone;
  for (const rewrite::Index widening : widenings) {
    const rewrite::Index narrowing =
        arithmetic::find_behind(terms, terms.source(widening, 0),
                                arithmetic::Mark{arithmetic::Kind::Convert, arithmetic::Format::F64}, kStepsAsFloat);
    if (narrowing == arithmetic::kNone) return false;
    undone.insert(narrowing);
  }
  return std::ranges::all_of(narrowings, [&](rewrite::Index narrowing) { return undone.contains(narrowing); });
}

}  // namespace

std::vector<Fp64Instruction> find_fp64(const Subject& subject) {
  const arithmetic::Ssa& ssa = subject.ssa;
  const std::vector<bool> in_float_routine = find_in_float_routines(subject);
  std::vector<bool> in_routine(ssa.program().instructions.size());
  for (const arithmetic::Routine& routine : subject.routines.all) {
    for (const rewrite::Index index : routine.instructions) in_routine[index] = true;
  }

  std::vector<Fp64Instruction> found;
  std::vector<rewrite::Index> widenings;
  std::vector<rewrite::Index> narrowings;
  bool computes = false;
  for (const rewrite::Index index : ssa.order()) {
    const arithmetic::Semantics& step = ssa.step(index);
    const bool counts = is_fp64(step) || (in_routine[index] && step.kind == arithmetic::Kind::Call);
    if (!counts || subject.in_subroutine[index] || in_float_routine[index]) continue;
    found.push_back({index});
    computes |= !only_converts(step);
    if (step.kind == arithmetic::Kind::Convert && !in_routine[index] && step.format != step.source_format) {
      (step.format == arithmetic::Format::F64 ? widenings : narrowings).push_back(index);
    }
  }
  // A float that is widened for printf, or a double that is narrowed as it is loaded, is no arithmetic.
  if (!computes) return {};
  std::ranges::sort(found, {}, &Fp64Instruction::instruction);
  if (are_only_detours(subject.terms, widenings, narrowings)) return found;

  Tracer tracer(subject);
  tracer.trace(widenings, narrowings);
  for (auto& [index, promoted] : found) promoted = tracer.touched(index);
  return found;
}

}  // namespace nanscope::audit
