#include "arithmetic/sites/footprint_finder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "arithmetic/values/pointers.h"

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;
using sass::Operand;

namespace {

// What may get to a node. The fields are those of Footprint::Store.
struct Arrivals {
  AccessSet reach = 0;
  AccessSet moved = 0;
  AccessSet infinite = 0;
  AccessSet direct = 0;
  bool supplies = false;
  bool makes_bits = false;
  bool computes = false;
  bool picks_nan = false;  // A NaN that the code has as a literal.

  bool operator==(const Arrivals&) const = default;
  Arrivals operator|(const Arrivals& more) const {
    return {reach | more.reach,        moved | more.moved,         infinite | more.infinite,
            direct | more.direct,      supplies || more.supplies,  makes_bits || more.makes_bits,
            computes || more.computes, picks_nan || more.picks_nan};
  }
};

// What a node does to the values that pass it.
struct Passage {
  bool is_arithmetic = false;
  bool is_gate = false;
  bool ends_infinities = false;  // It absorbs them, or a site sees those that come out.
  bool is_bound = false;
  bool mixes = false;

  Arrivals operator()(Arrivals in) const {
    if (is_arithmetic) {
      in.moved = 0;
      in.supplies = in.makes_bits = in.picks_nan = false;
      in.computes = !is_bound;
    }
    if (is_gate || mixes || ends_infinities) in.direct = 0;
    if (ends_infinities) in.infinite = 0;
    if (mixes) in.supplies = false;
    in.makes_bits |= mixes && in.reach != 0;
    return in;
  }
};

Passage passage_of(Operation operation) {
  using enum Operation;
  const bool is_exact = operation <= Round || operation == Sqrt || (operation >= Log && operation <= Log1p);
  return {.is_arithmetic = true,
          .is_gate = !is_exact,
          .ends_infinities =
              operation == Reciprocal || operation == Rsqrt || operation == Tanh || operation == MatrixMultiply,
          .is_bound = operation == MinMax};
}

// As compilers write NAN in F32, in the high word of an F64, in F16 and in BF16. Other NaNs are common as integers.
bool is_written_nan(uint32_t bits) {
  constexpr auto kNans = std::to_array<uint32_t>({0x7fc00000, 0x7ff80000, 0x7e00, 0x7fc0});
  return std::ranges::count(kNans, bits) > 0;
}

const Operand* last_address_of(const sass::Instruction& instruction) {
  const auto found =
      std::ranges::find(instruction.operands | std::views::reverse, sass::OperandKind::Memory, &Operand::kind);
  return found.base() == instruction.operands.begin() ? nullptr : &*found;
}

template <class Access>
AccessSet add_access(const Pointers& pointers, std::vector<Access>& accesses) {
  auto found = std::ranges::find(accesses, pointers, &Access::pointers);
  if (found == accesses.end() && accesses.size() == kMostAccesses) merge(pointers, (--found)->pointers);
  if (found == accesses.end()) found = accesses.insert(found, {.pointers = pointers});
  return AccessSet{1} << static_cast<size_t>(found - accesses.begin());
}

class FootprintFinder {
 public:
  FootprintFinder(const Values& values, const FlowBuilder& flow, Node shared_memory)
      : values_(values),
        ssa_(values.terms.ssa()),
        parts_(values.parts),
        flow_(flow),
        shared_memory_(shared_memory),
        tracer_(values.terms),
        edges_(flow.edges().begin(), flow.edges().end()),
        arrivals_(flow.size()) {}

  Footprint run(std::span<const Site> sites) && {
    for (const Index index : ssa_.order()) {
      if (!values_.routines.muted[index]) add_accesses(index);
    }
    for (Part part = 0; part < parts_.size(); ++part) arrivals_[part].supplies = !parts_.is_value(part);
    for (const LiteralPart& literal : parts_.literals())
      arrivals_[literal.part + kHigh].picks_nan = arrivals_[literal.part + kLow].picks_nan =
          is_written_nan(literal.bits);
    spread();
    for (const auto& [index, store] : stores_) describe_store(index, footprint_.stores[std::countr_zero(store)]);
    find_uses();
    for (const Site& site : sites) {
      const auto store = stores_.find(site.instruction);
      footprint_.sites.push_back({arrivals_[site.node].reach, store != stores_.end() ? store->second : 0});
    }
    return std::move(footprint_);
  }

