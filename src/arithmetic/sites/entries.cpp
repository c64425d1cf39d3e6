#include "arithmetic/sites/entries.h"

#include <algorithm>
#include <array>
#include <set>

#include "arithmetic/sites/half_swaps.h"
#include "arithmetic/sites/special_cases.h"
#include "arithmetic/sites/tensor_results.h"

namespace nanscope::arithmetic {

using sass::Op;
using sass::Operand;

namespace {

// A set of the places that a part may have come from. A literal counts for the formats in which it is exceptional.
using Origins = uint16_t;
constexpr Origins kTensorCore = 1U << 0U;
constexpr Origins kGlobal = 1U << 1U;
constexpr Origins kShared = 1U << 2U;
constexpr Origins kLocal = 1U << 3U;
constexpr Origins kArgument = 1U << 4U;
constexpr Origins kLiteralF16 = 1U << 5U;
constexpr Origins kLiteralF32 = 1U << 6U;
constexpr Origins kLiteralF64 = 1U << 7U;
// The NaN that a routine we do not know chooses as its result, where that is not seen as a special case.
constexpr Origins kChosenNanF32 = 1U << 8U;
constexpr Origins kChosenNanF64 = 1U << 9U;
constexpr Origins kChosenNan = kChosenNanF32 | kChosenNanF64;
constexpr Origins kEverywhere = UINT16_MAX;
constexpr uint32_t kF32Nan = 0x7fffffff;
constexpr uint32_t kF64Nan = 0xfff80000;
constexpr Origins kLoaded = kGlobal | kShared | kLocal;
constexpr Origins kLiteral = kLiteralF16 | kLiteralF32 | kLiteralF64 | kChosenNan;

constexpr Origins kSupplied = kLiteral | kArgument;

// A value with several origins is named after the first.
constexpr std::array<std::pair<Origins, Source>, 6> kSources{{{kTensorCore, Source::TensorCore},
                                                              {kGlobal, Source::Global},
                                                              {kShared, Source::Shared},
                                                              {kLocal, Source::Local},
                                                              {kArgument, Source::Argument},
                                                              {kLiteral, Source::Literal}}};

Origins literal_in(Format format) {
  if (bits_of(format) == 8) return 0;
  return format == Format::F16 ? kLiteralF16 : (format == Format::F64 ? kLiteralF64 : kLiteralF32);
}

Origins chosen_nan_in(Format format) {
  return format == Format::F32 ? kChosenNanF32 : (format == Format::F64 ? kChosenNanF64 : 0);
}

Origins any_origin(Format format) {
  return kTensorCore | kLoaded | kArgument | literal_in(format) | chosen_nan_in(format);
}

uint16_t half_bits(const LiteralPart& literal, uint8_t half) {
  return static_cast<uint16_t>(literal.bits >> (16U * half));
}

// A place that gets an Entry, unless every path to it has had one for that value.
struct Use {
  Index instruction = 0;
  Value value;
  Part part = 0;
  Operation operation = Operation::Other;
  Origins watched = 0;
};

class EntryFinder {
 public:
  EntryFinder(const Values& values, const SiteOptions& options, FlowBuilder& flow)
      : values_(values),
        ssa_(values.terms.ssa()),
        dominators_(ssa_.dominators()),
        parts_(values.parts),
        options_(options),
        flow_(flow),
        seeds_(parts_.size()),
        makers_(parts_.size(), kNone),
        loads_(parts_.size(), kNone) {}

  void run() {
    add_special_cases();
    find_seeds();
    spread(false);
    find_uses();
    use_before_masks();
    keep_first_uses();
    spread(true);
    for (const Use& use : uses_) add_entry(use);
    add_masks();
  }

 private:
  // Such a literal is born where it is picked, and so needs no Entry.
  void add_special_cases() {
    for (const SpecialCase& special : find_special_cases(values_.terms, values_.routines, parts_)) {
      const Node birth = flow_.add_site(special.site);
      for (const Value& argument : special.site.arguments) {
        flow_.connect(parts_.of_argument(special.site.instruction, argument), birth);
      }
      flow_.connect(birth, special.result);
      picks_.emplace(special.result, special.time);
    }
  }

  Origins origin_of_result(ValueId value) const {
    const Index index = ssa_.definition(value).instruction;
    const Kind kind = ssa_.step(index).kind;
    if (kind == Kind::Matrix) return kTensorCore;
    if (kind != Kind::Load && kind != Kind::Atomic) return 0;
    const bool is_known_spill =
        !parts_.carries_into(part_of(value, kHigh)).empty() || values_.terms.of(value).is_literal();
    if (is_known_spill && !has_stack_arrays_) return 0;
    return std::ranges::find(kSources, source_of(ssa_.instruction(index)), &std::pair<Origins, Source>::second)->first;
  }

