#include "arithmetic/sites/sites.h"

#include <algorithm>

#include "arithmetic/sites/entries.h"
#include "arithmetic/sites/footprint_finder.h"
#include "arithmetic/sites/traps.h"
#include "arithmetic/sites/unwatched_products.h"

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;
using sass::Operand;

namespace {

bool can_swallow(Operation operation) {
  using enum Operation;
  constexpr std::array kSwallowing{Divide, Reciprocal, Rsqrt, Exp, Exp2, Exp10, Expm1, Pow, FastPow, Tanh};
  return std::ranges::count(kSwallowing, operation) != 0 || is_special_function_with_limit(operation);
}

bool can_underflow(Operation operation) {
  using enum Operation;
  constexpr std::array kShrinking{Divide, Reciprocal, Exp, Exp2, Exp10, Pow, FastPow};
  return std::ranges::count(kShrinking, operation) != 0;
}

bool narrows(const Semantics& step) {
  return bits_of(step.format) <= bits_of(step.source_format) && step.format != step.source_format;
}

class SiteFinder {
 public:
  SiteFinder(const Values& values, const SiteOptions& options)
      : values_(values), ssa_(values.terms.ssa()), parts_(values.parts), options_(options), flow_(parts_.size()) {}

  Sites run() {
    add_entries(values_, options_, flow_);
    for (const Routine& routine : values_.routines.all) add_routine(routine);
    gated_.resize(parts_.size());
    for (const Index index : ssa_.order()) add_instruction(index);
    for (ValueId value = 0; value < ssa_.size(); ++value) {
      if (ssa_.definition(value).origin == Origin::Merge) add_guarded_fill(value);
    }
    for (const Carry& carry : parts_.carries()) {
      if (!gated_[carry.to]) flow_.connect(carry.from, carry.to);
    }
    add_guessed_stores();
    add_traps(values_, flow_);
    flow_.mark_crossing(shared_memory_);
    Sites found = flow_.finish();
    found.footprint = find_footprint(values_, flow_, shared_memory_, found.sites);
    found.has_unwatched_products = has_unwatched_products(values_, found.sites);
    return found;
  }

 private:
  using Results = boost::container::small_vector<Part, 2>;

  // The arguments flow through it to the results. With none of those, it is a leaf.
  void pass_through(Node node, const Site& site, const Results& results) {
    for (const Value& argument : site.arguments) flow_.connect(parts_.of_argument(site.instruction, argument), node);
    for (const Part result : results) flow_.connect(node, result);
  }

  void add(Site site, Role role, const Results& results = {}) {
    site.role = role;
    pass_through(flow_.add_site(site), site, results);
  }

  void add_unwatched(const Site& site, const Results& results) {
    for (const Part result : results) pass_through(result, site, {});
  }

  void add_underflow(Site site, const Results& results) {
    if (!options_.subnormals) return;
    site.role = Role::Underflow;
    const Node node = flow_.add_site(site);
    for (const Part result : results) flow_.connect(node, result);
  }

  void add_function(const Site& site, const Results& results) {
    if (site.operation == Operation::Other || site.operation == Operation::Tanh) {
      add_unwatched(site, results);
    } else {
      add(site, Role::Birth, results);
    }
    if (can_swallow(site.operation)) add(site, Role::Swallow);
    if (can_underflow(site.operation) || (site.flushes && site.operation != Operation::Other))
      add_underflow(site, results);
  }

  void add_routine(const Routine& routine) {
    Results results;
    for (const ValueId value : routine.results) {
      const Part part = part_of(value, kHigh);
      if (parts_.format(part) || !parts_.is_typed(part)) results.push_back(part);
    }
    add_function({.instruction = routine.site,
                  .operation = routine.operation,
                  .format = routine.format,
                  .arguments = routine.arguments,
                  .flushes = routine.flushes,
                  .shown = routine.shown},
                 results);
  }

  // E8M0 keeps a NaN, and has no infinity: what is too large is clamped, or else becomes a NaN.
  void add_scale_conversion(Site site, const Results& results) {
    if (ssa_.instruction(site.instruction).has(Mod::SATFINITE)) {
      add(site, Role::Swallow);
      return add_unwatched(site, results);
    }
    site.checked_on = CheckedOn::Result;
    add(site, Role::Birth, results);
  }

  void add_conversion(Site site, const Results& results) {
    const sass::Instruction& instruction = ssa_.instruction(site.instruction);
    if (!narrows(ssa_.step(site.instruction))) return add_unwatched(site, results);
    if (site.format == Format::E8M0) return add_scale_conversion(site, results);
    add_underflow(site, results);
    site.saturates = instruction.has(Mod::SATFINITE);
    // These overflow for one sign only, or at another threshold.
    const bool is_one_sided = instruction.has(Mod::RELU) || instruction.has(Mod::RM) || instruction.has(Mod::RP);
    if ((is_one_sided || instruction.has(Mod::RS)) && !site.saturates) site.checked_on = CheckedOn::Result;
    if (site.saturates || instruction.has(Mod::RELU)) add(site, Role::Swallow);
    if (instruction.has(Mod::RZ)) return add_unwatched(site, results);
    add(site, Role::Birth, results);
  }

