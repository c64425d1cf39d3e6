// The state of one warp, and the units that execute instructions on it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "interpreter/device.h"
#include "interpreter/number.h"
#include "sass/instruction.h"

namespace nanscope::interpreter {

using Lanes = uint32_t;
inline constexpr int kLanes = 32;

constexpr Lanes lane_bit(int lane) { return Lanes{1} << lane; }

template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

// Where shared and local memory appear among generic addresses. Each window is kWindowBytes long.
inline constexpr uint64_t kSharedWindow = 0x7e00'0000'0000;
inline constexpr uint64_t kLocalWindow = 0x7d00'0200'0000;
inline constexpr uint64_t kWindowBytes = 1U << 24U;
inline constexpr uint32_t kStackTop = 0xfffdc0;

// What the warps of a block have in common.
struct Block {
  Module* module = nullptr;
  const Launch* launch = nullptr;
  uint32_t index = 0;
  int register_count = 0;
  uint32_t stack_bytes = 0;
  std::array<std::span<const std::byte>, 5> constant_banks;
  std::vector<std::byte> shared;
};

class Warp {
 public:
  Warp(Block& block, uint32_t first_thread);

  Block& block() const { return *block_; }
  Lanes launched() const { return launched_; }

  // The operand's `word`-th 32 bits, without its sign modifiers.
  uint32_t read(const sass::Operand& operand, int lane, int word = 0) const;
  uint64_t read_pair(const sass::Operand& operand, int lane) const;
  // With its negation.
  bool test(const sass::Operand& predicate, int lane) const;
  Lanes lanes_where(const sass::Operand& predicate) const;

  // Writes take effect at `commit`, so that every lane reads what was there before the instruction.
  void write(const sass::Operand& operand, int lane, uint32_t value, int word = 0);
  void write_pair(const sass::Operand& operand, int lane, uint64_t value);
  void set(const sass::Operand& predicate, int lane, bool value);
  void commit();

  std::span<std::byte> local(int lane, uint32_t address, size_t size);
  std::span<std::byte> shared(uint32_t address, size_t size) const;
  uint32_t& tensor_memory(int lane, uint32_t column) { return tensor_memory_[{lane, column}]; }
  uint32_t special(uint8_t index, int lane) const;

 private:
  struct Write {
    uint32_t* place;
    uint32_t mask;
    uint32_t value;
  };

  size_t register_index(int index) const;

  Block* block_;
  uint32_t first_thread_;
  Lanes launched_;
  std::vector<std::array<uint32_t, kLanes>> registers_;
  std::array<uint32_t, sass::kUniformRegisters> uniform_registers_{};
  std::array<Lanes, sass::kPredicates> predicates_{};
  std::array<Lanes, sass::kPredicates> uniform_predicates_{};
  std::vector<std::byte> stacks_;
  std::map<std::pair<int, uint32_t>, uint32_t> tensor_memory_;
  std::vector<Write> writes_;
};

// Each unit executes the instruction in `lanes`, or returns false if it is not one of its own.
bool execute_integer(Warp& warp, const sass::Instruction& instruction, Lanes lanes);
bool execute_floating(Warp& warp, const sass::Instruction& instruction, Lanes lanes);
bool execute_memory(Warp& warp, const sass::Instruction& instruction, Lanes lanes);
bool execute_collective(Warp& warp, const sass::Instruction& instruction, Lanes lanes);
bool execute_tensor_memory(Warp& warp, const sass::Instruction& instruction, Lanes lanes);

// For modifiers that only the decoder's tables name.
bool has_modifier(const sass::Instruction& instruction, std::string_view name);

// What the SETP instructions share. A pair that contains a NaN is unordered.
bool compare(const sass::Instruction& instruction, long double a, long double b);
bool combine(const sass::Instruction& instruction, bool comparison, bool predicate);

}  // namespace nanscope::interpreter