  void find_seeds() {
    has_stack_arrays_ = std::ranges::any_of(ssa_.order(), [&](Index index) {
      return ssa_.instruction(index).op == Op::STL && ssa_.storage().stack_slots(index).empty() &&
             !values_.routines.muted[index];
    });
    for (ValueId value = 0; value < ssa_.size(); ++value) {
      if (ssa_.definition(value).origin != Origin::Result || values_.routines.inside[value]) continue;
      const Origins origin = origin_of_result(value);
      for (const uint8_t half : {kLow, kHigh}) {
        seeds_[part_of(value, half)] = origin;
        if (origin == kTensorCore) makers_[part_of(value, half)] = ssa_.definition(value).instruction;
        if (origin == kGlobal) loads_[part_of(value, half)] = ssa_.definition(value).instruction;
      }
    }
    std::fill(seeds_.begin() + static_cast<std::ptrdiff_t>(2 * ssa_.size()), seeds_.end(), kArgument);
    for (const LiteralPart& literal : parts_.literals()) {
      for (const uint8_t half : {kLow, kHigh}) {
        Origins& seed = seeds_[literal.part + half] = 0;
        for (const Format format : {Format::F16, Format::F32, Format::F64}) {
          if (is_exceptional(half_bits(literal, half), format)) seed |= literal_in(format);
        }
      }
      if (literal.bits == kF32Nan || literal.bits == kF64Nan) {
        seeds_[literal.part + kHigh] |= literal.bits == kF32Nan ? kChosenNanF32 : kChosenNanF64;
        makers_[literal.part + kHigh] = literal.instruction;
      }
    }
  }

  // The origins that survive a carry into a part.
  Origins admitted_by(Part part) const {
    const ValueId value = value_of(part);
    const Origin origin = ssa_.definition(value).origin;
    if (values_.routines.inside[value])
      return origin == Origin::Phi || origin == Origin::Merge ? Origins{kEverywhere - kLiteral} : Origins{0};
    // Any instruction that moves a result of the tensor cores has an Entry for it.
    return origin == Origin::Result ? kEverywhere - kTensorCore : kEverywhere;
  }

  void spread(bool stop_at_entries) {
    origins_ = seeds_;
    std::vector<Part> pending;
    for (Part part = 0; part < origins_.size(); ++part) {
      if (origins_[part] != 0) pending.push_back(part);
    }
    while (!pending.empty()) {
      const Part part = pending.back();
      pending.pop_back();
      for (const uint32_t position : parts_.carries_from(part)) {
        const Carry& carry = parts_.carries()[position];
        Origins gained = origins_[part] & admitted_by(carry.to);
        if (picks_.contains({carry.to, carry.time})) gained &= kEverywhere - kLiteral;
        const Definition& maker = ssa_.definition(value_of(carry.to));
        if ((gained & kLiteralF16) != 0 && maker.origin == Origin::Result &&
            ssa_.step(maker.instruction).kind == Kind::Pass) {
          gained |= ssa_.step(maker.instruction).source_format == Format::F16 ? kLiteralF32 : 0;
        }
        gained &= static_cast<Origins>(~origins_[carry.to]);
        if (gained == 0 || (stop_at_entries && (is_checked(part, carry.time) || is_checked_on_the_way(carry))))
          continue;
        origins_[carry.to] |= gained;
        const bool is_product = (origins_[carry.to] & kTensorCore) != 0;
        if ((gained & (is_product ? kTensorCore : kChosenNan)) != 0) makers_[carry.to] = makers_[part];
        if ((gained & kGlobal) != 0) loads_[carry.to] = loads_[part];
        pending.push_back(carry.to);
      }
    }
  }

  void use(Index index, const Value& value, Operation operation, Origins origins) {
    const Part part = parts_.of_argument(index, value);
    if (part != kNone && (origins_[part] & origins) != 0) uses_.push_back({index, value, part, operation, origins});
  }

  void use_word(Index index, ValueId value, uint8_t number, Origins origins) {
    const Part low = part_of(value, kLow);
    const Part high = part_of(value, kHigh);
    if (((origins_[low] | origins_[high]) & origins) == 0) return;
    for (const Element& element : parts_.elements(low, high)) {
      use(index, {sass::reg(number), element.format, element.element}, Operation::MatrixMultiply, origins);
    }
  }

