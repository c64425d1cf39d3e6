// Traces an address back to the kernel's arguments.
//
// Only the high word is followed, and only through what is added to it. Sizes and strides are factors, so they drop
// out.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "arithmetic/footprint.h"
#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

class PointerTracer {
 public:
  explicit PointerTracer(const Terms& terms);

  // `address` is a memory operand of the instruction.
  Pointers of_address(Index index, const sass::Operand& address);
  // The same where it is the address of a tensor map, whose first field is the pointer.
  Pointers of_tensor_map(Index index, const sass::Operand& address) const;

 private:
  const Pointers& of_value(ValueId start);
  void follow(ValueId value, Pointers& found, std::vector<ValueId>& pending) const;
  void follow_operand(Index index, const sass::Operand& operand, int word, Pointers& found,
                      std::vector<ValueId>& pending) const;
  void add_constant(uint8_t bank, int64_t offset, Pointers& found) const;
  void add_list(int64_t offset, Pointers& found) const;
  void find_maps(const Term& term, int64_t offset, int depth, Pointers& found) const;

  const Terms& terms_;
  const Ssa& ssa_;
  int64_t first_parameter_;
  std::set<int64_t> array_starts_;  // The offsets of the arguments that are read with an index.
  std::unordered_map<ValueId, Pointers> known_;
  std::vector<ValueId> visited_from_;  // By value.
};

void merge(const Pointers& more, Pointers& into);

}  // namespace nanscope::arithmetic
