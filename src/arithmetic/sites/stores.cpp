#include "arithmetic/sites/stores.h"

#include <algorithm>

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;
using sass::Operand;

namespace {

constexpr int kMostJoinsBehindLoad = 4;

Elements filled_with(Format format, int word, int words) {
  if (format == Format::F64 && words > 1 && word % 2 == 0) return {};
  if (bits_of(format) > 16) return {{format}};
  Elements elements;
  const int per_half = 16 / bits_of(format);
  for (int n = 0; n < 2 * per_half; ++n)
    elements.push_back({format, static_cast<uint8_t>(n), static_cast<uint8_t>(n / per_half)});
  return elements;
}

Value scalar_in(const Operand& data, int word, const Element& element) {
  const bool is_pair = element.format == Format::F64 && word % 2 == 1;
  const Operand operand{.kind = data.kind,
                        .index = static_cast<uint8_t>(data.index + word - (is_pair ? 1 : 0)),
                        .count = static_cast<uint8_t>(is_pair ? 2 : 1)};
  return {operand, element.format, element.element};
}

bool stores_byte(const sass::Instruction& instruction) { return instruction.has(Mod::U8) || instruction.has(Mod::S8); }

// Every thread of the warp writes to the same place.
bool has_one_address(const sass::Instruction& store) {
  return std::ranges::any_of(store.operands, [](const Operand& operand) {
    return operand.kind == sass::OperandKind::Memory && operand.index == sass::kRZ;
  });
}

// Only a conversion in integer code gets a value into a store that is too narrow for it.
Formats formats_that_fit(const sass::Instruction& instruction, Formats upstream) {
  const Formats bytes{Format::E4M3, Format::E5M2};
  const Formats halves{Format::F16, Format::BF16};
  if (upstream.empty() || !stores_half(instruction) || upstream.has_any(bytes) || upstream.has_any({Format::E8M0}))
    return upstream;
  if (stores_byte(instruction)) return bytes;
  return upstream.has_any(halves) ? upstream : halves;
}

}  // namespace

Stores::Stores(const Terms& terms, const Parts& parts) : terms_(terms), ssa_(terms.ssa()), parts_(parts) {
  shared_format_ = find_shared_format();
}

bool Stores::is_relayed(Part part, Source source) const {
  for (int joins = 0; part != kNone && joins <= kMostJoinsBehindLoad; ++joins) {
    part = parts_.root(part);
    if (!parts_.is_value(part)) break;
    const Definition& definition = ssa_.definition(value_of(part));
    if (definition.origin == Origin::Result && ssa_.step(definition.instruction).kind == Kind::Load) {
      return source_of(ssa_.instruction(definition.instruction)) == source;
    }
    const std::span<const uint32_t> carries = parts_.carries_into(part);
    part = carries.empty() ? kNone : parts_.carries()[carries.front()].from;
  }
  return false;
}

// Shared memory may also hold integers, and -1 reads as a NaN. Only a matrix multiply's operands are surely not such.
std::optional<Format> Stores::find_shared_format() const {
  const bool has_tensor_memory = parts_.tensor_memory().has_float_products();
  const bool multiplies = has_tensor_memory ||
                          std::ranges::any_of(ssa_.order(), [&](Index i) { return ssa_.step(i).kind == Kind::Matrix; });
  std::optional<Format> common;
  for (const Index index : ssa_.order()) {
    const Kind kind = ssa_.step(index).kind;
    if ((kind != Kind::Store && kind != Kind::Atomic) || space_of(ssa_.instruction(index)) != Space::Shared) continue;
    const Stored stored = at(index);
    for (const Stored::Scalar& scalar : stored.scalars) {
      if (common.value_or(scalar.value.format) != scalar.value.format) return std::nullopt;
      common = scalar.value.format;
    }
    // The allocator of tensor memory keeps its books there.
    if (has_tensor_memory && has_one_address(ssa_.instruction(index))) continue;
    for (const auto& [part, data, word] : stored.untyped) {
      const bool is_zero = terms_.of(value_of(part)) == Term::literal(0);
      if (!is_zero && !is_relayed(part, Source::Shared) && !(multiplies && is_relayed(part, Source::Global)))
        return std::nullopt;
    }
  }
  return common;
}

void Stores::add_word(Index index, int word, Stored& stored) const {
  const sass::Instruction& instruction = ssa_.instruction(index);
  const Semantics& step = ssa_.step(index);
  const Operand& data = ssa_.source(index, 0);
  const bool is_half = stores_half(instruction);
  const std::array halves{parts_.in_operand(index, data, word, kLow),
                          is_half ? kNone : parts_.in_operand(index, data, word, kHigh)};

  std::optional<Format> whole = step.typed ? std::optional(step.format) : std::nullopt;
  if (!whole && space_of(instruction) != Space::Shared && !parts_.is_typed(halves[kLow]) &&
      !parts_.is_typed(halves[kHigh]) && is_relayed(halves[kLow], Source::Shared) &&
      (shared_format_ != Format::F64 || data.count > 1)) {
    whole = shared_format_;
  }
  const bool is_byte = stores_byte(instruction);
  bool is_watched = false;
  for (const Element& element :
       whole ? filled_with(*whole, word, data.count) : parts_.elements(halves[kLow], halves[kHigh])) {
    if (halves[element.half] == kNone || (is_byte && (bits_of(element.format) != 8 || element.element != 0))) continue;
    stored.scalars.push_back({scalar_in(data, word, element), halves[element.half]});
    is_watched = true;
  }
  const bool is_wide = is_watched && bits_of(stored.scalars.back().value.format) > 16;
  for (const Part half : halves) {
    if (half != kNone && !is_wide && (is_byte ? !is_watched : !whole && !parts_.is_typed(half)))
      stored.untyped.push_back({half, data, static_cast<uint8_t>(word)});
  }
}

Stored Stores::at(Index index) const {
  Stored stored;
  const Op op = ssa_.instruction(index).op;
  if (op == Op::SUST || op == Op::SUATOM || op == Op::SURED) {
    for (const Read& read : ssa_.reads(index)) {
      if (read.slot >= sass::kGeneralRegisters) continue;
      for (const uint8_t half : {kLow, kHigh})
        stored.untyped.push_back({part_of(read.value, half), sass::reg(static_cast<uint8_t>(read.slot))});
    }
  } else if (ssa_.step(index).source_count != 0 && is_register(ssa_.source(index, 0))) {
    for (int word = 0; word < ssa_.source(index, 0).count; ++word) add_word(index, word, stored);
  }
  return stored;
}

Stored::Scalars Stores::guess(Index index, const Stored::Untyped& half, Formats upstream) const {
  using enum Format;
  const sass::Instruction& instruction = ssa_.instruction(index);
  Formats formats = formats_that_fit(instruction, upstream);
  if (formats.has_any({TF32})) formats.add({F32});
  Stored::Scalars scalars;
  for (const Format format : {F64, F32, F16, BF16, E4M3, E5M2, E8M0}) {
    if (!formats.has_any({format})) continue;
    for (const Element& element : filled_with(format, half.word, half.data.count)) {
      const bool is_stored = !stores_byte(instruction) || (bits_of(format) == 8 && element.element == 0);
      if (is_stored && element.half == half_of(half.part))
        scalars.push_back({scalar_in(half.data, half.word, element), half.part});
    }
  }
  return scalars;
}

}  // namespace nanscope::arithmetic