  // A bias that the program loads may hold a mask. A warpgroup's accumulators may be in flight, and cannot be looked
  // at.
  void use_accumulator(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Operand* accumulator = accumulator_of(instruction, ssa_.step(index));
    if (accumulator == nullptr || instruction.op == Op::HGMMA || instruction.op == Op::QGMMA) return;
    const Format format = ssa_.step(index).format;
    for (int word = format == Format::F64 ? 1 : 0; word < accumulator->count; word += format == Format::F64 ? 2 : 1) {
      for (uint8_t element = 0; element < (bits_of(format) == 16 ? 2 : 1); ++element) {
        const Value value{sass::reg(static_cast<uint8_t>(accumulator->index + word)), format, element};
        const Part part = parts_.of_argument(index, value);
        if (part != kNone && (origins_[part] & kTensorCore) == 0)
          use(index, value, Operation::MatrixMultiply, kLoaded | kArgument);
      }
    }
  }

  void use_operands(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Semantics& step = ssa_.step(index);
    const Operation operation = operation_of(instruction, step);
    if (step.kind == Kind::Store || step.kind == Kind::Atomic) {
      if (space_of(instruction) == Space::None || swaps_one_half(values_.terms, index)) return;
      const Origins watched = (space_of(instruction) == Space::Shared ? 0 : kShared) | (options_.memory ? kLoaded : 0);
      for (const Stored::Scalar& scalar : values_.stores.at(index).scalars) {
        use(index, scalar.value, operation,
            step.typed ? any_origin(step.format) : watched | chosen_nan_in(scalar.value.format));
      }
    } else if (is_floating_point(step.kind) && step.kind != Kind::Pass) {
      for (const Lane& lane : distinct_lanes(values_, index)) {
        if (step.kind == Kind::Compare && is_class_test(values_, index, lane)) continue;
        const bool only_compares = step.kind == Kind::Compare && !is_min_max(instruction);
        if (only_compares && !options_.memory && !compares_sizes(values_, index, lane)) continue;
        const Origins compared = options_.memory ? kLoaded : kGlobal;
        for (const Value& argument : lane.arguments) {
          if (bits_of(argument.format) == kHalfBits &&
              is_word_of_half_swap(values_.terms, values_.terms.word(index, argument.operand, 0)))
            continue;
          // A library turns a clamp off by making its bound a NaN.
          const Origins origins = any_origin(argument.format) &
                                  (step.kind == Kind::MinMax || step.kind == Kind::Compare ? ~kSupplied : kEverywhere);
          use(index, argument, operation, only_compares ? compared : origins);
        }
      }
    }
  }

  static bool is_min_max(const sass::Instruction& compare) {
    return compare.has(sass::Mod::MIN) || compare.has(sass::Mod::MAX);
  }

  void find_uses() {
    const std::vector<Routine>& routines = values_.routines.all;
    const bool has_tensor_cores = std::ranges::count(seeds_, kTensorCore) != 0;
    for (const Index index : ssa_.order()) {
      for (const Routine& routine : std::ranges::equal_range(routines, index, {}, &Routine::site)) {
        for (const Value& argument : routine.arguments)
          use(index, argument, routine.operation, any_origin(argument.format));
      }
      if (ssa_.step(index).kind == Kind::Matrix) {
        use_accumulator(index);
        continue;
      }
      if (!values_.routines.muted[index]) use_operands(index);
      if (!has_tensor_cores || ssa_.instruction(index).op == Op::IMMA || ssa_.instruction(index).op == Op::IGMMA)
        continue;
      for (const Read& read : ssa_.reads(index)) {
        if (read.slot < sass::kGeneralRegisters)
          use_word(index, read.value, static_cast<uint8_t>(read.slot), kTensorCore);
      }
    }
  }

  // Attention overwrites some products with -inf, on some paths or in some lanes. An Entry after that would blame the
  // multiply for the mask, so the product gets its Entry before the two meet.
  void use_before_masks() {
    std::optional<ProductReader> reader;
    const auto is_pure_product = [&](Part part) { return (origins_[part] & (kTensorCore | kSupplied)) == kTensorCore; };
    for (const Carry& carry : parts_.carries()) {
      if (!is_pure_product(carry.from) || (origins_[carry.to] & kSupplied) == 0 ||
          (origins_[carry.to] & kTensorCore) == 0)
        continue;
      if (!reader) reader.emplace(ssa_);
      const ValueId product = value_of(carry.from);
      const sass::Slot slot = ssa_.definition(product).slot;
      const Index index = reader->last_chance(product, value_of(carry.to), carry.time);
      if (index == kNone) continue;
      use_word(index, product, static_cast<uint8_t>(slot), kTensorCore);
      if (!ssa_.guard(index).always()) checked_carries_.emplace(carry.from, carry.time);
    }
    if (reader) std::ranges::stable_sort(uses_, {}, [&](const Use& use) { return dominators_.time(use.instruction); });
  }