 private:
  void add_load(const Pointers& pointers, const auto& nodes) {
    const AccessSet load = add_access(pointers, footprint_.loads);
    for (const Node node : nodes) arrivals_[node] = arrivals_[node] | Arrivals{load, load, load, load};
  }

  void add_store(Index index, const Pointers& pointers) {
    const size_t known = footprint_.stores.size();
    stores_[index] = add_access(pointers, footprint_.stores);
    if (footprint_.stores.size() > known) footprint_.stores.back().instruction = index;
  }

  std::vector<Node> loaded_parts(Index index) const {
    std::vector<Node> parts;
    for (const ValueId value : ssa_.results(index)) {
      if (ssa_.definition(value).slot < sass::kGeneralRegisters)
        parts.insert(parts.end(), {part_of(value, kLow), part_of(value, kHigh)});
    }
    return parts;
  }

  std::vector<Node> stored_parts(Index index) const {
    if (ssa_.step(index).kind == Kind::BulkStore) return {shared_memory_};
    const Stored stored = values_.stores.at(index);
    std::vector<Node> parts;
    for (const Stored::Scalar& scalar : stored.scalars) parts.push_back(scalar.part);
    for (const Stored::Untyped& half : stored.untyped) parts.push_back(half.part);
    return parts;
  }

  void add_bulk_copy(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const auto& operands = instruction.operands;
    const std::array shared{shared_memory_};
    if (instruction.op == Op::UTMALDG) return add_load(tracer_.of_tensor_map(index, operands[1]), shared);
    if (instruction.op == Op::UTMASTG || instruction.op == Op::UTMAREDG)
      return add_store(index, tracer_.of_tensor_map(index, operands[1]));
    // The modifiers name the destination's space and then the source's.
    if (instruction.modifiers[0] == Mod::G) add_store(index, tracer_.of_address(index, operands[0]));
    if (instruction.modifiers[1] == Mod::G) add_load(tracer_.of_address(index, operands[1]), shared);
  }

  void add_accesses(Index index) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Kind kind = ssa_.step(index).kind;
    if (kind == Kind::BulkStore || instruction.op == Op::UTMALDG) return add_bulk_copy(index);
    const auto pointers = [&] {
      const Operand* address = last_address_of(instruction);
      return address != nullptr ? tracer_.of_address(index, *address) : Pointers{.may_be_elsewhere = true};
    };
    if (instruction.op == Op::LDGSTS) return add_load(pointers(), std::array{shared_memory_});
    if (kind == Kind::Load && source_of(instruction) == Source::Global) add_load(pointers(), loaded_parts(index));
    if ((kind != Kind::Store && kind != Kind::Atomic) || space_of(instruction) == Space::None) return;
    if (space_of(instruction) != Space::Shared) return add_store(index, pointers());
    for (const Node part : stored_parts(index)) edges_.push_back({part, shared_memory_});
  }

  Passage passage_of_part(Part part) const {
    const Definition& definition = ssa_.definition(value_of(part));
    if (definition.origin != Origin::Result) return {};
    const Index index = definition.instruction;
    const Semantics& step = ssa_.step(index);
    Passage passage{.is_gate = step.kind == Kind::Select, .mixes = parts_.mixes(index)};
    if (step.kind == Kind::Matrix || (is_floating_point(step.kind) && step.kind != Kind::Pass))
      passage = passage_of(operation_of(ssa_.instruction(index), step));
    if (ssa_.instruction(index).op == Op::LDTM && parts_.is_typed(part))
      passage = passage_of(Operation::MatrixMultiply);
    if (values_.routines.muted[index]) passage = {.is_arithmetic = true, .is_gate = true};
    return passage;
  }

