#include "tools/compat/nixnan/readings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "arithmetic/float_operands.h"
#include "arithmetic/format_limits.h"
#include "probes/codegen/operand_access.h"

namespace nanscope::compat {
namespace {

using arithmetic::FloatOperand;
using arithmetic::FloatOperands;
using arithmetic::Format;
using arithmetic::Value;
using rewrite::Index;
using sass::Mod;

constexpr uint8_t kStoredOperand = 1;

std::optional<FloatOperands> arithmetic_operands(const sass::Instruction& instruction) {
  using enum arithmetic::Family;
  std::optional<FloatOperands> operands = arithmetic::float_operands(instruction);
  const bool is_wanted = operands && operands->family != Conversion && operands->family != Comparison &&
                         instruction.operands.front().kind == sass::OperandKind::Register &&
                         nixnan_number(operands->sources.front().format);
  return is_wanted ? operands : std::nullopt;
}

bool divides(const sass::Instruction& instruction) {
  return std::ranges::any_of(std::array{Mod::RCP, Mod::RSQ, Mod::RCP64H, Mod::RSQ64H},
                             [&](Mod function) { return instruction.has(function); });
}

std::string_view class_of_literal(const Value& literal) {
  const double number = std::abs(probes::literal_of(literal).value());
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return "Infinite";
  return number != 0 && number < arithmetic::limits_of(literal.format).smallest_normal() ? "Subnormal" : "";
}

// The values that the arithmetic of one block has left in registers, or read there.
class TypedRegisters {
 public:
  void step(const sass::Instruction& instruction, const std::optional<FloatOperands>& operands) {
    if (operands) std::ranges::for_each(operands->sources, [&](const FloatOperand& source) { note(source); });
    forget(instruction.writes);
    if (operands && operands->result) note(*operands->result);
  }

  std::vector<Value> within(const sass::RegisterSet& registers) const {
    std::vector<Value> found = values_;
    std::erase_if(found, [&](const Value& value) { return !(probes::registers_of(value) - registers).empty(); });
    return found;
  }

 private:
  void forget(const sass::RegisterSet& registers) {
    std::erase_if(values_, [&](const Value& value) { return probes::registers_of(value).intersects(registers); });
  }
  void note(const FloatOperand& operand) {
    for (const Value& element : operand.elements) forget(probes::registers_of(element));
    for (const Value& element : operand.elements) {
      if (!probes::registers_of(element).empty()) values_.push_back(element);
    }
  }

  std::vector<Value> values_;
};

class Surveyor {
 public:
  explicit Surveyor(const rewrite::Program& program) : program_(program) {}

  Survey run(std::span<const Index> chosen, bool stores) {
    for (const rewrite::Block& block : program_.blocks) {
      TypedRegisters typed;
      for (Index index = block.first; index < block.end; ++index) {
        const sass::Instruction& instruction = program_.instructions[index];
        const std::optional<FloatOperands> operands = arithmetic_operands(instruction);
        if (std::ranges::binary_search(chosen, index)) {
          if (operands) add_arithmetic(index, *operands);
          if (stores && instruction.op == sass::Op::STG) add_store(index, typed);
        }
        if (stores) typed.step(instruction, operands);
      }
    }
    return std::move(survey_);
  }

 private:
  void add_arithmetic(Index index, const FloatOperands& operands) {
    const sass::Instruction& instruction = program_.instructions[index];
    Marks without_zero = kNixnanMarks;
    without_zero.zero = 0;
    for (const FloatOperand& source : operands.sources) {
      if (instruction.operands[source.position].kind == sass::OperandKind::Immediate) {
        remark_on_immediate(instruction, source);
      } else {
        add_operand(index, Moment::Before, source, divides(instruction) ? kNixnanMarks : without_zero);
      }
    }
    if (operands.result) add_operand(index, Moment::After, *operands.result, without_zero);
  }

  void add_operand(Index index, Moment moment, const FloatOperand& operand, const Marks& marks) {
    Reading reading{index, moment, {}, static_cast<uint8_t>(nixnan_number(operand.format).value())};
    for (const Value& element : operand.elements) {
      if (marks.zero != 0 || !probes::literal_of(element)) reading.scalars.push_back({element, marks});
    }
    survey_.add(std::move(reading), operand.format, operand.position);
  }

  void remark_on_immediate(const sass::Instruction& instruction, const FloatOperand& immediate) {
    std::set<std::string_view> said{""};
    for (const Value& element : immediate.elements) {
      const std::string_view found = class_of_literal(element);
      if (!said.insert(found).second) continue;
      survey_.remarks.push_back(fmt::format("warning: {} immediate found in operand {} of {}", found,
                                            immediate.position, listing_text(instruction, program_.sm)));
    }
  }

  void add_store(Index index, const TypedRegisters& typed) {
    const sass::Instruction& store = program_.instructions[index];
    const bool is_narrow = store.has(Mod::U8) || store.has(Mod::S8) || store.has(Mod::U16) || store.has(Mod::S16);
    if (is_narrow || store.guard.never()) return;
    std::map<Format, std::vector<MarkedScalar>> by_format;
    for (const Value& value : typed.within(probes::registers_of(Value{store.operands[kStoredOperand]}))) {
      by_format[value.format].push_back({value, {.nan = kNixnanMarks.nan}});
    }
    for (auto& [format, scalars] : by_format) {
      const auto tally = static_cast<uint8_t>(kFirstStoreTally + nixnan_number(format).value());
      survey_.add({index, Moment::Before, std::move(scalars), tally}, format, kStoredOperand);
    }
  }

  const rewrite::Program& program_;
  Survey survey_;
};

}  // namespace

std::optional<size_t> nixnan_number(Format format) {
  const auto found = std::ranges::find(kNixnanFormats, format);
  return found != kNixnanFormats.end() ? std::optional<size_t>(found - kNixnanFormats.begin()) : std::nullopt;
}

Survey survey_for_nixnan(const rewrite::Program& program, std::span<const Index> chosen, bool stores) {
  return Surveyor(program).run(chosen, stores);
}

}  // namespace nanscope::compat
