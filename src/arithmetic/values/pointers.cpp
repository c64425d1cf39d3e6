#include "arithmetic/values/pointers.h"

#include <algorithm>
#include <utility>

#include "sass/launch_constants.h"

namespace nanscope::arithmetic {

using sass::Op;
using sass::Operand;
using sass::OperandKind;

namespace {

constexpr int64_t kHighWordOffset = sizeof(uint32_t);
constexpr int64_t kMostArgumentBytes = 1U << 15U;
// Indexed reads that start closer than this are taken for the fields of one array of structures.
constexpr int64_t kSmallestArrayBytes = 64;
constexpr int kLongestWayToMap = 8;

bool is_indexed(const Operand& operand) {
  return operand.kind == OperandKind::Constant && (operand.index != sass::kRZ || operand.uniform != sass::kURZ);
}

void sort_words(Pointers& pointers) {
  std::ranges::sort(pointers.words);
  pointers.words.erase(std::ranges::unique(pointers.words).begin(), pointers.words.end());
}

}  // namespace

void merge(const Pointers& more, Pointers& into) {
  into.words.insert(into.words.end(), more.words.begin(), more.words.end());
  into.is_list |= more.is_list;
  into.may_be_elsewhere |= more.may_be_elsewhere;
  sort_words(into);
}

PointerTracer::PointerTracer(const Terms& terms)
    : terms_(terms),
      ssa_(terms.ssa()),
      first_parameter_(sass::first_parameter_offset(ssa_.program().sm)),
      visited_from_(ssa_.size(), kNone) {
  for (const Index index : ssa_.order()) {
    if (ssa_.step(index).kind != Kind::Copy || ssa_.step(index).source_count == 0) continue;
    const Operand& source = ssa_.source(index, 0);
    if (is_indexed(source) && source.bank == kArgumentBank) array_starts_.insert(source.value);
  }
}

Pointers PointerTracer::of_address(Index index, const Operand& address) {
  Pointers found;
  if (address.index != sass::kRZ && address.count == 2) {
    found = of_value(ssa_.read(index, sass::register_slot(address.index + 1)));
  }
  if (address.uniform != sass::kURZ && address.addressing != sass::Addressing::Descriptor) {
    merge(of_value(ssa_.read(index, sass::uniform_slot(address.uniform + 1))), found);
  }
  found.may_be_elsewhere |= found.words.empty();
  return found;
}

const Pointers& PointerTracer::of_value(ValueId start) {
  if (const auto known = known_.find(start); known != known_.end()) return known->second;
  Pointers found;
  for (std::vector<ValueId> pending{start}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (value == kUndefined || std::exchange(visited_from_[value], start) == start) continue;
    if (const auto known = known_.find(value); known != known_.end()) {
      merge(known->second, found);
    } else {
      follow(value, found, pending);
    }
  }
  sort_words(found);
  return known_[start] = std::move(found);
}

void PointerTracer::follow(ValueId value, Pointers& found, std::vector<ValueId>& pending) const {
  const Term& term = terms_.of(value);
  if (term.is == Term::Is::Constant) return add_constant(term.bank, term.id, found);
  if (term.is_literal()) return;
  if (term.id != value) return pending.push_back(term.id);

  const auto [origin, slot, index] = ssa_.definition(value);
  for (const JoinInput& input : ssa_.inputs(value)) pending.push_back(input.value);
  if (origin != Origin::Result) return;

  const sass::Instruction& instruction = ssa_.instruction(index);
  const Semantics& step = ssa_.step(index);
  const std::span<const uint32_t> stack = ssa_.storage().stack_slots(index);
  const auto source = [&](int n, int word) {
    if (n < step.source_count) follow_operand(index, ssa_.source(index, n), word, found, pending);
  };
  if (step.kind == Kind::Store) return source(0, static_cast<int>(std::ranges::find(stack, slot) - stack.begin()));
  const Operand& result = instruction.operands[step.result];
  if (!is_register(result)) return;
  const int word = slot - slot_of(result);
  const Op op = vector_form(instruction.op);

  // A 256-bit load has two results, so the word may lie before the first.
  if (step.kind == Kind::Load && word >= 0 && std::cmp_less(word, stack.size())) {
    pending.push_back(ssa_.read(index, static_cast<sass::Slot>(stack[word])));
  } else if (step.kind == Kind::Load || step.kind == Kind::Atomic) {
    found.may_be_elsewhere = true;
  } else if (step.kind == Kind::Permute && op == Op::IMAD) {
    source(2, word);
    if (terms_.source(index, 1) == Term::literal(1) && result.count == 1) source(0, word);
  } else if (step.kind == Kind::Permute && op == Op::LEA) {
    source(1, word);
  } else if (step.kind >= Kind::Copy && step.kind <= Kind::IntegerAdd && step.kind != Kind::Permute) {
    for (int n = 0; n < step.source_count; ++n) source(n, word);
  }
}

void PointerTracer::follow_operand(Index index, const Operand& operand, int word, Pointers& found,
                                   std::vector<ValueId>& pending) const {
  if (is_register(operand)) {
    if (word < operand.count) pending.push_back(ssa_.read(index, slot_of(operand, word)));
  } else if (is_indexed(operand) && operand.bank == kArgumentBank) {
    add_list(operand.value + word * kHighWordOffset, found);
  } else if (operand.kind == OperandKind::Constant) {
    add_constant(operand.bank, operand.value + word * kHighWordOffset, found);
  }
}

void PointerTracer::add_constant(uint8_t bank, int64_t offset, Pointers& found) const {
  const int64_t start = offset - kHighWordOffset - first_parameter_;
  if (bank != kArgumentBank) {
    found.may_be_elsewhere = true;
  } else if (start >= 0 && start % int64_t{kPointerBytes} == 0) {
    found.words.push_back(static_cast<uint16_t>(start / int64_t{kPointerBytes}));
  }
}

// An array is taken to end where the next begins. If the index holds the array's offset too, it may be any of them.
void PointerTracer::add_list(int64_t offset, Pointers& found) const {
  const bool has_start = offset >= first_parameter_;
  const auto next = has_start ? array_starts_.lower_bound(offset + kSmallestArrayBytes) : array_starts_.end();
  const int64_t end = next != array_starts_.end() ? *next : first_parameter_ + kMostArgumentBytes;
  for (int64_t at = has_start ? offset : first_parameter_ + kHighWordOffset; at < end; at += kPointerBytes) {
    add_constant(kArgumentBank, at, found);
  }
  found.is_list = true;
}

Pointers PointerTracer::of_tensor_map(Index index, const Operand& address) const {
  Pointers found;
  find_maps(terms_.of(ssa_.read(index, sass::uniform_slot(address.uniform))), 0, kLongestWayToMap, found);
  sort_words(found);
  found.may_be_elsewhere |= found.words.empty();
  return found;
}

// A map among the arguments lies at a literal distance from their own address, so here the low word is followed.
void PointerTracer::find_maps(const Term& term, int64_t offset, int depth, Pointers& found) const {
  const sass::Sm sm = ssa_.program().sm;
  if (term.is == Term::Is::Constant && term.bank == kArgumentBank) {
    const auto place = static_cast<int>(term.id);
    if (place == sass::parameters_address_offset(sm)) offset += first_parameter_;
    if (place == sass::parameters_address_offset(sm) || place == sass::bank_address_offset(sm)) {
      return add_constant(kArgumentBank, offset + kHighWordOffset, found);
    }
  }
  const bool is_sum = terms_.writer(term, Kind::IntegerAdd) != kNone;
  const bool is_choice = terms_.writer(term, Kind::Select) != kNone;
  if (depth == 0 || !term.is_value() || !(is_sum || is_choice || !ssa_.inputs(term.id).empty())) {
    found.may_be_elsewhere = true;
    return;
  }
  for (const JoinInput& input : ssa_.inputs(term.id)) find_maps(terms_.of(input.value), offset, depth - 1, found);
  if (!is_sum && !is_choice) return;

  const Index index = terms_.writer(term);
  std::vector<Term> variables;
  for (int n = 0; n < ssa_.step(index).source_count; ++n) {
    const Term source = terms_.word(index, ssa_.source(index, n), 0);
    if (!source.is_literal()) variables.push_back(source);
    if (source.is_literal() && is_sum) offset += static_cast<int32_t>(source.id);
  }
  for (const Term& variable : variables) find_maps(variable, offset, depth - 1, found);
}

}  // namespace nanscope::arithmetic
