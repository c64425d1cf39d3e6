// The formats of Parts. Registers have no types: a half-word has that of the arithmetic that made it, or failing that,
// of the arithmetic that uses it.
#include <algorithm>

#include "arithmetic/values/half_words.h"

namespace nanscope::arithmetic {

std::optional<Format> Parts::format(Part part) const {
  return part != kNone && contents_[part].has_exponent ? std::optional(contents_[part].format) : std::nullopt;
}

Elements Parts::elements(Part low, Part high) const {
  Elements found;
  for (const uint8_t half : {kLow, kHigh}) {
    std::optional<Format> known = format(half == kLow ? low : high);
    if (!known) continue;
    // The top of an F32 beside another scalar is a BF16.
    if (bits_of(*known) == 32 && !found.empty()) known = Format::BF16;
    if (bits_of(*known) == 8) {
      found.push_back({*known, static_cast<uint8_t>(2 * half), half});
      found.push_back({*known, static_cast<uint8_t>(2 * half + 1), half});
    } else {
      found.push_back({*known, bits_of(*known) == 16 ? half : uint8_t{0}, half});
    }
  }
  return found;
}

void Parts::set_format(Part part, Format format) {
  if (part == kNone || contents_[part].is_known) return;
  contents_[part] = {.is_known = true, .has_exponent = true, .format = format};
  if (bits_of(format) > 16) contents_[part - 1].is_known = true;
}

void Parts::type_operand(Index index, const Value& argument) {
  if (!is_register(argument.operand)) return;
  set_format(of_argument(index, argument), argument.format);
  if (argument.format != Format::F64 || argument.operand.count != 2) return;
  for (const uint8_t half : {kLow, kHigh}) {
    if (const Part part = in_operand(index, argument.operand, 0, half); part != kNone) contents_[part].is_known = true;
  }
}

void Parts::type_results(Index index) {
  const sass::Instruction& instruction = ssa_.instruction(index);
  const Semantics& step = ssa_.step(index);
  if (!step.typed || step.kind == Kind::Compare || step.kind == Kind::ToInteger) return;
  const sass::Operand& result = instruction.operands[step.result];
  if (!result.is_result || !is_register(result)) return;
  for (int word = 0; word < result.count; ++word) {
    const ValueId value = ssa_.result(index, slot_of(result, word));
    if (step.format == Format::F64 && result.count > 1 && word % 2 == 0) {
      contents_[part_of(value, kLow)].is_known = contents_[part_of(value, kHigh)].is_known = true;
    } else if (bits_of(step.format) > 16) {
      set_format(part_of(value, kHigh), step.format);
    } else {
      set_format(part_of(value, kLow), step.format);
      const bool is_scalar =
          step.kind == Kind::FromInteger || (is_floating_point(step.kind) && lanes_of(instruction, step).size() == 1);
      if (bits_of(step.format) == 16 && !is_scalar) set_format(part_of(value, kHigh), step.format);
    }
  }
}

// An F16 has a cell to itself, and the load may pack two of those into a register.
void Parts::type_tensor_memory_load(Index index) {
  const sass::Instruction& load = ssa_.instruction(index);
  const std::optional<Format> format = tensor_memory_.format_of(load);
  if (!format) return;
  for (const ValueId value : ssa_.results(index)) {
    const Part low = part_of(value, kLow);
    const Part high = part_of(value, kHigh);
    const bool is_packed = load.has(sass::Mod::PACK16BIT);
    if (!is_packed && (is_typed(low) || is_typed(high))) continue;
    if (format == Format::F16) set_format(low, *format);
    if (format != Format::F16 || is_packed) set_format(high, *format);
  }
}

void Parts::spread_formats(bool forward) {
  // What a guarded load overwrites is mostly some dead value.
  const auto is_stale = [&](const Carry& carry) {
    const Definition& join = ssa_.definition(value_of(carry.to));
    return join.origin == Origin::Merge && ssa_.step(join.instruction).kind == Kind::Load &&
           ssa_.inputs(value_of(carry.to)).front().value != value_of(carry.from);
  };
  std::vector<Part> known;
  for (Part part = 0; is_value(part); ++part) {
    if (contents_[part].is_known) known.push_back(part);
  }
  // Latest first, since a guarded write tells more than what it overwrites.
  std::ranges::reverse(known);
  for (size_t next = 0; next < known.size(); ++next) {
    const Part part = known[next];
    for (const uint32_t position : forward ? carries_from(part) : carries_into(part)) {
      const Carry& carry = carries_[position];
      const Part other = forward ? carry.to : carry.from;
      if (contents_[other].is_known || !is_value(other) || is_stale(carry)) continue;
      if (!forward && terms_.of(value_of(other)).is_literal()) continue;
      Content content = contents_[part];
      if (half_of(other) != half_of(part) && !content.has_exponent) continue;
      if (half_of(other) == kLow && content.has_exponent && bits_of(content.format) > 16) {
        if (content.format == Format::F64) continue;
        content.format = Format::BF16;
      }
      contents_[other] = content;
      known.push_back(other);
    }
  }
}

void Parts::find_formats(const Routines& routines) {
  contents_.resize(size_);
  for (const Index index : ssa_.order()) type_results(index);
  for (const Routine& routine : routines.all) {
    // Which word of a double is which shows only in what made it, unless a call did.
    if (routine.format == Format::F64 && routine.instructions.size() > 1) continue;
    for (const ValueId result : routine.results) set_format(part_of(result, kHigh), routine.format);
  }
  spread_formats(true);

  for (const Routine& routine : routines.all) {
    for (const Value& argument : routine.arguments) type_operand(routine.site, argument);
  }
  // Comparisons come last, as some test a double's high word as if it were a float.
  for (const bool comparisons : {false, true}) {
    for (const Index index : ssa_.order()) {
      const Semantics& step = ssa_.step(index);
      if (!is_floating_point(step.kind) || routines.muted[index] || (step.kind == Kind::Compare) != comparisons)
        continue;
      for (const Lane& lane : lanes_of(ssa_.instruction(index), step)) {
        for (const Value& argument : lane.arguments) type_operand(index, argument);
      }
    }
  }
  spread_formats(false);
  // Last, because a program may also keep values of its own there, whose users know better.
  for (const Index index : ssa_.order()) {
    if (ssa_.instruction(index).op == sass::Op::LDTM) type_tensor_memory_load(index);
  }
  spread_formats(true);
}

}  // namespace nanscope::arithmetic
