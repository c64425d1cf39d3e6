// From routines, which are cut to suit a probe, to the functions that the source called.
#include <algorithm>
#include <array>
#include <map>

#include "arithmetic/routines/marks.h"
#include "tools/audit/analysis/subject.h"

namespace nanscope::audit {

namespace {

using enum arithmetic::Operation;

// What is left to go by where a routine's extent was not found. An audit must not pass for lack of a match.
struct Remnant {
  arithmetic::Mark mark;
  arithmetic::Operation function = Other;
};
constexpr auto kRemnants = std::to_array<Remnant>({
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x27c234c5), Sin},
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x32a57060), Exp},
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x33979a37), Exp10},
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x3e1039f6), Log},
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x3e2c7f30), Log2},
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x3b52e7db), Pow},
    {arithmetic::f32(arithmetic::Kind::MultiplyAdd, 0x3c80f082), Tanh},
});

struct Helper {
  std::string_view name_part;
  arithmetic::Operation function = Other;
  bool is_for_doubles = false;  // Even if its name does not say "f64".
};
constexpr auto kHelpers = std::to_array<Helper>({
    {"_div_r", Divide},
    {"_rcp_r", Divide},
    {"_dblrcp_", Divide, true},
    {"_drsqrt_", Rsqrt, true},
    {"sqrt_r", Sqrt},
    {"accurate_pow", Pow, true},
    {"trig_reduction_slowpathd", Sin, true},
});

bool is_call_by_name(const Subject& subject, const arithmetic::Routine& routine) {
  return subject.ssa.step(routine.shown).kind == arithmetic::Kind::Call;
}

// With -G, `sinf` keeps its name under --use_fast_math. Every accurate form has a polynomial or a Newton step.
void read_callee(const arithmetic::Ssa& ssa, Candidate& use) {
  const std::vector<rewrite::Index> body = called_by(ssa, use.instructions);
  const auto is_fused = [&](rewrite::Index index) { return ssa.step(index).kind == arithmetic::Kind::MultiplyAdd; };
  use.form = use.format == arithmetic::Format::F32 && std::ranges::none_of(body, is_fused) ? arithmetic::Form::Fast
                                                                                           : arithmetic::Form::Accurate;
}

Candidate candidate_of(const Subject& subject, const arithmetic::Routine& routine) {
  Candidate use{{.function = routine.operation,
                 .format = routine.format,
                 .form = routine.form,
                 .flushes = routine.flushes,
                 .shown = routine.shown,
                 .instructions = routine.instructions},
                routine.terms,
                routine.results};
  if (use.function == Reciprocal) use.function = Divide;
  if (use.function == FastPow) use.function = Pow;
  // These have no guard for subnormals to leave out.
  if (use.form == arithmetic::Form::Fast && (use.function == Sin || use.function == Cos || use.function == Tanh)) {
    use.flushes = false;
  }
  if (is_call_by_name(subject, routine)) read_callee(subject.ssa, use);
  return use;
}

std::optional<Candidate> remnant_at(const Subject& subject, rewrite::Index index) {
  const arithmetic::Semantics& step = subject.ssa.step(index);
  if (step.kind == arithmetic::Kind::Function && arithmetic::bits_of(step.format) == 16) {
    const arithmetic::Operation function = arithmetic::operation_of(subject.ssa.instruction(index), step);
    return Candidate{{.function = function == Reciprocal ? Divide : function,
                      .format = step.format,
                      .form = arithmetic::Form::Fast,
                      .shown = index,
                      .instructions = {index}}};
  }
  if (step.kind == arithmetic::Kind::MultiplyAdd) {
    const auto* found =
        std::ranges::find_if(kRemnants, [&](const Remnant& known) { return known.mark.fits(subject.terms, index); });
    if (found != kRemnants.end()) return Candidate{{.function = found->function, .shown = index}};
  }
  const rewrite::Procedure* helper =
      step.kind == arithmetic::Kind::Call ? arithmetic::helper_called(subject.ssa, index) : nullptr;
  if (helper == nullptr) return std::nullopt;
  // Before its own name comes the kernel's.
  const std::string_view name = std::string_view(helper->name).substr(helper->name.rfind('$') + 1);
  for (const Helper& known : kHelpers) {
    if (name.find(known.name_part) == std::string_view::npos) continue;
    const bool is_double = known.is_for_doubles || name.find("f64") != std::string_view::npos;
    return Candidate{{.function = known.function,
                      .format = is_double ? arithmetic::Format::F64 : arithmetic::Format::F32,
                      .shown = index,
                      .instructions = {index}}};
  }
  return std::nullopt;
}

// Where an accurate division was not recognised, its first estimate looks like a fast one.
void drop_estimates(const Subject& subject, Candidates& uses) {
  for (const rewrite::Index index : subject.ssa.order()) {
    if (subject.ssa.step(index).kind != arithmetic::Kind::DivisionCheck || !subject.is_users(index)) continue;
    std::erase_if(uses, [&](const Candidate& use) {
      return use.function == Divide && use.form == arithmetic::Form::Fast && !use.arguments.empty() &&
             use.arguments.back().high.is_like(subject.terms.source(index, 1));
    });
  }
}

void add_remnants(const Subject& subject, Candidates& uses) {
  for (const rewrite::Index index : subject.ssa.order()) {
    std::optional<Candidate> use = subject.is_users(index) ? remnant_at(subject, index) : std::nullopt;
    if (!use) continue;
    if (use->form == arithmetic::Form::Accurate && use->function == Sin) use->alternatives = {"cos", "sincos", "tan"};
    if (use->form == arithmetic::Form::Accurate && use->function == Log) use->alternatives = {"log10"};
    uses.push_back(std::move(*use));
  }
}

// Shared steps have the line of their first user, and a step that is fused with the program's own may have that line.
// So each use is shown at the commonest line of the instructions that are its alone.
void choose_lines(const LineOf& line_of, Candidates& uses) {
  std::map<rewrite::Index, int> owners;
  for (const Candidate& use : uses) {
    for (const rewrite::Index index : use.instructions) ++owners[index];
  }
  for (Candidate& use : uses) {
    std::map<uint32_t, int> votes;
    int most = 0;
    for (const rewrite::Index index : use.instructions) {
      if (owners[index] != 1 || line_of(index) == 0) continue;
      const int count = ++votes[line_of(index)];
      if (count <= most) continue;
      most = count;
      if (line_of(index) != line_of(use.shown)) use.shown = index;
    }
  }
}

}  // namespace

std::vector<MathUse> find_math(const Subject& subject) {
  Candidates uses;
  for (const arithmetic::Routine& routine : subject.routines.all) {
    if (routine.operation != Other && !subject.in_subroutine[routine.shown]) {
      uses.push_back(candidate_of(subject, routine));
    }
  }
  drop_estimates(subject, uses);
  separate_accurate_functions(subject, uses);
  separate_fast_logarithms(subject, uses);
  choose_lines(subject.line_of, uses);
  join_circular_functions(subject, uses);
  add_remnants(subject, uses);

  std::vector<MathUse> math;
  for (Candidate& use : uses) {
    use.subroutine_instructions = static_cast<uint32_t>(called_by(subject.ssa, use.instructions).size());
    math.push_back(std::move(static_cast<MathUse&>(use)));
  }
  std::ranges::stable_sort(math, {}, &MathUse::shown);
  return math;
}

}  // namespace nanscope::audit
