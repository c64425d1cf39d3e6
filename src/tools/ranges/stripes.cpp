#include "tools/ranges/stripes.h"

#include <algorithm>

#include "rewrite/integer_code.h"

namespace nanscope::ranges {
namespace {

using sass::imm;
using sass::Mod;

constexpr unsigned kHighWordShift = 32;
constexpr uint32_t kCacheLineBytes = 128;

}  // namespace

uint32_t Stripes::bytes_for(uint32_t cell_count) {
  return (cell_count * kCellBytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
}

bool Stripes::place_in(uint64_t start, uint64_t room) {
  address = std::max(start, (start + size() - 1) >> kHighWordShift << kHighWordShift);
  return address + size() <= start + room;
}

uint32_t Stripes::high_word() const { return static_cast<uint32_t>(address >> kHighWordShift); }

void Stripes::locate(rewrite::Emitter& code, sass::Operand number, uint32_t shift, size_t cell) const {
  add(code, number, number, imm(shift));
  bit_and(code, number, number, imm(count - 1));
  multiply_add(code, number, number, imm(bytes), rewrite::kZero);
  add(code, number, number, imm(static_cast<uint32_t>(address + cell * kCellBytes)));
}

void Stripes::add_to_cell(rewrite::Emitter& code, sass::Operand cell, uint8_t amount_pair, sass::Guard guard) {
  code.emit(rewrite::global_reduction(code.sm()), {Mod::E, Mod::ADD, Mod::k64, Mod::STRONG, Mod::GPU},
            {cell, sass::reg(amount_pair, 2)}, guard);
}

}  // namespace nanscope::ranges
