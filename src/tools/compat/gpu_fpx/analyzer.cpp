// GPU-FPX's analyzer: the class of every register of an instruction, and what became of the exceptional value there.
// The misspellings in its lines are the original's, and scripts match them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "probes/codegen/operand_access.h"
#include "tools/compat/gpu_fpx/gpu_fpx.h"

namespace nanscope::compat {
namespace {

using arithmetic::FloatOperand;
using sass::OperandKind;

// A pattern has two bits for each register.
enum Class : uint8_t { kValue, kNan, kInfinity };
constexpr uint32_t kClassBits = 2;
constexpr uint32_t kMostRegisters = arithmetic::kMaxArguments + 1;

Class class_in(uint32_t pattern, size_t position) {
  const uint32_t bits = pattern >> (position * kClassBits);
  if ((bits & kNan) != 0) return kNan;
  return (bits & kInfinity) != 0 ? kInfinity : kValue;
}

std::string_view name_of(Class found) {
  if (found == kValue) return "VAL";
  return found == kNan ? "NaN" : "INF";
}

// An instruction's operands, as the analyzer lists them.
struct Listed {
  Listed(const sass::Instruction& instruction, const arithmetic::FloatOperands& operands)
      : has_destination(instruction.operands.front().kind == OperandKind::Register) {
    if (has_destination) registers.push_back(operands.result.value_or(FloatOperand{}));
    for (const bool constants : {false, true}) {
      for (const FloatOperand& source : operands.sources) {
        const OperandKind kind = instruction.operands[source.position].kind;
        if (kind != OperandKind::Immediate && (kind == OperandKind::Constant) == constants) registers.push_back(source);
      }
    }
  }

  bool first_is_shared() const {
    sass::RegisterSet first;
    sass::RegisterSet others;
    for (const FloatOperand& operand : registers) {
      for (const arithmetic::Value& element : operand.elements) {
        (&operand == &registers.front() ? first : others) |= probes::registers_of(element);
      }
    }
    return first.intersects(others);
  }

  bool has_destination;
  boost::container::static_vector<FloatOperand, kMostRegisters> registers;
};

bool has_literal_of(Class wanted, const arithmetic::FloatOperands& operands) {
  return std::ranges::any_of(operands.sources, [&](const FloatOperand& source) {
    const double literal = probes::literal_of(source.elements.front()).value_or(0);
    return wanted == kNan ? std::isnan(literal) : std::isinf(literal);
  });
}

class Analyzer : public GpuFpx {
 public:
  Patterns patterns() const override { return {.count = 1U << (kClassBits * kMostRegisters)}; }

  Then show(const Observation& observation) override {
    const arithmetic::FloatOperands operands = arithmetic::float_operands(observation.instruction).value();
    const Listed listed(observation.instruction, operands);
    const auto print = [&](std::string_view head) { print_line(head, observation, listed.registers.size()); };
    const Class result = class_in(observation.pattern, 0);
    bool is_passed_on = has_literal_of(result, operands);
    for (size_t n = 1; n < listed.registers.size(); ++n) is_passed_on |= class_in(observation.pattern, n) == result;

    if (listed.first_is_shared()) {
      const bool is_before = observation.tag.moment == Moment::Before;
      if (is_before) print("SHARED REGISTER: Before executing the instruction");
      if (!is_before || !listed.has_destination) print("SHARED REGISTER: After executing the instruction");
    } else if (operands.family == arithmetic::Family::Comparison) {
      print("COMPARE: Exceptional value may appear in a comparision or min/max statement");
    } else if (result == kValue) {
      print("DISAPPEAR : Exceptional values are disappeared");
    } else if (!is_passed_on) {
      print(fmt::format("APPEAR : {} appear at the destination", name_of(result)));
    } else if (shows_propagation_) {
      print("PROGAGATION: Exceptional values are progagated from source to destination");
    }
    return Then::GoOn;
  }

 private:
  void add_readings(Survey& survey, rewrite::Index index, const sass::Instruction& instruction,
                    const arithmetic::FloatOperands& operands) const override {
    const Listed listed(instruction, operands);
    const bool is_shared = listed.first_is_shared();
    if (operands.family == arithmetic::Family::Comparison && !is_shared && !shows_comparisons_) return;

    std::vector<MarkedScalar> scalars;
    for (size_t n = 0; n < listed.registers.size(); ++n) {
      const auto mark = [&](Class found) { return static_cast<uint8_t>(found << (n * kClassBits)); };
      for (const arithmetic::Value& element : listed.registers[n].elements) {
        if (probes::literal_of(element)) continue;
        scalars.push_back(
            {element, {.nan = mark(kNan), .infinity = mark(kInfinity), .minus_infinity = mark(kInfinity)}});
      }
    }
    const arithmetic::Format format = operands.sources.front().format;
    if (is_shared || !listed.has_destination) survey.add({index, Moment::Before, scalars}, format);
    if (listed.has_destination) survey.add({index, Moment::After, scalars}, format);
  }

  void print_line(std::string_view head, const Observation& observation, size_t registers) {
    std::string line = fmt::format("#GPU-FPX-ANA {} @ {} Instruction: {} We have {} registers in total.", head,
                                   location(observation), observation.text, registers);
    for (size_t n = 0; n < registers; ++n) {
      line += fmt::format(" Register {} is {}.", n, name_of(class_in(observation.pattern, n)));
    }
    print_once(observation, line);
  }

  const bool shows_propagation_ = switch_variable("PROPAGATE");
  const bool shows_comparisons_ = switch_variable("ENABLE_COMPARE");
};

}  // namespace

std::unique_ptr<EmulatedTool> make_analyzer() { return std::make_unique<Analyzer>(); }

}  // namespace nanscope::compat
