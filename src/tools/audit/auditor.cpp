#include "tools/audit/auditor.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include <fmt/ranges.h>

#include "findings/scalar.h"
#include "rewrite/liveness.h"
#include "support/names.h"
#include "support/printable.h"
#include "tools/audit/advice.h"
#include "tools/audit/analysis/survey.h"
#include "tools/audit/places.h"

namespace nanscope::audit {
namespace {

using arithmetic::Operation;
using rewrite::Index;
using Sort = AuditedLine::Sort;

std::string_view function_name(Operation function) {
  // In the order of Operation, from Divide.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"division", "division", "sqrt", "rsqrt",  "exp", "exp2", "exp10", "expm1", "log",  "log2", "log10", "log1p",
       "pow",      "sin",      "cos",  "sincos", "tan", "asin", "acos",  "sinh",  "cosh", "tanh", "acosh", "atanh"});
  constexpr auto kFirst = static_cast<size_t>(Operation::Divide);
  static_assert(kFirst + kNames.size() - 1 == static_cast<size_t>(Operation::Atanh));
  return kNames.at(static_cast<size_t>(function) - kFirst);
}

// Calls `visit` with each instruction that the survey singles out, and its sort.
void for_each_sorted(const Survey& survey, const auto& visit) {
  for (const auto [index, promoted] : survey.fp64) visit(index, promoted ? Sort::PromotedFp64 : Sort::Fp64);
  for (const Index index : survey.flushing) visit(index, Sort::FlushToZero);
  for (const auto [index, unreachable] : survey.dead)
    visit(index, unreachable ? Sort::Unreachable : Sort::GuardNeverHolds);
}

class Auditor {
 public:
  Auditor(const cubin::Cubin& cubin, const rewrite::Program& program, const cubin::LineTable& lines)
      : program_(program),
        places_(program, lines),
        survey_(audit::survey(cubin, program, [this](Index index) { return places_.number_at(index); })) {}

  std::vector<AuditedMath> math() {
    std::map<std::tuple<AuditPlace, Operation, arithmetic::Format, arithmetic::Form>, AuditedMath> items;
    for (const MathUse& use : survey_.math) {
      const auto size = static_cast<uint32_t>(use.instructions.size()) + use.subroutine_instructions;
      for (const AuditPlace& place : places_.charged_for(use.shown)) {
        AuditedMath& item = items[{place, use.function, use.format, use.form}];
        if (item.count++ == 0) {
          item.place = place;
          item.function = function_name(use.function);
          item.format = findings::name_of(use.format);
          item.fast = use.form == arithmetic::Form::Fast;
        }
        if (size > item.instructions) {
          item.instructions = size;
          item.subroutine_instructions = use.subroutine_instructions;
        }
        for (const std::string_view other : use.alternatives) {
          if (std::ranges::count(item.alternatives, other) == 0) item.alternatives.emplace_back(other);
        }
      }
    }
    return values_of(items);
  }

  std::vector<AuditedLine> lines() {
    std::map<std::pair<AuditPlace, Sort>, AuditedLine> items;
    for_each_sorted(survey_, [&](Index index, Sort sort) {
      for (const AuditPlace& place : places_.charged_for(index)) {
        AuditedLine& item = items[{place, sort}];
        if (item.instructions == 0) item = {.place = place, .sort = sort, .first = text_of(index)};
        ++item.instructions;
      }
    });
    return values_of(items);
  }

  std::string listing() {
    std::vector<std::vector<std::string>> labels(program_.instructions.size());
    for (const MathUse& use : survey_.math) {
      const std::string label =
          fmt::format("{} {}", form_name(use.form == arithmetic::Form::Fast), function_name(use.function));
      const auto mark = [&](Index index) {
        if (std::ranges::count(labels[index], label) == 0) labels[index].push_back(label);
      };
      mark(use.shown);
      std::ranges::for_each(use.instructions, mark);
    }
    for_each_sorted(survey_, [&](Index index, Sort sort) { labels[index].emplace_back(sort_name(sort)); });

    std::string text;
    for (const rewrite::Section& section : program_.sections) text += list_section(section, labels);
    return text;
  }