  void add_lane(Index index, const Lane& lane, const Results& results) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Semantics& step = ssa_.step(index);
    Site site{.instruction = index,
              .operation = operation_of(instruction, step),
              .format = step.format,
              .element = lane.element,
              .arguments = lane.arguments,
              .flushes = instruction.has(Mod::FTZ) || instruction.has(Mod::FMZ),
              .shown = index};
    const bool has_result = step.kind != Kind::Compare && step.kind != Kind::ToInteger;
    if (options_.flow) {
      Site watched = site;
      watched.role = Role::Flow;
      watched.checked_on = has_result ? CheckedOn::Result : CheckedOn::Arguments;
      flow_.add_site(watched);
    }
    if (step.kind == Kind::Pass) return;
    if (values_.routines.muted[index] || step.kind == Kind::Round) {
      if (has_result) add_unwatched(site, results);
    } else if (!has_result) {
      if (step.kind == Kind::ToInteger || !is_class_test(values_, index, lane)) add(site, Role::Swallow);
    } else if (step.kind == Kind::Function) {
      site.flushes = bits_of(step.format) > 16;
      add_function(site, results);
    } else if (step.kind == Kind::Convert) {
      add_conversion(site, results);
    } else {
      site.checked_on = CheckedOn::Result;
      add_arithmetic(site, results);
    }
  }

  // It is an argument or a literal, or a choice among such.
  bool is_supplied(Part part, int depth = 4) const {
    if (part == kNone || !parts_.is_value(part) || !values_.terms.of(value_of(part)).is_value()) return true;
    const std::span<const uint32_t> carries = parts_.carries_into(part);
    return depth > 0 && !carries.empty() && std::ranges::all_of(carries, [&](uint32_t position) {
             return is_supplied(parts_.carries()[position].from, depth - 1);
           });
  }

  void add_arithmetic(Site site, const Results& results) {
    const sass::Instruction& instruction = ssa_.instruction(site.instruction);
    if (site.operation == Operation::MinMax) {
      add_unwatched(site, results);
      // A library turns a clamp off by making its bound a NaN, so only the other side can be swallowed.
      const auto is_bound = [&](const Value& argument) {
        return is_supplied(parts_.of_argument(site.instruction, argument));
      };
      site.arguments.erase(std::remove_if(site.arguments.begin(), site.arguments.end(), is_bound),
                           site.arguments.end());
      if (!site.arguments.empty()) add(site, Role::Swallow);
      return;
    }
    if (!instruction.has(Mod::SAT)) {
      add(site, Role::Birth, results);
      add_underflow(site, results);
    }
    if (instruction.has(Mod::SAT) || instruction.has(Mod::RELU)) {
      site.operation = Operation::Saturate;
      add(site, Role::Swallow);
    }
  }

  void add_lanes(Index index) {
    const Lanes lanes = distinct_lanes(values_, index);
    const bool repeats = lanes.size() == 1 && bits_of(ssa_.step(index).format) == 16 && [&] {
      const Lanes all = lanes_of(ssa_.instruction(index), ssa_.step(index));
      return all.size() == 2 && all[0].arguments == all[1].arguments;
    }();
    for (const Lane& lane : lanes) {
      Results results{parts_.of_result(index, lane.element)};
      if (repeats) results.push_back(parts_.of_result(index, 1 - lane.element));
      if (ssa_.instruction(index).op == Op::CREDUX && results.front() != kNone) flow_.mark_crossing(results.front());
      add_lane(index, lane, results);
    }
  }

  void add_selects(Index index) {
    const Operand& result = ssa_.instruction(index).operands[ssa_.step(index).result];
    if (!is_register(result) || result.count != 1) return;
    const ValueId value = ssa_.result(index, slot_of(result));
    const Operand& choice = ssa_.instruction(index).operands.back();
    for (const Element& element : parts_.elements(part_of(value, kLow), part_of(value, kHigh))) {
      Site site{.instruction = index,
                .role = Role::Flow,
                .operation = Operation::Move,
                .checked_on = CheckedOn::Result,
                .format = element.format,
                .element = element.element,
                .shown = index};
      for (int n = 0; n < 2; ++n) site.arguments.push_back({ssa_.source(index, n), element.format, element.element});
      if (options_.flow) flow_.add_site(site);
      if (values_.routines.muted[index]) continue;
      for (const size_t n : {0, 1}) {
        Site input = site;
        input.checked_on = CheckedOn::Arguments;
        input.arguments = {site.arguments[n]};
        input.chosen = {.index = choice.index,
                        .negated = choice.negated != (n == 1),
                        .uniform = choice.kind == sass::OperandKind::UniformPredicate};
        add(input, Role::Select, {part_of(value, element.half)});
      }
      gated_[part_of(value, element.half)] = true;
    }
  }

