// Correctly rounded division, reciprocal and square root, and the reciprocal square root of a double.
//
// Each is a few steps of Newton's method, and a test that sends all hard cases to a subroutine. The test tells which
// routine it is. Zeros, infinities, NaNs, and results that overflow or underflow are all hard cases, so a site at the
// call sees them all and costs healthy threads nothing.
#include <algorithm>
#include <array>

#include "arithmetic/routines/finder.h"

namespace nanscope::arithmetic {

namespace {

// Each test begins by adding this to its argument's high word.
struct RangeTest {
  uint32_t addend = 0;
  Operation operation = Operation::Other;
  Format format = Format::F32;
};
constexpr auto kRangeTests = std::to_array<RangeTest>({
    {0xf3000000, Operation::Sqrt, Format::F32},
    {0x01800000, Operation::Reciprocal, Format::F32},
    {0xfcb00000, Operation::Sqrt, Format::F64},
    {0x00300402, Operation::Reciprocal, Format::F64},
    {0xfff00000, Operation::Rsqrt, Format::F64},
});

constexpr size_t kMostBlocksBeforeCall = 6;
constexpr std::array kNewtonStep{any(Kind::MultiplyAdd)};

// The double whose high word the test reads, from the Newton step that takes it whole.
std::optional<Scalar> whole_double(const Terms& terms, const Term& high, Index call) {
  if (high.is == Term::Is::Constant) {
    return Scalar{high, {.is = high.is, .bank = high.bank, .id = high.id - uint32_t{sizeof(uint32_t)}}};
  }
  const Ssa& ssa = terms.ssa();
  const auto search = [&](Index reader) -> std::optional<Scalar> {
    const Semantics& step = ssa.step(reader);
    if (step.kind != Kind::MultiplyAdd || step.format != Format::F64) return std::nullopt;
    for (int n = 0; n < step.source_count; ++n) {
      if (terms.source(reader, n).is_like(high)) return Scalar{high, terms.scalar(reader, n).low};
    }
    return std::nullopt;
  };
  if (high.is_value()) {
    for (const Index reader : terms.readers(high.id)) {
      if (const auto found = search(reader)) return found;
    }
    return std::nullopt;
  }
  const BlockId before = ssa.dominators().parent(ssa.program().block_of[call]);
  if (before == kNone) return std::nullopt;
  for (Index index = ssa.program().blocks[before].end; index-- > ssa.program().blocks[before].first;) {
    if (const auto found = search(index)) return found;
  }
  return std::nullopt;
}

// The quotient is r * (a - b * q) + q, for a first guess q.
std::optional<Arguments> double_division(const Terms& terms, Index test) {
  const Index quotient = terms.writer(terms.source(test, 2), Kind::MultiplyAdd);
  if (quotient == kNone || terms.ssa().step(quotient).format != Format::F64) return std::nullopt;
  const Term guess = terms.source(quotient, 2);
  for (int factor = 0; factor < 2; ++factor) {
    const Index remainder = terms.writer(terms.source(quotient, factor), Kind::MultiplyAdd);
    for (int n = 0; remainder != kNone && n < 2; ++n) {
      const Term other = terms.source(remainder, 1 - n);
      if (!other.is_like(guess)) continue;
      Scalar divisor = terms.scalar(remainder, n);
      divisor.high = divisor.high.with_sign(false, other.negated == guess.negated);
      return Arguments{terms.scalar(remainder, 2), divisor};
    }
  }
  return std::nullopt;
}

std::optional<Draft> read_test(const Terms& terms, const Term& condition, Index call) {
  if (const Index test = find_behind(terms, condition, any(Kind::DivisionCheck), 1); test != kNone) {
    return Draft{
        .operation = Operation::Divide, .shown = test, .arguments = {terms.scalar(test, 0), terms.scalar(test, 1)}};
  }
  const Index compare = find_behind(terms, condition, any(Kind::Compare), 2);
  if (compare == kNone) return std::nullopt;
  Term tested = terms.source(compare, 0);
  if (const Index mask = terms.writer(tested, Kind::Logic); mask != kNone) tested = terms.source(mask, 0);

  if (const Index test = terms.writer(tested, Kind::MultiplyAdd); test != kNone) {
    const std::optional<Arguments> arguments = double_division(terms, test);
    if (!arguments || !f32(Kind::MultiplyAdd, 0).fits(terms, test)) return std::nullopt;
    const Index quotient = terms.writer(terms.source(test, 2));
    return Draft{.operation = Operation::Divide, .format = Format::F64, .shown = quotient, .arguments = *arguments};
  }
  const Index test = terms.writer(tested, Kind::IntegerAdd);
  if (test == kNone) return std::nullopt;
  for (const RangeTest& known : kRangeTests) {
    if (!with(Kind::IntegerAdd, known.addend).fits(terms, test)) continue;
    const Term high = terms.source(test, std::max(variable_source(terms, test), 0));
    const std::optional<Scalar> argument = known.format == Format::F64 ? whole_double(terms, high, call) : Scalar{high};
    if (!argument) break;
    return Draft{.operation = known.operation, .format = known.format, .shown = test, .arguments = {*argument}};
  }
  return std::nullopt;
}

// Among the nearest conditions on the ways to the call.
std::optional<Draft> find_test(const Terms& terms, Index call) {
  const Ssa& ssa = terms.ssa();
  const rewrite::Program& program = ssa.program();
  boost::container::small_vector<Index, kMostBlocksBeforeCall> deciders{call};
  for (size_t next = 0; next < deciders.size() && next < kMostBlocksBeforeCall; ++next) {
    const Index decider = deciders[next];
    if (ssa.guard(decider).always() && (ssa.instruction(decider).op != sass::Op::BRA || ssa.reads(decider).empty())) {
      for (const BlockId before : ssa.dominators().predecessors(program.block_of[decider])) {
        deciders.push_back(program.blocks[before].end - 1);
      }
      continue;
    }
    for (const Read& read : ssa.reads(decider)) {
      if (auto draft = read_test(terms, terms.of(read.value), call)) return draft;
    }
  }
  return std::nullopt;
}

}  // namespace

void find_slow_paths(Finder& finder) {
  const Ssa& ssa = finder.ssa();
  for (const rewrite::Call& call : ssa.program().calls) {
    const Index index = call.instruction;
    if (ssa.step(index).kind != Kind::Call || finder.is_taken(index)) continue;
    const rewrite::Procedure* helper = helper_called(ssa, index);
    std::optional<Draft> draft = helper != nullptr ? find_test(finder.terms(), index) : std::nullopt;
    if (!draft) continue;
    std::optional<Slice> slice = finder.slicer().find(
        {.start = index, .arguments = draft->arguments, .optional = kNewtonStep, .joins_only = true});
    if (!slice) continue;

    draft->slice = std::move(*slice);
    draft->slow_path = index;
    draft->flushes = helper->name.find("_ftz_") != std::string::npos;
    if (draft->operation != Operation::Divide) {
      const std::vector<Index> instructions = finder.instructions_of(draft->slice);
      const auto estimate = std::ranges::find(instructions, Kind::Function, [&](Index i) { return ssa.step(i).kind; });
      if (estimate != instructions.end()) draft->shown = *estimate;
    }
    finder.place_and_add(*draft);
  }
}

}  // namespace nanscope::arithmetic
