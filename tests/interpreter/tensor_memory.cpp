// Loads and stores of Blackwell's tensor memory, in the shape that gives each thread one row. There are no products.
#include <cmath>

#include "interpreter/lane.h"
#include "support/error.h"

namespace nanscope::interpreter {
namespace {

using sass::Mod;
using sass::Op;

uint32_t& cell_at(const Lane& lane, const sass::Operand& address, int column) {
  for (const Mod modifier : lane.instruction.modifiers) {
    if (sass::name(modifier).starts_with("16dp")) throw Error("this shape is not modelled");
  }
  const uint32_t first = lane.warp.read(sass::ureg(address.uniform), lane.index) + static_cast<uint32_t>(address.value);
  return lane.warp.tensor_memory(lane.index, first + column);
}

void store_cells(const Lane& lane) {
  if (lane.has(Mod::EXPAND16BIT)) throw Error("this packing is not modelled");
  for (int word = 0; word < lane.source(0).count; ++word)
    cell_at(lane, lane.instruction.operands.front(), word) = lane.warp.read(lane.source(0), lane.index, word);
}

void load_cells(const Lane& lane) {
  const auto cell = [&](int column) { return cell_at(lane, lane.instruction.operands.back(), column); };
  const sass::Operand& words = *lane.results.back();
  long double largest = NAN;
  for (int word = 0; word < words.count; ++word) {
    const uint32_t value =
        lane.has(Mod::PACK16BIT) ? (cell(2 * word) & UINT16_MAX) | cell(2 * word + 1) << kF16.bits() : cell(word);
    lane.warp.write(words, lane.index, value, word);
    largest = std::fmax(largest, kF32.decode(value));
  }
  if (!lane.has(Mod::STAT)) return;
  if (!lane.has(Mod::MAX) || !lane.has(Mod::F32) || lane.has(Mod::kNAN)) throw Error("this statistic is not modelled");
  lane.give(kF32.encode(largest));
}

}  // namespace

bool execute_tensor_memory(Warp& warp, const sass::Instruction& instruction, Lanes lanes) {
  const Op op = instruction.op;
  // A product, and the choice of the thread that issues it, may only be skipped.
  if (op == Op::UTCHMMA || op == Op::UTCIMMA || op == Op::ELECT) return lanes == 0;
  return execute_in_each(warp, instruction, lanes,
                         op == Op::LDTM   ? load_cells
                         : op == Op::STTM ? store_cells
                                          : nullptr);
}

}  // namespace nanscope::interpreter