  // Uses come in order of time, so only a root's latest can cover the next.
  void keep_first_uses() {
    std::vector<uint32_t> unguarded(parts_.size(), kNone);
    std::vector<uint32_t> guarded(parts_.size(), kNone);
    std::vector<Use> kept;
    std::vector<Edge> covers;
    for (const Use& use : uses_) {
      const Part root = parts_.root(use.part);
      const Condition guard = ssa_.guard(use.instruction);
      const auto is_covered_by = [&](uint32_t other) {
        if (other == kNone || !dominators_.dominates(kept[other].instruction, dominators_.time(use.instruction)))
          return false;
        // Two 8-bit scalars share a part.
        const bool is_neighbour = bits_of(use.value.format) == 8 && kept[other].instruction == use.instruction &&
                                  kept[other].value != use.value;
        return !is_neighbour &&
               (ssa_.guard(kept[other].instruction).always() || ssa_.guard(kept[other].instruction) == guard);
      };
      if (is_covered_by(unguarded[root]) || is_covered_by(guarded[root])) continue;
      const auto position = static_cast<uint32_t>(kept.size());
      (guard.always() ? unguarded : guarded)[root] = position;
      if (guard.always()) covers.push_back({root, use.instruction});
      kept.push_back(use);
    }
    uses_ = std::move(kept);
    checks_ = Adjacency(parts_.size(), covers);
  }

  // Whether every path to that time has passed an Entry for the part.
  bool is_checked(Part part, Time time) const {
    const std::span<const Index> checks = checks_[parts_.root(part)];
    const auto after = std::ranges::upper_bound(checks, time, {}, [&](Index index) { return dominators_.time(index); });
    return after != checks.begin() && dominators_.dominates(*std::prev(after), time);
  }

  bool is_checked_on_the_way(const Carry& carry) const { return checked_carries_.contains({carry.from, carry.time}); }

  void add_entry(const Use& use) {
    Origins origins = origins_[use.part] & any_origin(use.value.format);
    if ((origins & (use.watched | (kEverywhere - kSupplied))) == 0) return;
    // Where a product could not be seen apart from its mask, an infinity is taken for the mask.
    if ((origins & kSupplied) != 0) origins &= kEverywhere - kTensorCore;
    const Source source =
        std::ranges::find_if(kSources, [&](const auto& known) { return (known.first & origins) != 0; })->second;
    const bool is_product = source == Source::TensorCore;
    const bool has_maker = is_product || (source == Source::Literal && (origins & kChosenNan) != 0);
    Value argument = use.value;
    argument.operand.negated = argument.operand.absolute = false;
    const Node entry =
        flow_.add_site({.instruction = use.instruction,
                        .role = Role::Entry,
                        .operation = is_product ? Operation::MatrixMultiply : use.operation,
                        .format = argument.format,
                        .element = argument.element,
                        .arguments = {argument},
                        .source = source,
                        .shown = has_maker ? makers_[use.part] : use.instruction,
                        .load = source == Source::Global ? std::optional(loads_[use.part]) : std::nullopt});
    flow_.connect(use.part, entry);
    flow_.connect(entry, parts_.root(use.part));
    if (is_product) products_.push_back(use.part);
  }

  // What may be in the same place of a register before it holds this part.
  void add_earlier(Part part, std::vector<Part>& earlier) const {
    for (const uint32_t position : parts_.carries_into(part)) earlier.push_back(parts_.carries()[position].from);
    if (!parts_.is_value(part)) return;
    const auto [origin, slot, index] = ssa_.definition(value_of(part));
    if (origin != Origin::Result || ssa_.step(index).kind != Kind::Matrix || slot >= sass::kGeneralRegisters) return;
    if (const Operand* accumulator = accumulator_of(ssa_.instruction(index), ssa_.step(index))) {
      const int word = slot - slot_of(ssa_.instruction(index).operands[ssa_.step(index).result]);
      earlier.push_back(parts_.in_operand(index, *accumulator, word, half_of(part)));
    }
  }

