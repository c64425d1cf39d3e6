#include "probes/exceptions/screens/lookahead.h"

#include <algorithm>
#include <map>

#include "arithmetic/format_limits.h"
#include "arithmetic/semantics.h"
#include "probes/exceptions/screens/tested_halves.h"
#include "rewrite/integer_code.h"

namespace nanscope::probes {
namespace {

using arithmetic::Role;
using rewrite::Index;
using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::Operand;

// Dead registers that a screen keeps for its other tests, and for the sum of the results.
constexpr int kKeptBack = 2;

int size_of(const sass::RegisterSet& set) {
  int size = 0;
  set.for_each([&](sass::Slot) { ++size; });
  return size;
}

bool is_plain_packed(const Instruction& instruction) {
  const bool arithmetic = instruction.op == Op::HADD2 || instruction.op == Op::HMUL2 || instruction.op == Op::HFMA2;
  const auto keeps_class = [](Mod modifier) { return modifier == Mod::MMA || modifier == Mod::BF16_V2; };
  return arithmetic && instruction.guard.always() && !instruction.writes_partly &&
         std::ranges::all_of(instruction.modifiers, keeps_class);
}

// Arithmetic on single halves gives the same in both.
bool repeats_one_half(const Instruction& instruction) {
  return std::all_of(instruction.operands.begin() + 1, instruction.operands.end(), [](const Operand& operand) {
    const bool is_repeated = operand.swizzle == sass::Swizzle::H0H0 || operand.swizzle == sass::Swizzle::H1H1;
    const bool is_zero = operand.kind == sass::OperandKind::Register && operand.index == sass::kRZ;
    return is_repeated || is_zero || operand.kind == sass::OperandKind::Predicate;
  });
}

Instruction replace(sass::Sm sm, const Instruction& instruction, size_t position, const Operand& operand) {
  return sass::decode(sass::with_operand(instruction, sm, position, operand), sm);
}

struct StandIn {
  uint8_t index = 0;
  bool is_brain_float = false;
  bool needs_look = false;
};

class RunAhead {
 public:
  RunAhead(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const Screen& screen)
      : emitter_(emitter), scratch_(scratch), nans_pass_(screen.is_for_flood), tested_(screen.tested_halves) {}

  void run(const Instruction& original) {
    const bool is_brain_float = original.has(Mod::BF16_V2);
    Instruction copy = original;
    for (size_t position = 1; position < original.operands.size(); ++position) {
      Operand operand = original.operands[position];
      const auto stand_in = stand_ins_.find(operand.index);
      if (operand.kind != sass::OperandKind::Register) continue;
      if (stand_in == stand_ins_.end()) {
        if (nans_pass_ && operand.index != sass::kRZ) look_at_input(operand, is_brain_float);
        continue;
      }
      const bool has_same_format = stand_in->second.is_brain_float == is_brain_float;
      if (!nans_pass_ && operand.swizzle == sass::Swizzle::H1H0 && has_same_format) stand_in->second.needs_look = false;
      operand.index = stand_in->second.index;
      if (nans_pass_ && !has_same_format) keep_largest(operand, is_brain_float);
      copy = replace(emitter_.sm(), copy, position, operand);
    }

    Operand result = original.operands.front();
    const auto [entry, is_new] = stand_ins_.try_emplace(result.index);
    StandIn& stand_in = entry->second;
    if (is_new) stand_in.index = scratch_.take_register();
    look_at(stand_in);
    result.index = stand_in.index;
    emitter_.emit(sass::without_reuse(replace(emitter_.sm(), copy, 0, result)));
    stand_in = {.index = stand_in.index, .is_brain_float = is_brain_float, .needs_look = true};
  }

  uint8_t finish() {
    for (const auto& [original, stand_in] : stand_ins_) look_at(stand_in);
    for (const auto& [is_brain_float, index] : largest_) add_infinite_halves(index, is_brain_float);
    return sum_.value();
  }

  // x * 0 + sum stays +0 while x is finite. The NaN that it otherwise becomes is a NaN in both formats.
  void look_at(const StandIn& stand_in) {
    if (!stand_in.needs_look) return;
    if (nans_pass_) return keep_largest(sass::reg(stand_in.index), stand_in.is_brain_float);
    const Operand before = sass::reg(sum_.value_or(sass::kRZ));
    if (!sum_) sum_ = scratch_.take_register();
    const rewrite::Emitter::Operands operands{sass::reg(*sum_), sass::reg(stand_in.index), sass::reg(sass::kRZ),
                                              before};
    if (stand_in.is_brain_float) return emitter_.emit(Op::HFMA2, {Mod::BF16_V2}, operands);
    emitter_.emit(Op::HFMA2, {}, operands);
  }

 private:
  void look_at_input(const Operand& operand, bool is_brain_float) {
    const auto elements = elements_read(operand);
    bool is_new = elements.empty();
    for (const uint8_t element : elements) is_new |= tested_.insert({operand.index, element, is_brain_float}).second;
    if (is_new) keep_largest(operand, is_brain_float);
  }