  void spread() {
    std::vector<Passage> passages(flow_.size());
    for (Part part = 0; parts_.is_value(part); ++part) passages[part] = passage_of_part(part);
    for (const Site& site : flow_.sites()) {
      if (site.role == Role::Birth) passages[site.node] = passage_of(site.operation);
      if (site.role == Role::Select) passages[site.node].is_gate = true;
    }
    // A routine's own site has said what it does to its results.
    for (const Routine& routine : values_.routines.all) {
      for (const ValueId result : routine.results) passages[part_of(result, kHigh)] = passage_of(routine.operation);
    }
    passages[shared_memory_].ends_infinities = true;

    const Adjacency successors(flow_.size(), edges_);
    std::vector<Node> pending;
    for (auto node = static_cast<Node>(flow_.size()); node-- > 0;) {
      if (arrivals_[node] != Arrivals{}) pending.push_back(node);
    }
    while (!pending.empty()) {
      const Node node = pending.back();
      pending.pop_back();
      for (const Node next : successors[node]) {
        const Arrivals grown = arrivals_[next] | passages[next](arrivals_[node]);
        if (std::exchange(arrivals_[next], grown) != grown) pending.push_back(next);
      }
    }
  }

  void describe_store(Index index, Footprint::Store& store) const {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Kind kind = ssa_.step(index).kind;
    Arrivals all;
    for (const Node part : stored_parts(index)) all = all | arrivals_[part];
    const Stored::Scalars scalars = kind == Kind::BulkStore ? Stored::Scalars{} : values_.stores.at(index).scalars;
    if (!store.format && !scalars.empty()) store.format = scalars.front().value.format;
    store.reach |= all.reach;
    store.moved |= all.moved;
    store.infinite |= all.infinite | all.moved;
    store.direct |= all.direct;
    store.is_bulk |= kind == Kind::BulkStore;
    store.accumulates &= kind == Kind::Atomic || instruction.op == Op::UTMAREDG || instruction.op == Op::UBLKRED;
    store.supplies |= all.supplies;
    store.makes_bits |= (all.makes_bits || (all.picks_nan && all.reach != 0)) && scalars.empty();
    store.computes |= all.computes || (kind == Kind::Atomic && ssa_.step(index).typed);
  }

  Arrivals at(Index index, const Value& argument) const {
    const Part part = parts_.of_argument(index, argument);
    return part == kNone ? Arrivals{} : arrivals_[part];
  }

  void find_uses() {
    AccessSet tested = 0;
    AccessSet ordered = 0;
    AccessSet divisors = 0;
    for (const Index index : ssa_.order()) {
      if (ssa_.step(index).kind != Kind::Compare || values_.routines.muted[index]) continue;
      for (const Lane& lane : distinct_lanes(values_, index)) {
        const bool orders = compares_sizes(values_, index, lane);
        for (const Value& argument : lane.arguments) (orders ? ordered : tested) |= at(index, argument).infinite;
      }
    }
    for (const Site& site : flow_.sites()) {
      const bool divides = site.operation == Operation::Divide || site.operation == Operation::Reciprocal ||
                           site.operation == Operation::Rsqrt;
      if (site.role == Role::Birth && divides) divisors |= at(site.instruction, site.arguments.back()).direct;
    }
    for (AccessSet bit = 1; Footprint::Load & load : footprint_.loads) {
      load.is_tested = (tested & bit) != 0;
      load.is_ordered = (ordered & bit) != 0;
      load.is_divisor = (divisors & bit) != 0;
      bit <<= 1U;
    }
  }

  const Values& values_;
  const Ssa& ssa_;
  const Parts& parts_;
  const FlowBuilder& flow_;
  Node shared_memory_;
  PointerTracer tracer_;
  std::vector<Edge> edges_;
  std::vector<Arrivals> arrivals_;  // By node.
  std::map<Index, AccessSet> stores_;
  Footprint footprint_;
};

}  // namespace

Footprint find_footprint(const Values& values, const FlowBuilder& flow, Node shared_memory,
                         std::span<const Site> sites) {
  return FootprintFinder(values, flow, shared_memory).run(sites);
}

}  // namespace nanscope::arithmetic
