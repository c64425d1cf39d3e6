#include "probes/exceptions/screens/tested_halves.h"

#include <optional>
#include <set>

namespace nanscope::probes {
namespace {

using sass::Instruction;
using sass::Operand;

bool is_general(const Operand& operand) { return operand.kind == sass::OperandKind::Register; }

Half half_of(const Instruction& arithmetic, const Operand& operand, uint8_t element) {
  return {operand.index, element, arithmetic.has(sass::Mod::BF16_V2)};
}

// PRMT picks each byte by one hex digit, from the four of its first source and then the four of its last.
std::optional<Half> source_of_half(const Instruction& permute, Half result) {
  constexpr uint32_t kDigitsOfHalf = 0x100;
  constexpr uint32_t kLowHalfOfFirst = 0x10;
  constexpr uint32_t kNextHalf = 0x22;
  constexpr uint32_t kHalvesOfBoth = 4;
  const Operand& selector = permute.source(1);
  if (selector.kind != sass::OperandKind::Immediate) return std::nullopt;
  const uint32_t digits =
      static_cast<uint32_t>(selector.value) / (result.element == 0 ? 1 : kDigitsOfHalf) % kDigitsOfHalf;
  for (uint32_t half = 0; half < kHalvesOfBoth; ++half) {
    const Operand& source = permute.source(half < 2 ? 0 : 2);
    if (digits == kLowHalfOfFirst + half * kNextHalf && is_general(source))
      return Half{source.index, static_cast<uint8_t>(half % 2), result.is_brain_float};
  }
  return std::nullopt;
}

class TestedHalves {
 public:
  explicit TestedHalves(const rewrite::Stretch& stretch) : stretch_(stretch) {}

  const std::set<Half>& so_far() const { return tested_; }

  void pass(const Screen& screen) {
    sass::RegisterSet made;
    for (const rewrite::Index index : screen.run_ahead) {
      const Instruction& instruction = stretch_.instruction(index);
      for (const Operand& operand : instruction.operands) {
        if (operand.is_result || !is_general(operand) || operand.index == sass::kRZ) continue;
        if (made.contains(sass::register_slot(operand.index))) continue;
        for (const uint8_t element : elements_read(operand)) tested_.insert(half_of(instruction, operand, element));
      }
      made |= instruction.writes;
      run_ahead_.insert(index);
    }
  }

  void execute(rewrite::Index index) {
    const Instruction& instruction = stretch_.instruction(index);
    const std::set<Half> results = tested_results(instruction, run_ahead_.contains(index));
    std::erase_if(tested_, [&](Half half) { return instruction.writes.contains(sass::register_slot(half.index)); });
    tested_.insert(results.begin(), results.end());
  }

 private:
  std::set<Half> tested_results(const Instruction& instruction, bool was_run_ahead) const {
    if (instruction.writes.empty()) return {};
    if (was_run_ahead) {
      const Operand& result = instruction.operands.front();
      return {half_of(instruction, result, 0), half_of(instruction, result, 1)};
    }
    std::set<Half> results;
    if (instruction.op != sass::Op::PRMT || !instruction.modifiers.empty() || !instruction.guard.always())
      return results;
    for (const uint8_t element : {0, 1}) {
      for (const bool is_brain_float : {false, true}) {
        const Half result{instruction.operands.front().index, element, is_brain_float};
        const std::optional<Half> source = source_of_half(instruction, result);
        if (source && tested_.contains(*source)) results.insert(result);
      }
    }
    return results;
  }

  const rewrite::Stretch& stretch_;
  std::set<Half> tested_;
  std::set<rewrite::Index> run_ahead_;
};

}  // namespace

boost::container::static_vector<uint8_t, 2> elements_read(const sass::Operand& operand) {
  switch (operand.swizzle) {
    case sass::Swizzle::H1H0:
      return {0, 1};
    case sass::Swizzle::H0H0:
      return {0};
    case sass::Swizzle::H1H1:
      return {1};
    default:
      return {};
  }
}

void find_tested_halves(const rewrite::Stretch& stretch, std::span<Screen> screens) {
  TestedHalves halves(stretch);
  for (size_t i = 0; i < screens.size(); ++i) {
    screens[i].tested_halves = halves.so_far();
    if (i + 1 == screens.size()) break;
    halves.pass(screens[i]);
    for (rewrite::Index index = screens[i].before; index < screens[i + 1].before; ++index) halves.execute(index);
  }
}

}  // namespace nanscope::probes
