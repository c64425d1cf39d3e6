#include "tools/ranges/plan.h"

#include <algorithm>
#include <utility>

#include "arithmetic/float_operands.h"
#include "arithmetic/semantics.h"
#include "probes/codegen/operand_access.h"
#include "probes/codegen/relocated_operand.h"
#include "tools/ranges/histogram.h"

namespace nanscope::ranges {
namespace {

using rewrite::Index;
using sass::OperandKind;

// A tally may run before any instruction from `earliest` to `latest`.
struct Window {
  Tally tally;
  sass::RegisterSet reads;
  Index earliest = 0;
  Index first_use = 0;
  Index latest = 0;
};

arithmetic::Value without_sign(arithmetic::Value value) {
  const uint8_t count = value.operand.count;
  value.operand = rewrite::plain_word(value.operand);
  value.operand.negated = value.operand.absolute = false;
  value.operand.count = count;
  return value;
}

// Leaves the operands that count: all of an arithmetic instruction's, and the narrower side of a conversion.
std::optional<arithmetic::FloatOperands> counted_operands(const sass::Instruction& instruction) {
  if (arithmetic::vector_form(instruction.op) != instruction.op) return std::nullopt;  // No thread runs it.
  std::optional<arithmetic::FloatOperands> operands = arithmetic::float_operands(instruction);
  if (!operands || operands->family == arithmetic::Family::Comparison) return std::nullopt;
  if (operands->family != arithmetic::Family::Conversion) return operands;
  if (!operands->result || operands->sources.empty()) return std::nullopt;
  const int result_bits = arithmetic::bits_of(operands->result->format);
  const int source_bits = arithmetic::bits_of(operands->sources.front().format);
  if (result_bits >= source_bits) operands->result.reset();
  if (source_bits >= result_bits) operands->sources.clear();
  return operands;
}

class Planner {
 public:
  Planner(const rewrite::Program& program, InstructionRange range) : program_(program), range_(range) {}

  ExponentPlan run() {
    for (const rewrite::Block& block : program_.blocks) {
      run_start_ = block.first;
      for (Index index = block.first; block.reachable && index < block.end; ++index) {
        // USETMAXREG takes registers away, and is among those that synchronise.
        visit(index, index + 1 == block.end || sass::is_synchronising(program_.instructions[index].op));
      }
    }
    return std::move(plan_);
  }

 private:
  void visit(Index index, bool ends_run) {
    const sass::Instruction& instruction = program_.instructions[index];
    const uint32_t position = program_.offset_of(index) / sass::kWordBytes;
    const bool is_wanted = position >= range_.begin && position < range_.end;
    if (is_wanted && arithmetic::hides_float_operands(instruction)) plan_.complete = false;
    const std::optional<arithmetic::FloatOperands> operands = is_wanted ? counted_operands(instruction) : std::nullopt;
    const bool converted = operands && operands->family == arithmetic::Family::Conversion;

    if (operands) {
      for (const arithmetic::FloatOperand& source : operands->sources) use(index, source, converted, index);
    }
    close(index, [&](const Window& window) { return ends_run || window.reads.intersects(instruction.writes); });
    if (ends_run) place_closed();
    written_in_run_ |= instruction.writes;
    if (operands && operands->result) use(index, *operands->result, converted, index + 1);
    if (!ends_run) return;
    run_start_ = index + 1;
    written_in_run_ = {};
    for (const Window& window : std::exchange(open_, {})) plan_.after[index].push_back(window.tally);
  }

  void use(Index index, const arithmetic::FloatOperand& operand, bool converted, Index first_use) {
    const sass::Instruction& instruction = program_.instructions[index];
    const OperandKind kind = instruction.operands[operand.position].kind;
    if (kind == OperandKind::Immediate) return;
    if (kind == OperandKind::Constant) probes::refuse_relocated_operand(program_, index);
    const uint32_t first_cell = table_for(operand.format, converted);
    for (const arithmetic::Value& element : operand.elements) {
      const Tally tally{.value = without_sign(element), .guard = instruction.guard, .first_cell = first_cell};
      auto same = std::ranges::find_if(open_, [&](const Window& window) {
        return window.tally.value == tally.value && window.tally.guard == tally.guard &&
               window.tally.first_cell == first_cell;
      });
      if (same == open_.end()) {
        // A matrix product's sums can then be counted together, and not each before its own multiply-add.
        const bool is_older = first_use == index && !tally.reads().intersects(written_in_run_);
        same = open_.insert(same, {tally, tally.reads(), is_older ? run_start_ : first_use, first_use});
      }
      ++same->tally.weight;
    }
  }

  uint32_t table_for(arithmetic::Format format, bool converted) {
    for (const CounterTable& table : plan_.tables) {
      if (table.format == format && table.converted == converted) return table.first_cell;
    }
    plan_.tables.push_back({format, converted, plan_.cell_count});
    plan_.cell_count += static_cast<uint32_t>(Histogram::cell_count(format));
    return plan_.tables.back().first_cell;
  }

  void close(Index latest, const auto& must_close) {
    std::erase_if(open_, [&](const Window& window) {
      if (!must_close(window)) return false;
      closed_.emplace_back(window).latest = latest;
      return true;
    });
  }

  // The fewest places that lie in every window: the first to close takes along all that are open by then. They run no
  // later than their last first use, which keeps the fewest dead values alive.
  void place_closed() {
    std::vector<Window> waiting = std::exchange(closed_, {});
    std::ranges::stable_sort(waiting, {}, &Window::earliest);
    for (auto first = waiting.begin(); first != waiting.end();) {
      Index latest = first->latest;
      auto end = first;
      for (; end != waiting.end() && end->earliest <= latest; ++end) latest = std::min(latest, end->latest);
      const Index last_first_use = std::ranges::max_element(first, end, {}, &Window::first_use)->first_use;
      std::vector<Tally>& tallies = plan_.before[std::min(latest, last_first_use)];
      for (; first != end; ++first) tallies.push_back(first->tally);
    }
  }

  const rewrite::Program& program_;
  InstructionRange range_;
  ExponentPlan plan_;
  Index run_start_ = 0;
  sass::RegisterSet written_in_run_;
  std::vector<Window> open_;
  std::vector<Window> closed_;
};

}  // namespace

sass::RegisterSet Tally::reads() const {
  sass::RegisterSet registers = probes::registers_of(value);
  if (value.operand.uniform != sass::kURZ) registers.insert(sass::uniform_slot(value.operand.uniform));
  if (guard.index != sass::kPT) registers.insert(sass::predicate_slot(guard.index));
  return registers;
}

ExponentPlan plan_exponents(const rewrite::Program& program, InstructionRange range) {
  return Planner(program, range).run();
}

}  // namespace nanscope::ranges
