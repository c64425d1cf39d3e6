#include "tools/precision/value_context.h"

#include <algorithm>

#include <boost/container_hash/hash.hpp>

namespace nanscope::precision {
namespace {

using arithmetic::kNone;
using arithmetic::Operation;
using arithmetic::Term;

// Each search gives up after so many values, which keeps a large kernel's analysis linear.
constexpr size_t kNear = 12;
constexpr size_t kAroundLoop = 256;
constexpr int kDeepestAncestor = 6;

bool is_in(const std::vector<Term>& terms, const Term& term) {
  return term.is_value() && std::ranges::any_of(terms, [&](const Term& other) { return other.is_like(term); });
}

}  // namespace

ContextFinder::ContextFinder(const arithmetic::Terms& terms, const arithmetic::Routines& routines)
    : terms_(terms), routines_(routines) {
  for (const arithmetic::Routine& routine : routines.all) {
    for (const ValueId result : routine.results) makers_[result] = &routine;
  }
}

ContextFinder::Uses ContextFinder::uses_of(std::vector<ValueId> values) const {
  Uses uses;
  const auto add = [&](ValueId value) {
    if (values.size() < kNear && std::ranges::count(values, value) == 0) values.push_back(value);
  };
  for (size_t next = 0; next < values.size();) {
    const ValueId value = values[next++];
    std::ranges::for_each(terms_.joins(value), add);
    for (const Index reader : terms_.readers(value)) {
      if (kind(reader) == Kind::Select) {
        std::ranges::for_each(terms_.ssa().results(reader), add);
      } else {
        uses.push_back({reader, value});
      }
    }
  }
  return uses;
}

// A double is known by its high word.
ContextFinder::Uses ContextFinder::uses_of(Index index) const {
  const auto results = terms_.ssa().results(index);
  if (results.empty()) return {};
  if (terms_.ssa().step(index).format == arithmetic::Format::F64) return uses_of(std::vector{results.back()});
  return uses_of(std::vector<ValueId>(results.begin(), results.end()));
}

std::vector<Term> ContextFinder::summands(Index index) const {
  if (index == kNone) return {};
  if (kind(index) == Kind::Add) return {terms_.source(index, 0), terms_.source(index, 1)};
  if (kind(index) == Kind::MultiplyAdd) return {terms_.source(index, 2)};
  return {};
}

bool ContextFinder::is_summand(const Use& use) const { return is_in(summands(use.reader), {.id = use.value}); }

// Also a summand that is first multiplied by a constant, as in a moving average.
bool ContextFinder::is_scaled_summand(const Use& use) const {
  if (is_summand(use)) return true;
  if (kind(use.reader) != Kind::MultiplyAdd && kind(use.reader) != Kind::Multiply) return false;
  return !terms_.source(use.reader, 0).is_value() || !terms_.source(use.reader, 1).is_value();
}

bool ContextFinder::is_linear(const Use& use) const {
  const Kind what = kind(use.reader);
  return (what == Kind::Add || what == Kind::Multiply || what == Kind::MultiplyAdd) && !routines_.muted[use.reader];
}

std::optional<int> ContextFinder::follow(Index from, size_t most_steps, const std::function<bool(const Use&)>& passes,
                                         const std::function<bool(const Use&)>& ends) const {
  std::vector<std::pair<Index, int>> reached{{from, 0}};
  for (size_t next = 0; next < reached.size() && next < most_steps;) {
    const auto [index, distance] = reached[next++];
    for (const Use& use : uses_of(index)) {
      if (ends(use)) return distance;
      const Kind what = kind(use.reader);
      const bool only_moves = what == Kind::Convert || what == Kind::Pass || what == Kind::Permute ||
                              what == Kind::Logic || what == Kind::Copy;
      if ((only_moves || passes(use)) && std::ranges::count(reached, use.reader, &std::pair<Index, int>::first) == 0)
        reached.emplace_back(use.reader, distance + (only_moves ? 0 : 1));
    }
  }
  return std::nullopt;
}

std::optional<arithmetic::Format> ContextFinder::narrowed(const Uses& uses) const {
  const auto narrows = [&](const Use& use) {
    const arithmetic::Semantics& step = terms_.ssa().step(use.reader);
    return step.kind == Kind::Convert && bits_of(step.format) < bits_of(step.source_format);
  };
  if (uses.empty() || !std::ranges::all_of(uses, narrows)) return std::nullopt;
  return terms_.ssa().step(uses.front().reader).format;
}

bool ContextFinder::is_from_exponential(const Term& term, int depth) const {
  if (!term.is_value() || depth == 0) return false;
  const auto is_too = [&](const Term& earlier) { return is_from_exponential(earlier, depth - 1); };
  if (const auto maker = makers_.find(term.id); maker != makers_.end()) {
    const arithmetic::Routine& routine = *maker->second;
    if (routine.operation != Operation::Divide || routine.terms.empty()) return is_exponential(routine.operation);
    return is_too(routine.terms.front().high);
  }
  const Index writer = terms_.writer(term);
  if (writer == kNone) {
    const auto inputs = terms_.ssa().inputs(term.id);
    return inputs.size() <= 2 &&
           std::ranges::any_of(inputs, [&](const auto& input) { return is_too(terms_.of(input.value)); });
  }
  if (kind(writer) == Kind::Function) return terms_.ssa().instruction(writer).has(sass::Mod::EX2);
  if (kind(writer) != Kind::Multiply && kind(writer) != Kind::Convert && kind(writer) != Kind::Select) return false;
  for (int n = 0; n < terms_.ssa().step(writer).source_count; ++n) {
    if (is_too(terms_.source(writer, n))) return true;
  }
  return false;
}

// (a + b) - a, or a * b - round(a * b).
bool ContextFinder::recovers_error(Index index) const {
  if (index == kNone) return false;
  if (kind(index) == Kind::MultiplyAdd) {
    const Index product = terms_.writer(terms_.source(index, 2), Kind::Multiply);
    if (product == kNone) return false;
    const std::vector factors{terms_.source(product, 0), terms_.source(product, 1)};
    return is_in(factors, terms_.source(index, 0)) && is_in(factors, terms_.source(index, 1));
  }
  if (kind(index) != Kind::Add) return false;
  const std::vector<Term> terms = summands(index);
  return terms[0].negated != terms[1].negated &&
         (is_in(summands(terms_.writer(terms[0])), terms[1]) || is_in(summands(terms_.writer(terms[1])), terms[0]));
}

bool ContextFinder::is_compensated(Index index, const Uses& uses) const {
  const auto takes_error = [&](const Term& term) { return recovers_error(terms_.writer(term)); };
  const auto recovers = [&](const Use& use) { return recovers_error(use.reader); };
  return recovers_error(index) || std::ranges::any_of(summands(index), takes_error) ||
         std::ranges::any_of(uses, recovers);
}

bool ContextFinder::is_correction(Index index) const {
  std::vector<Term> origins;
  std::vector writers{index};
  for (size_t next = 0; next < writers.size() && next < kNear;) {
    const Index writer = writers[next++];
    for (int n = 0; n < terms_.ssa().step(writer).source_count; ++n) {
      origins.push_back(terms_.source(writer, n));
      const Index earlier = terms_.writer(origins.back());
      if (earlier != kNone && is_linear({.reader = earlier})) writers.push_back(earlier);
    }
  }
  const auto adds_back = [&](const Use& use) {
    return use.reader != index && std::ranges::any_of(summands(use.reader), [&](const Term& term) {
             return term.id != use.value && !term.negated && is_in(origins, term);
           });
  };
  return follow(
             index, kNear, [&](const Use& use) { return is_linear(use); }, adds_back)
      .has_value();
}

// One that weighs the terms of a sum, as a ray's transmittance does, may rightly fade away.
bool ContextFinder::is_running_product(Index index, bool is_in_loop) const {
  if (!terms_.source(index, 0).is_value() || !terms_.source(index, 1).is_value()) return false;
  const auto multiplies = [&](const Use& use) { return kind(use.reader) == Kind::Multiply; };
  const auto weighs = [&](const Use& use) {
    const std::vector<rewrite::BlockId>& block_of = terms_.ssa().program().block_of;
    return is_linear(use) && !multiplies(use) && block_of[use.reader] == block_of[index];
  };
  if (follow(index, kNear, multiplies, weighs)) return false;
  if (is_in_loop && follow(index, kAroundLoop, multiplies, [&](const Use& use) { return use.reader == index; }))
    return true;
  // A loop that was unrolled whole leaves a long chain.
  for (int links = 0; links < kDeepestAncestor && index != kNone; ++links) {
    const Index first = terms_.writer(terms_.source(index, 0), Kind::Multiply);
    index = first != kNone ? first : terms_.writer(terms_.source(index, 1), Kind::Multiply);
  }
  return index != kNone;
}

bool ContextFinder::is_distance(const Uses& uses) const {
  return !uses.empty() && std::ranges::all_of(uses, [&](const Use& use) {
    if (kind(use.reader) == Kind::Compare) return true;
    if (!is_floating_point(kind(use.reader)) || terms_.ssa().step(use.reader).source_count < 2) return false;
    const std::array sources{terms_.source(use.reader, 0), terms_.source(use.reader, 1)};
    const auto is_magnitude = [&](const Term& term) {
      return term.is_value() && term.id == use.value && term.absolute;
    };
    return std::ranges::any_of(sources, is_magnitude) || (sources[0] == sources[1] && sources[0].id == use.value);
  });
}

ValueContext ContextFinder::of_instruction(Index index, bool is_in_loop) const {
  const Uses uses = uses_of(index);
  const auto is_term = [&](const Use& use) { return is_linear(use) && kind(use.reader) != Kind::Multiply; };
  ValueContext context{.narrowed = narrowed(uses), .is_only_a_term = std::ranges::all_of(uses, is_term)};
  for (int n = 0; n < terms_.ssa().step(index).source_count; ++n)
    context.is_from_exponential |= is_from_exponential(terms_.source(index, n), kDeepestAncestor);
  if (!is_linear({.reader = index})) return context;

  const auto never = [](const Use& /*use*/) { return false; };
  const auto ends_in = [&](Kind end) { return [this, end](const Use& use) { return kind(use.reader) == end; }; };
  context.is_stored = follow(index, kNear, never, ends_in(Kind::Store)).has_value();
  if (kind(index) == Kind::Multiply) {
    context.is_running_product = is_running_product(index, is_in_loop);
  } else {
    context.is_compensated = is_compensated(index, uses);
    context.is_correction = is_correction(index);
    context.is_distance = is_distance(uses);
  }
  if (!is_in_loop) return context;
  const auto carries = [&](const Use& use) { return is_scaled_summand(use); };
  const auto returns = [&](const Use& use) { return use.reader == index && carries(use); };
  if (const auto others = follow(index, kAroundLoop, carries, returns))
    context.additions_in_cycle = static_cast<uint16_t>(*others + 1);
  // Where the hardware has no such atomic, a loop adds and then swaps.
  if (follow(index, kNear, never, ends_in(Kind::Atomic))) context.additions_in_cycle = 1;
  return context;
}

ValueContext ContextFinder::of_routine(const arithmetic::Routine& routine) const {
  const Uses uses = uses_of(routine.results);
  const auto is_term = [&](const Use& use) { return is_summand(use); };
  // The argument of a softmax's exponential is a difference.
  const Term argument = routine.terms.empty() ? Term{} : routine.terms.front().high;
  const bool is_tail = is_exponential(routine.operation) ? !summands(terms_.writer(argument)).empty()
                                                         : is_from_exponential(argument, kDeepestAncestor);
  return {.is_only_a_term = std::ranges::any_of(uses, is_term), .is_from_exponential = is_tail};
}

uint64_t ContextFinder::shape_of(Index index, int depth) const {
  const sass::Instruction& instruction = terms_.ssa().instruction(index);
  size_t shape = boost::hash_value(instruction.op);
  boost::hash_range(shape, instruction.modifiers.begin(), instruction.modifiers.end());
  if (!is_floating_point(kind(index)) || depth == 0) return shape;
  for (int n = 0; n < terms_.ssa().step(index).source_count; ++n) {
    const Term term = terms_.source(index, n);
    const Index writer = terms_.writer(term);
    boost::hash_combine(shape, std::tuple(term.is, term.negated, term.is == Term::Is::Constant ? term.id : 0));
    if (writer != kNone) boost::hash_combine(shape, shape_of(writer, depth - 1));
  }
  return shape;
}

}  // namespace nanscope::precision