  // Whether it may put in an exceptional value that no site sees, such as a mask.
  bool may_fill(Index index) const {
    const Semantics& step = ssa_.step(index);
    if (values_.routines.muted[index] || (step.kind != Kind::Copy && !is_floating_point(step.kind))) return false;
    for (int n = 0; n < step.source_count; ++n) {
      const Operand& source = ssa_.source(index, n);
      const bool counts = step.kind == Kind::Copy || source.kind == sass::OperandKind::Immediate;
      if (counts && parts_.in_operand(index, source, 0, kHigh) != kNone) return true;
    }
    return false;
  }

  // `@P MOV R, -inf` is a choice too. What R held survives only in the lanes that skip it.
  void add_guarded_fill(ValueId merge) {
    const auto [origin, slot, index] = ssa_.definition(merge);
    const sass::Guard guard = ssa_.instruction(index).guard;
    if (slot >= sass::kGeneralRegisters || ssa_.inputs(merge).size() != 2 || guard.always() || !may_fill(index)) return;
    const ValueId fill = ssa_.inputs(merge).front().value;
    const ValueId old = ssa_.inputs(merge).back().value;
    if (old == kUndefined) return;
    for (const auto [format, element, half] : parts_.elements(part_of(old, kLow), part_of(old, kHigh))) {
      const Node select = flow_.add_site({.instruction = index,
                                          .role = Role::Select,
                                          .operation = Operation::Move,
                                          .format = format,
                                          .element = element,
                                          .arguments = {{sass::reg(static_cast<uint8_t>(slot)), format, element}},
                                          .chosen = {.index = guard.index, .negated = !guard.negated},
                                          .ignores_guard = true,
                                          .shown = index});
      flow_.connect(part_of(old, half), select);
      flow_.connect(select, part_of(merge, half));
      flow_.connect(part_of(fill, half), part_of(merge, half));
      gated_[part_of(merge, half)] = true;
    }
  }

  // Only F16 is too small for some integers.
  void add_integer_conversion(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const bool is_small = instruction.has(Mod::S8) || instruction.has(Mod::U8) || instruction.has(Mod::S16);
    if (ssa_.step(index).format != Format::F16 || is_small) return;
    const Node birth = flow_.add_site({.instruction = index,
                                       .operation = Operation::Convert,
                                       .checked_on = CheckedOn::Result,
                                       .format = Format::F16,
                                       .arguments = {{ssa_.source(index, 0)}},
                                       .from_integer = true,
                                       .shown = index});
    flow_.connect(birth, parts_.of_result(index, 0));
  }

  template <class Visit>
  void for_each_register_half(auto values, Visit visit) const {
    for (const ValueId value : values) {
      if (value == kUndefined || ssa_.definition(value).slot >= sass::predicate_slot(0)) continue;
      visit(part_of(value, kLow));
      visit(part_of(value, kHigh));
    }
  }

  void feed_results(Node from, Index index) {
    for_each_register_half(ssa_.results(index), [&](Part part) { flow_.connect(from, part); });
  }

  void add_mixing(Index index) {
    if (ssa_.results(index).empty()) return;
    const Node mix = flow_.add_junction();
    const Op op = ssa_.instruction(index).op;
    if (op == Op::REDUX || op == Op::CREDUX || op == Op::FSWZADD) flow_.mark_crossing(mix);
    for_each_register_half(ssa_.reads(index) | std::views::transform(&Read::value),
                           [&](Part part) { flow_.connect(part, mix); });
    feed_results(mix, index);
  }

  // Each element of the accumulator stays in its place, and every factor may get into every element.
  void add_matrix_multiply(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Operand& result = instruction.operands[ssa_.step(index).result];
    const Operand* accumulator = accumulator_of(instruction, ssa_.step(index));
    const Node factors = flow_.add_junction();
    flow_.mark_crossing(factors);
    for (const Operand& operand : instruction.operands) {
      if (operand.is_result || !is_register(operand) || &operand == accumulator) continue;
      for (int word = 0; word < operand.count; ++word) {
        for (const uint8_t half : {kLow, kHigh}) flow_.connect(parts_.in_operand(index, operand, word, half), factors);
      }
    }
    if (instruction.op == Op::HGMMA || instruction.op == Op::QGMMA) flow_.connect(shared_memory_, factors);
    for (const ValueId value : ssa_.results(index)) {
      for (const uint8_t half : {kLow, kHigh}) {
        const Part part = part_of(value, half);
        if (!parts_.format(part)) continue;
        flow_.connect(factors, part);
        const int word = ssa_.definition(value).slot - slot_of(result);
        if (accumulator != nullptr) flow_.connect(parts_.in_operand(index, *accumulator, word, half), part);
      }
    }
  }