  // Of the magnitudes up to infinity, only that carries into the sign when 1 is added to the exponent. Integer
  // instructions leave the 16-bit pipe to the program.
  void add_infinite_halves(uint8_t magnitudes, bool is_brain_float) {
    constexpr uint32_t kInBothHalves = (1U << arithmetic::kHalfBits) + 1;
    constexpr uint32_t kSigns = kInBothHalves << (arithmetic::kHalfBits - 1);
    const int fraction_bits = arithmetic::limits_of(is_brain_float ? Format::BF16 : Format::F16).fraction_bits;
    const Operand bits = sass::reg(magnitudes);
    add(emitter_, bits, bits, sass::imm(kInBothHalves << fraction_bits));
    emitter_.emit(Op::LOP3, {Mod::LUT},
                  {kTrue, bits, bits, sass::imm(kSigns), sass::reg(sum_.value_or(sass::kRZ)),
                   sass::imm(sass::kBothOrThird), sass::negated(kTrue)});
    sum_ = magnitudes;
  }

  // A maximum drops NaNs, and keeps an infinity.
  void keep_largest(Operand halves, bool is_brain_float) {
    const auto [entry, is_new] = largest_.try_emplace(is_brain_float);
    if (is_new) entry->second = scratch_.take_register();
    Operand magnitudes = sass::absolute(sass::reg(halves.index));
    magnitudes.swizzle = halves.swizzle;
    const rewrite::Emitter::Operands operands{sass::reg(entry->second), magnitudes,
                                              sass::reg(is_new ? sass::kRZ : entry->second), sass::negated(kTrue)};
    if (is_brain_float) return emitter_.emit(Op::HMNMX2, {Mod::BF16_V2}, operands);
    emitter_.emit(Op::HMNMX2, {}, operands);
  }

  rewrite::Emitter& emitter_;
  rewrite::Scratch& scratch_;
  bool nans_pass_;
  std::set<Half> tested_;
  std::map<bool, uint8_t> largest_;       // For F16, and for BF16.
  std::map<uint8_t, StandIn> stand_ins_;  // By the register that the program writes.
  std::optional<uint8_t> sum_;
};

}  // namespace

std::set<Index> find_previewable(const rewrite::Stretch& stretch, std::span<const Site> sites) {
  std::map<Index, int> halves;
  for (const Site& site : sites) {
    if (site.role == Role::Birth && is_plain_packed(stretch.instruction(site.instruction))) ++halves[site.instruction];
  }
  std::set<Index> found;
  for (const auto& [index, count] : halves) {
    if (count == 2 || repeats_one_half(stretch.instruction(index))) found.insert(index);
  }
  return found;
}

bool is_shown_by_run_ahead(const Site& site, const Instruction& instruction) {
  const Format format = instruction.has(Mod::BF16_V2) ? Format::BF16 : Format::F16;
  if (site.role != Role::Entry) return site.role == Role::Birth;
  const Value& value = site.arguments.front();
  return value.format == format && (registers_of(value) - instruction.reads).empty();
}

bool has_room_to_run_ahead(const rewrite::Stretch& stretch, const Screen& screen, Index index) {
  sass::RegisterSet results = stretch.instruction(index).writes;
  for (const Index earlier : screen.run_ahead) results |= stretch.instruction(earlier).writes;
  return size_of(results) <= std::max(count_dead_registers(stretch, screen.before) - kKeptBack, 1);
}

int count_dead_registers(const rewrite::Stretch& stretch, Index index) {
  const rewrite::Point& point = stretch.point(index);
  return size_of(sass::RegisterSet::range(sass::register_slot(0), point.register_limit) - point.live -
                 point.scoreboards.busy() - stretch.context().analysis.untouchable());
}

uint8_t write_run_ahead(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
                        const Screen& screen, std::span<const Value> words) {
  RunAhead lookahead(emitter, scratch, screen);
  for (const Value& word : words) lookahead.look_at({word.operand.index, word.format == Format::BF16, true});
  for (const Index index : screen.run_ahead) lookahead.run(stretch.instruction(index));
  return lookahead.finish();
}

Conditions look_ahead(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
                      std::span<const LookaheadCondition> group) {
  Conditions conditions;
  for (const LookaheadCondition& lookahead : group) {
    conditions.push_back(lookahead.condition);
    conditions.back().value.operand.index = scratch.take_register();
  }
  // Side by side, so that none waits for its own last step.
  for (size_t step = 0; step < group.front().recipe.capacity(); ++step) {
    for (size_t i = 0; i < group.size(); ++i) {
      if (step >= group[i].recipe.size()) continue;
      Instruction copy = stretch.instruction(group[i].recipe[step]);
      for (size_t position = 0; position < copy.operands.size(); ++position) {
        Operand operand = copy.operands[position];
        const bool is_last_result =
            step > 0 && operand.kind == sass::OperandKind::Register &&
            operand.index == stretch.instruction(group[i].recipe[step - 1]).operands.front().index;
        if (!operand.is_result && !is_last_result) continue;
        operand.index = conditions[i].value.operand.index;
        copy = replace(emitter.sm(), copy, position, operand);
      }
      emitter.emit(sass::without_reuse(copy));
    }
  }
  return conditions;
}

}  // namespace nanscope::probes
