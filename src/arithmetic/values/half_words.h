// Half-words, how they get from one register to another unchanged, and the format that each one holds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "arithmetic/routines/routines.h"
#include "arithmetic/values/half_word_copies.h"
#include "arithmetic/values/tensor_memory.h"

namespace nanscope::arithmetic {

// A half of a value, of a word of the user's constants, or of an immediate that may be a NaN or an infinity.
using Part = uint32_t;

constexpr Part part_of(ValueId value, uint8_t half) { return 2 * value + half; }
constexpr ValueId value_of(Part part) { return part / 2; }
constexpr uint8_t half_of(Part part) { return part % 2; }

// `to` may be a copy of `from`, taken at that time.
struct Carry {
  Part from = 0;
  Part to = 0;
  Time time = 0;
};

// An immediate whose halves are `part` and the next.
struct LiteralPart {
  Part part = 0;
  Index instruction = 0;
  uint32_t bits = 0;
};

// A scalar in a word.
struct Element {
  Format format = Format::F32;
  uint8_t element = 0;
  uint8_t half = kHigh;
};
using Elements = boost::container::static_vector<Element, 4>;

class Parts {
 public:
  Parts(const Terms& terms, const Routines& routines);

  size_t size() const { return size_; }
  bool is_value(Part part) const { return value_of(part) < ssa_.size(); }
  std::span<const Carry> carries() const { return carries_; }
  // Positions in carries().
  std::span<const uint32_t> carries_from(Part part) const { return carries_from_[part]; }
  std::span<const uint32_t> carries_into(Part part) const { return carries_into_[part]; }
  // What a part is a plain copy of, in the same thread.
  Part root(Part part) const { return roots_[part]; }
  std::span<const LiteralPart> literals() const { return literals_; }
  // Its sources may get into its results other than by a carry, and it is no floating-point instruction.
  bool mixes(Index index) const { return mixes_[index]; }
  // False only for a packed result that nothing needs.
  bool is_used(Part part) const { return used_.empty() || used_[part]; }

  // These are kNone for what cannot be exceptional.
  Part in_operand(Index index, const sass::Operand& operand, int word, uint8_t half) const;
  Part of_argument(Index index, const Value& argument) const;
  Part of_result(Index index, uint8_t element) const;

  // The format whose exponent the part holds, as its maker or else a user tells it.
  std::optional<Format> format(Part part) const;
  // True also for a part that is known to hold nothing but a fraction.
  bool is_typed(Part part) const { return part != kNone && contents_[part].is_known; }
  Elements elements(Part low, Part high) const;
  const TensorMemory& tensor_memory() const { return tensor_memory_; }

 private:
  struct Content {
    bool is_known = false;
    bool has_exponent = false;
    Format format = Format::F32;
  };

  void add_constants(Index index);
  void add_carry(Part from, Part to, Time time);
  void add_moves(Index index);
  void add_merged_half(Index index);
  void add_spills(Index index);
  void add_joins(const Routines& routines);
  void find_roots();
  void find_used();

  void set_format(Part part, Format format);
  void type_operand(Index index, const Value& argument);
  void type_results(Index index);
  void type_tensor_memory_load(Index index);
  void spread_formats(bool forward);
  void find_formats(const Routines& routines);

  const Terms& terms_;
  const Ssa& ssa_;
  TensorMemory tensor_memory_;
  size_t size_ = 0;
  std::map<std::pair<uint8_t, int64_t>, Part> constants_;  // By bank and offset of the word.
  std::vector<LiteralPart> literals_;
  std::vector<Part> literal_at_;  // By instruction.
  std::vector<Carry> carries_;
  Adjacency carries_from_;
  Adjacency carries_into_;
  std::vector<Part> roots_;
  std::vector<bool> mixes_;
  std::vector<bool> used_;
  std::vector<Content> contents_;
};

// Whether the half-word that holds a scalar's exponent makes it a NaN or an infinity.
bool is_exceptional(uint16_t bits, Format format);

// The accumulator that a matrix multiply adds to, or null.
const sass::Operand* accumulator_of(const sass::Instruction& instruction, const Semantics& step);

// Whether a store or an atomic writes only the low half of its register, or less.
bool stores_half(const sass::Instruction& instruction);

}  // namespace nanscope::arithmetic