  // A mask that the program puts into accumulators gets its Entry where it is made, so that it explains what comes out.
  void add_masks() {
    if (products_.empty()) return;
    std::vector<std::optional<Format>> reached(parts_.size());
    std::vector<Part> pending;
    for (const Part product : products_) {
      for (pending.push_back(product); !pending.empty();) {
        const Part part = pending.back();
        pending.pop_back();
        if (part == kNone || reached[part]) continue;
        reached[part] = parts_.format(product).value_or(Format::F32);
        add_earlier(part, pending);
      }
    }
    for (const LiteralPart& literal : parts_.literals()) {
      for (const uint8_t half : {kLow, kHigh}) {
        const std::optional<Format> format = reached[literal.part + half];
        if (!format || (half == kLow && bits_of(*format) > 16) || !is_infinite(half_bits(literal, half), *format))
          continue;
        const uint8_t element = bits_of(*format) == 16 ? half : 0;
        flow_.connect(flow_.add_site({.instruction = literal.instruction,
                                      .role = Role::Entry,
                                      .operation = Operation::Move,
                                      .format = *format,
                                      .element = element,
                                      .arguments = {{sass::imm(literal.bits), *format, element}},
                                      .source = Source::Literal,
                                      .shown = literal.instruction}),
                      literal.part + half);
      }
    }
  }

  static bool is_infinite(uint16_t bits, Format format) {
    return is_exceptional(bits, format) && !is_exceptional(bits - 1, format);
  }

  const Values& values_;
  const Ssa& ssa_;
  const Dominators& dominators_;
  const Parts& parts_;
  const SiteOptions& options_;
  FlowBuilder& flow_;
  bool has_stack_arrays_ = false;
  std::vector<Origins> seeds_;
  std::vector<Origins> origins_;
  std::vector<Index> makers_;  // The matrix multiply, or else the choice of a NaN, that a part may have come from.
  std::vector<Index> loads_;   // A load from global memory that it may have come from.
  std::vector<Use> uses_;
  Adjacency checks_;  // The instructions with an unguarded Entry for a root, in order of time.
  std::set<std::pair<Part, Time>> checked_carries_;  // By an Entry on the branch that they take.
  std::set<std::pair<Part, Time>> picks_;            // The carries that bring special cases, by where they end.
  std::vector<Part> products_;
};

}  // namespace

void add_entries(const Values& values, const SiteOptions& options, FlowBuilder& flow) {
  EntryFinder(values, options, flow).run();
}

Lanes distinct_lanes(const Values& values, Index index) {
  const Ssa& ssa = values.terms.ssa();
  const Semantics& step = ssa.step(index);
  Lanes lanes = lanes_of(ssa.instruction(index), step);
  if (bits_of(step.format) <= 16 && step.kind != Kind::Compare && step.kind != Kind::ToInteger) {
    const auto is_idle = [&](const Lane& lane) {
      const Part result = values.parts.of_result(index, lane.element);
      return result == kNone || !values.parts.is_used(result) ||
             std::ranges::all_of(lane.arguments, [](const Value& argument) { return is_zero(argument.operand); });
    };
    lanes.erase(std::remove_if(lanes.begin(), lanes.end(), is_idle), lanes.end());
  }
  if (lanes.size() == 2 && lanes[0].arguments == lanes[1].arguments) lanes.pop_back();
  return lanes;
}

bool is_class_test(const Values& values, Index index, const Lane& lane) {
  const sass::Instruction& instruction = values.terms.ssa().instruction(index);
  if (instruction.has(sass::Mod::kNAN) || instruction.has(sass::Mod::NUM)) return true;
  if (values.terms.source(index, 0).is_like(values.terms.source(index, 1)) &&
      lane.arguments[0].element == lane.arguments[1].element)
    return true;
  for (int n = 0; n < 2; ++n) {
    const Value& argument = lane.arguments[n];
    const Term term = values.terms.source(index, n);
    const uint32_t shift = bits_of(argument.format) > 16 ? 16 : 16 * argument.element;
    if (term.is_literal() && is_exceptional(static_cast<uint16_t>(term.id >> shift), argument.format)) return true;
    if (argument.format == Format::F32 && values.parts.format(values.parts.of_argument(index, argument)) == Format::F64)
      return true;
  }
  return false;
}

bool compares_sizes(const Values& values, Index index, const Lane& lane) {
  using enum sass::Mod;
  const auto has = [&](sass::Mod modifier) { return values.terms.ssa().instruction(index).has(modifier); };
  return std::ranges::none_of(std::array{EQ, NE, EQU, NEU}, has) && !is_class_test(values, index, lane);
}

}  // namespace nanscope::arithmetic
