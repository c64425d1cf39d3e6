#include "arithmetic/sites/unwatched_products.h"

#include <algorithm>

namespace nanscope::arithmetic {
namespace {

// The parts that may be a copy of a half from tensor memory in which no exponent is known. That includes the low half
// of what was taken for an F32, which was an F16 after all if it is stored apart from the other.
std::vector<bool> find_halves_without_format(const Ssa& ssa, const Parts& parts) {
  std::vector<Part> loaded;
  for (const Index index : ssa.order()) {
    if (ssa.instruction(index).op != sass::Op::LDTM) continue;
    for (const ValueId value : ssa.results(index)) {
      if (parts.format(part_of(value, kLow))) continue;
      loaded.push_back(part_of(value, kLow));
      if (!parts.format(part_of(value, kHigh))) loaded.push_back(part_of(value, kHigh));
    }
  }
  std::vector<Edge> copies;
  for (const Carry& carry : parts.carries()) copies.push_back({carry.from, carry.to});
  return Adjacency(parts.size(), copies).reach(std::move(loaded));
}

}  // namespace

bool has_unwatched_products(const Values& values, std::span<const Site> sites) {
  if (!values.parts.tensor_memory().has_float_products()) return false;
  if (std::ranges::count(sites, Source::TensorCore, &Site::source) == 0) return true;
  const Ssa& ssa = values.terms.ssa();
  const std::vector<bool> lacks_format = find_halves_without_format(ssa, values.parts);
  return std::ranges::any_of(ssa.order(), [&](Index index) {
    const sass::Instruction& store = ssa.instruction(index);
    if (ssa.step(index).kind != Kind::Store || space_of(store) == Space::None || store.op == sass::Op::STTM)
      return false;
    const Stored stored = values.stores.at(index);
    if (stores_half(store) && stored.scalars.empty() && is_register(ssa.source(index, 0))) {
      const Part low = values.parts.in_operand(index, ssa.source(index, 0), 0, kLow);
      return low != kNone && lacks_format[low];
    }
    return std::ranges::any_of(stored.untyped, [&](const Stored::Untyped& half) { return lacks_format[half.part]; });
  });
}

}  // namespace nanscope::arithmetic
