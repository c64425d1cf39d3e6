// Functions that are made of the same steps. log(x), log10(x) and pow(x, y) have one MUFU.LG2 between them, and a fast
// tangent is a sine over a cosine.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "arithmetic/routines/finder.h"
#include "tools/audit/analysis/subject.h"

namespace nanscope::audit {

namespace {

using enum arithmetic::Operation;

// sin and cos of a double choose the coefficients of one polynomial, and take 9 multiply-adds. sincos has both, and 16.
constexpr ptrdiff_t kMostFusedStepsInOnePolynomial = 13;

struct Base {
  arithmetic::Operation function = Other;
  uint32_t high_factor = 0;  // The high words of the two doubles that add up to 1 / ln(base).
  uint32_t low_factor = 0;
};
constexpr std::array kDoubleBases{Base{Log2, 0x3ff71547, 0x3c7777d0}, Base{Log10, 0x3fdbcb7b, 0x3c695355}};

bool is_inline(const Candidate& use, arithmetic::Form form, std::initializer_list<arithmetic::Operation> functions) {
  return use.form == form && !use.arguments.empty() && std::ranges::count(functions, use.function) != 0;
}

void absorb(Candidate& whole, std::span<const rewrite::Index> instructions) {
  for (const rewrite::Index index : instructions) {
    if (std::ranges::count(whole.instructions, index) == 0) whole.instructions.push_back(index);
  }
}

void erase_spent(Candidates& uses) {
  std::erase_if(uses, [](const Candidate& use) { return use.function == Other; });
}

// Those of a use's instructions that one of its results needs.
std::vector<rewrite::Index> needed_for(const Subject& subject, const Candidate& use, arithmetic::ValueId result) {
  const std::set<rewrite::Index> own(use.instructions.begin(), use.instructions.end());
  std::set<rewrite::Index> needed;
  std::set<arithmetic::ValueId> seen{result};
  for (std::vector<arithmetic::ValueId> pending{result}; !pending.empty();) {
    const arithmetic::ValueId value = pending.back();
    pending.pop_back();
    const arithmetic::Definition& definition = subject.ssa.definition(value);
    if (definition.origin == arithmetic::Origin::Result || definition.origin == arithmetic::Origin::Returned) {
      if (!own.contains(definition.instruction)) continue;
      needed.insert(definition.instruction);
    }
    for (const arithmetic::Input& input : arithmetic::inputs_of(subject.terms, value)) {
      const bool is_inside = input.term.is_value() && subject.routines.inside[input.term.id];
      if (is_inside && seen.insert(input.term.id).second) pending.push_back(input.term.id);
    }
  }
  return {needed.begin(), needed.end()};
}

Candidates separate_results(const Subject& subject, const Candidate& use) {
  const bool is_circular = is_inline(use, arithmetic::Form::Accurate, {Sin, Cos, SinCos});
  Candidates parts;
  for (const arithmetic::ValueId result : use.results) {
    Candidate part = use;
    part.results = {result};
    part.instructions = needed_for(subject, use, result);
    part.function = is_circular ? arithmetic::circular_function(subject.terms, part.instructions)
                                : arithmetic::logarithm_base(subject.terms, part.results, part.instructions);
    // A double is two results.
    const auto twin = std::ranges::find(parts, part.function, &Candidate::function);
    if (use.format == arithmetic::Format::F64 && twin != parts.end()) {
      absorb(*twin, part.instructions);
      twin->results.push_back(result);
    } else {
      parts.push_back(std::move(part));
    }
  }
  const auto is_fused = [&](rewrite::Index index) {
    return subject.ssa.step(index).kind == arithmetic::Kind::MultiplyAdd;
  };
  for (Candidate& part : parts) {
    const bool has_both = std::ranges::count_if(part.instructions, is_fused) > kMostFusedStepsInOnePolynomial;
    if (is_circular && use.format == arithmetic::Format::F64 && has_both) part.function = SinCos;
  }
  return parts;
}

// The other logarithms of a double are two more steps after the natural one.
Candidates separate_double_bases(const Subject& subject, const Candidate& use) {
  std::map<arithmetic::Operation, Candidate> parts;
  for (const arithmetic::ValueId result : use.results) {
    for (const rewrite::Index reader : subject.terms.readers(result)) {
      const auto* base = std::ranges::find_if(kDoubleBases, [&](const Base& known) {
        return subject.takes_double(reader, known.high_factor) || subject.takes_double(reader, known.low_factor);
      });
      const arithmetic::Operation function = base == kDoubleBases.end() ? Log : base->function;
      Candidate& part = parts.try_emplace(function, use).first->second;
      part.function = function;
      if (function != Log) absorb(part, std::array{reader});
    }
  }
  Candidates separated;
  for (auto& [function, part] : parts) separated.push_back(std::move(part));
  return separated.empty() ? Candidates{use} : separated;
}

// The factor by which an instruction multiplies a value. Nothing if it does something else with it.
std::optional<arithmetic::Term> factor_of(const arithmetic::Terms& terms, rewrite::Index index,
                                          arithmetic::ValueId value) {
  const arithmetic::Semantics& step = terms.ssa().step(index);
  if (step.source_format != arithmetic::Format::F32 || step.kind < arithmetic::Kind::Add ||
      step.kind > arithmetic::Kind::MultiplyAdd)
    return std::nullopt;
  const arithmetic::Term first = terms.source(index, 0);
  const arithmetic::Term second = terms.source(index, 1);
  if (step.kind == arithmetic::Kind::Add)
    return first == second ? std::optional(arithmetic::Term::literal(arithmetic::bits::kTwo)) : std::nullopt;
  if (first.is_like({.id = value})) return second;
  return second.is_like({.id = value}) ? std::optional(first) : std::nullopt;
}

// An exp2 of a product. The multiply may be shared, or have swallowed a constant of the program's.
void name_exponential(const arithmetic::Terms& terms, Candidate& use) {
  const rewrite::Index product = terms.writer(use.arguments.front().high, arithmetic::Kind::Multiply);
  if (product == arithmetic::kNone) return;
  if (arithmetic::f32(arithmetic::Kind::Multiply, arithmetic::bits::kLog2E).fits(terms, product)) {
    use.function = Exp;
  } else if (arithmetic::f32(arithmetic::Kind::Multiply, arithmetic::bits::kLog2Of10).fits(terms, product)) {
    use.function = Exp10;
  } else if (terms.source(product, 0).is_literal() || terms.source(product, 1).is_literal()) {
    use.alternatives = {"exp", "exp10", "pow"};
  }
  if (use.function != Exp2) absorb(use, std::array{product});
}

using Exponentials = std::map<arithmetic::ValueId, Candidate*>;  // By argument.

// One use for each base that the readers of a MUFU.LG2 want. Those that make a power of it join their exponential.
Candidates separate_readers(const Subject& subject, const Candidate& logarithm, const Exponentials& exponentials) {
  const arithmetic::Terms& terms = subject.terms;
  const arithmetic::ValueId value = logarithm.results.front();
  Candidates parts;
  const auto part = [&](arithmetic::Operation function) -> Candidate& {
    const auto found = std::ranges::find(parts, function, &Candidate::function);
    Candidate& use = found != parts.end() ? *found : parts.emplace_back(logarithm);
    use.function = function;
    return use;
  };
  bool only_scaled = true;
  bool feeds_power = false;
  rewrite::Index plain_reader = arithmetic::kNone;
  std::set<uint32_t> other_lines;
  for (const rewrite::Index reader : terms.readers(value)) {
    const std::optional<arithmetic::Term> factor = factor_of(terms, reader, value);
    const bool is_product = factor && terms.ssa().step(reader).kind != arithmetic::Kind::MultiplyAdd;
    const auto power = is_product ? exponentials.find(arithmetic::result_of(terms, reader).id) : exponentials.end();
    if (power != exponentials.end()) {
      power->second->function = Pow;
      absorb(*power->second, logarithm.instructions);
      absorb(*power->second, std::array{reader});
      feeds_power = true;
      other_lines.insert(subject.line_of(reader));
    } else if (factor &&
               (factor->has_magnitude(arithmetic::bits::kLn2) || factor->has_magnitude(arithmetic::bits::kLog10Of2))) {
      absorb(part(factor->has_magnitude(arithmetic::bits::kLn2) ? Log : Log10), std::array{reader});
      other_lines.insert(subject.line_of(reader));
    } else {
      part(Log2);
      only_scaled &= factor && factor->is_literal();
      plain_reader = std::min(plain_reader, reader);
    }
  }
  // A log2 that comes after another logarithm has no instruction of its own, and only its reader tells its line.
  if (plain_reader != arithmetic::kNone && other_lines.contains(subject.line_of(logarithm.shown)))
    part(Log2).shown = plain_reader;
  if (parts.empty() && !feeds_power) parts.push_back(logarithm);
  for (Candidate& use : parts) {
    if (use.function == Log2 && only_scaled && !terms.readers(value).empty()) use.alternatives = {"log", "log10"};
  }
  return parts;
}

auto key_of(const Candidate& use) {
  const arithmetic::Term& term = use.arguments.front().high;
  return std::tuple(use.form, use.format, term.is, term.bank, term.id);
}

bool only_feeds(const Subject& subject, const Candidate& use, std::span<Candidate* const> divisions) {
  const auto divides = [&](rewrite::Index reader) {
    return std::ranges::any_of(divisions, [&](const Candidate* division) {
      // A product that is fused with the program's own addition is not among the instructions, but reads the
      // reciprocal.
      const auto is_its_own = [&](const arithmetic::Input& input) {
        return std::ranges::count(division->instructions, subject.terms.writer(input.term)) != 0;
      };
      const bool is_fused =
          subject.ssa.step(reader).kind == arithmetic::Kind::MultiplyAdd &&
          std::ranges::any_of(arithmetic::inputs_of(subject.terms, arithmetic::result_of(subject.terms, reader).id),
                              is_its_own);
      return is_fused || std::ranges::count(division->instructions, reader) != 0;
    });
  };
  return std::ranges::all_of(subject.terms.readers(use.results.front()), divides);
}

// Of a reciprocal that only one multiply reads.
void take_dividend(const arithmetic::Terms& terms, Candidate& reciprocal) {
  const std::span<const rewrite::Index> readers = terms.readers(reciprocal.results.front());
  const auto dividend =
      readers.size() == 1 ? factor_of(terms, readers.front(), reciprocal.results.front()) : std::nullopt;
  if (!dividend) return;
  reciprocal.arguments = {{*dividend}, reciprocal.arguments.front()};
  absorb(reciprocal, readers);
}

void join_tangents(const Subject& subject, Candidates& uses) {
  std::map<arithmetic::ValueId, Candidate*> circular;  // By result.
  for (Candidate& use : uses) {
    if (is_inline(use, arithmetic::Form::Fast, {Sin, Cos})) circular[use.results.front()] = &use;
  }
  const auto source = [&](const arithmetic::Scalar& argument, arithmetic::Operation function) -> Candidate* {
    const auto found = argument.high.is_value() ? circular.find(argument.high.id) : circular.end();
    return found != circular.end() && found->second->function == function ? found->second : nullptr;
  };
  std::map<Candidate*, std::vector<Candidate*>> tangents;  // By their sine, and by their cosine.
  for (Candidate& division : uses) {
    if (!is_inline(division, arithmetic::Form::Fast, {Divide})) continue;
    if (division.arguments.size() == 1) take_dividend(subject.terms, division);
    if (division.arguments.size() != 2) continue;
    Candidate* sine = source(division.arguments[0], Sin);
    Candidate* cosine = source(division.arguments[1], Cos);
    if (sine == nullptr || cosine == nullptr || key_of(*sine) != key_of(*cosine)) continue;
    // The program's own division of a sine from another line.
    const bool is_apart = subject.line_of(sine->shown) != subject.line_of(division.shown);
    if (is_apart && only_feeds(subject, *sine, std::array{&division})) continue;
    division.function = Tan;
    division.alternatives = {"sin / cos"};
    for (Candidate* part : {sine, cosine}) tangents[part].push_back(&division);
  }
  std::vector<Candidate*> spent;
  for (const auto& [part, wholes] : tangents) {
    if (only_feeds(subject, *part, wholes)) spent.push_back(part);
  }
  for (const auto& [part, wholes] : tangents) {
    for (Candidate* whole : wholes) absorb(*whole, part->instructions);
  }
  for (Candidate* part : spent) part->function = Other;
}

// Two calls of the accurate functions share little but their first steps.
bool share_most(const Candidate& sine, const Candidate& cosine) {
  const auto is_shared = [&](rewrite::Index index) { return std::ranges::count(cosine.instructions, index) != 0; };
  return 2 * static_cast<size_t>(std::ranges::count_if(sine.instructions, is_shared)) > sine.instructions.size();
}

void join_pairs(const LineOf& line_of, Candidates& uses) {
  const auto place_of = [&](const Candidate& use) { return std::pair(key_of(use), line_of(use.shown)); };
  std::multimap<decltype(place_of(uses.front())), Candidate*> cosines;
  for (Candidate& use : uses) {
    if (is_inline(use, use.form, {Cos})) cosines.emplace(place_of(use), &use);
  }
  for (Candidate& sine : uses) {
    if (!is_inline(sine, sine.form, {Sin})) continue;
    for (auto [next, end] = cosines.equal_range(place_of(sine)); next != end; ++next) {
      Candidate& cosine = *next->second;
      if (cosine.function != Cos || (sine.form == arithmetic::Form::Accurate && !share_most(sine, cosine))) continue;
      sine.function = SinCos;
      if (sine.form == arithmetic::Form::Fast) sine.alternatives = {"sin and cos"};
      absorb(sine, cosine.instructions);
      cosine.function = Other;
      break;
    }
  }
}

}  // namespace

void separate_accurate_functions(const Subject& subject, Candidates& uses) {
  Candidates separated;
  for (Candidate& use : uses) {
    if (use.format == arithmetic::Format::F64 && is_inline(use, arithmetic::Form::Accurate, {Log, Log2, Log10})) {
      std::ranges::move(separate_double_bases(subject, use), std::back_inserter(separated));
    } else if (is_inline(use, arithmetic::Form::Accurate, {Sin, Cos, SinCos, Log, Log10}) && use.results.size() > 1) {
      std::ranges::move(separate_results(subject, use), std::back_inserter(separated));
    } else {
      continue;
    }
    use.function = Other;
  }
  erase_spent(uses);
  std::ranges::move(separated, std::back_inserter(uses));
}

void separate_fast_logarithms(const Subject& subject, Candidates& uses) {
  Exponentials exponentials;
  for (Candidate& use : uses) {
    const bool is_exponential = is_inline(use, arithmetic::Form::Fast, {Exp2}) && use.arguments.front().high.is_value();
    if (is_exponential) exponentials[use.arguments.front().high.id] = &use;
  }
  Candidates separated;
  for (Candidate& use : uses) {
    if (!is_inline(use, arithmetic::Form::Fast, {Log, Log2, Log10})) continue;
    std::ranges::move(separate_readers(subject, use, exponentials), std::back_inserter(separated));
    use.function = Other;
  }
  for (Candidate& use : uses) {
    if (is_inline(use, arithmetic::Form::Fast, {Exp2})) name_exponential(subject.terms, use);
  }
  erase_spent(uses);
  std::ranges::move(separated, std::back_inserter(uses));
}

void join_circular_functions(const Subject& subject, Candidates& uses) {
  join_tangents(subject, uses);
  join_pairs(subject.line_of, uses);
  erase_spent(uses);
}

}  // namespace nanscope::audit