  void add_load(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Source source = source_of(instruction);
    if (source == Source::Local) {
      feed_results(stack_arrays_, index);
      if (ssa_.storage().stack_slots(index).empty()) feed_results(stack_words_, index);
    } else if (source != Source::Global || instruction.op == Op::LD || instruction.op == Op::ATOM) {
      feed_results(shared_memory_, index);
    }
  }

  void add_store(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Space space = space_of(instruction);
    if (space == Space::None) {
      const Node memory = ssa_.storage().stack_slots(index).empty() ? stack_arrays_ : stack_words_;
      for_each_register_half(ssa_.reads(index) | std::views::transform(&Read::value),
                             [&](Part part) { flow_.connect(part, memory); });
      return;
    }
    const Stored stored = values_.stores.at(index);
    for (const Stored::Scalar& scalar : stored.scalars) {
      add_stored_scalar(index, scalar.value);
      if (space != Space::Shared && sums_in_memory(instruction, ssa_.step(index))) add_atomic_sum(index, scalar.value);
    }
    for (const Stored::Untyped& half : stored.untyped) untyped_stores_.emplace_back(index, half);
  }

  Node add_stored_scalar(Index index, const Value& value) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Site site{.instruction = index,
                    .role = Role::Store,
                    .operation = operation_of(instruction, ssa_.step(index)),
                    .format = value.format,
                    .element = value.element,
                    .arguments = {value},
                    .space = space_of(instruction),
                    .shown = index};
    const Node store = flow_.add_site(site);
    pass_through(store, site, site.space == Space::Global ? Results{} : Results{shared_memory_});
    return store;
  }

  void add_atomic_sum(Index index, const Value& addend) {
    flow_.add_site({.instruction = index,
                    .operation = Operation::Atomic,
                    .checked_on = CheckedOn::Result,
                    .format = addend.format,
                    .element = addend.element,
                    .arguments = {addend, addend},
                    .shown = index});
  }

  // A half of no known format is watched in each format that can get to it.
  void add_guessed_stores() {
    if (untyped_stores_.empty()) return;
    std::vector<Edge> relays;
    for (const auto& [index, half] : untyped_stores_) {
      if (space_of(ssa_.instruction(index)) != Space::Global) relays.push_back({half.part, shared_memory_});
    }
    const std::vector<Formats> upstream = flow_.formats_reaching(
        relays, [&](Node node) { return node < parts_.size() ? parts_.format(node) : std::nullopt; });
    for (const auto& [index, half] : untyped_stores_) {
      for (const Stored::Scalar& scalar : values_.stores.guess(index, half, upstream[half.part]))
        flow_.mark_guessed(add_stored_scalar(index, scalar.value));
    }
  }

  void add_instruction(Index index) {
    const Kind kind = ssa_.step(index).kind;
    if (is_floating_point(kind)) return add_lanes(index);
    if (kind == Kind::Select) return add_selects(index);
    if (kind == Kind::Shuffle)
      for_each_register_half(ssa_.results(index), [&](Part part) { flow_.mark_crossing(part); });
    if (parts_.mixes(index)) return add_mixing(index);
    if (values_.routines.muted[index]) return;
    if (kind == Kind::FromInteger) add_integer_conversion(index);
    if (kind == Kind::Matrix) add_matrix_multiply(index);
    if (kind == Kind::Load || kind == Kind::Atomic) add_load(index);
    if (kind == Kind::Store || kind == Kind::Atomic) add_store(index);
    if (kind == Kind::BulkStore) flow_.connect(shared_memory_, unwatched_store_);
  }

  const Values& values_;
  const Ssa& ssa_;
  const Parts& parts_;
  const SiteOptions& options_;
  FlowBuilder flow_;
  Node shared_memory_ = flow_.add_junction();
  Node stack_arrays_ = flow_.add_junction();  // What is stored at a computed place on the stack.
  Node stack_words_ = flow_.add_junction();   // And at a fixed one.
  Node unwatched_store_ = flow_.add_unwatched_store();
  std::vector<std::pair<Index, Stored::Untyped>> untyped_stores_;
  std::vector<bool> gated_;  // By part: it gets its value through a Select site.
};

}  // namespace

Sites find_sites(const rewrite::Program& program, const SiteOptions& options) {
  const Ssa ssa(program);
  const Terms terms(ssa);
  const Routines routines = find_routines(terms);
  const Parts parts(terms, routines);
  const Stores stores(terms, parts);
  const Values values{terms, routines, parts, stores};
  return SiteFinder(values, options).run();
}

}  // namespace nanscope::arithmetic