 private:
  template <class Key, class Item>
  static std::vector<Item> values_of(std::map<Key, Item>& items) {
    std::vector<Item> values;
    values.reserve(items.size());
    for (auto& [key, item] : items) values.push_back(std::move(item));
    return values;
  }

  std::string text_of(Index index) const {
    return sass::to_string(program_.instructions[index], program_.sm, program_.offset_of(index));
  }

  std::string list_section(const rewrite::Section& section, const std::vector<std::vector<std::string>>& labels) {
    constexpr size_t kInstructionWidth = 64;
    const auto title = [](std::string_view symbol) {
      return fmt::format("  in {}:\n", printable(demangle(std::string(symbol))));
    };
    std::map<uint32_t, std::string_view> subroutines;
    for (const cubin::Subroutine& subroutine : section.function.subroutines) {
      subroutines[subroutine.offset] = subroutine.name.substr(subroutine.name.rfind('$') + 1);
    }

    std::string text = title(section.function.name);
    uint32_t line = 0;
    for (Index index = section.first; index < section.end; ++index) {
      const uint32_t offset = program_.offset_of(index);
      if (subroutines.contains(offset)) text += title(subroutines[offset]);
      if (!program_.blocks[program_.block_of[index]].reachable && labels[index].empty()) continue;
      if (const uint32_t next = places_.number_at(index); std::exchange(line, next) != next && next != 0) {
        text += fmt::format("    {}\n", place_text(places_.at(index)));
      }
      text += labels[index].empty() ? fmt::format("      {:#06x}  {}\n", offset, text_of(index))
                                    : fmt::format("      {:#06x}  {:<{}}  // {}\n", offset, text_of(index),
                                                  kInstructionWidth, fmt::join(labels[index], ", "));
    }
    return text;
  }

  const rewrite::Program& program_;
  Places places_;
  Survey survey_;
};

bool is_drivers(std::string_view function) {
  constexpr auto kPatterns =
      std::to_array<std::string_view>({"vprintf", "malloc", "free", "__assertfail", "__cuda*", "cuda*", "cnp*"});
  return std::ranges::any_of(kPatterns, [&](std::string_view pattern) { return matches(pattern, function); });
}

std::vector<std::string> unseen_callees(const rewrite::Program& program) {
  std::vector<std::string> gaps;
  for (const rewrite::Section& section : program.sections) {
    for (const std::string_view callee : section.function.external_callees) {
      if (is_drivers(callee)) continue;
      gaps.push_back(fmt::format("it calls {}, which is in another file", demangle(std::string(callee))));
    }
  }
  if (rewrite::calls_through_pointer(program)) gaps.emplace_back("it calls a function through a pointer");
  return gaps;
}

uint32_t count_instructions(const rewrite::Program& program) {
  uint32_t count = 0;
  for (const rewrite::Block& block : program.blocks) count += block.reachable ? block.end - block.first : 0;
  return count;
}

}  // namespace

KernelAudit audit_kernel(const cubin::Cubin& cubin, const cubin::LineTable& lines, cubin::FunctionId kernel,
                         std::string* listing) {
  KernelAudit audit{.symbol = std::string(cubin.name(kernel)), .sm = static_cast<uint32_t>(cubin.sm().number)};
  try {
    const rewrite::Program program = rewrite::read_program(cubin, kernel);
    Auditor auditor(cubin, program, lines);
    audit.math = auditor.math();
    audit.lines = auditor.lines();
    if (listing != nullptr) *listing = auditor.listing();
    audit.gaps = unseen_callees(program);
    audit.instructions = count_instructions(program);
  } catch (const std::exception& error) {
    audit.gaps.emplace_back(error.what());
  }
  return audit;
}

}  // namespace nanscope::audit
