// Routines that are one call of a subroutine with no lines of its own: a division or a reciprocal that rounds up, down
// or towards zero, and the lgamma of a double's magnitude.
//
// The compiler passes its arguments in whichever registers suit it. The divisor is the one whose reciprocal is taken.
#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "arithmetic/routines/finder.h"
#include "arithmetic/values/dependence.h"

namespace nanscope::arithmetic {

namespace {

struct Helper {
  Operation operation = Operation::Divide;
  Format format = Format::F32;
  bool flushes = false;
};

std::optional<Helper> read_name(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (has("lgamma_pos")) return Helper{Operation::Lgamma, Format::F64};
  const bool is_directed = has("_ru_") || has("_rd_") || has("_rz_");
  if (!is_directed || has("slowpath") || !(has("_div_") || has("_rcp_"))) return std::nullopt;
  return Helper{has("_div_") ? Operation::Divide : Operation::Reciprocal, has("_f64") ? Format::F64 : Format::F32,
                has("_ftz_")};
}

std::vector<Index> instructions_of(const rewrite::Program& program, size_t procedure) {
  std::vector<Index> instructions;
  for (const BlockId id : program.procedures[procedure].blocks) {
    for (Index index = program.blocks[id].first; index < program.blocks[id].end; ++index) instructions.push_back(index);
  }
  return instructions;
}

// The parameters that it computes with, and the divisor last. Of a double, the high word.
std::vector<Term> find_arguments(const Terms& terms, size_t callee, Format format) {
  const Ssa& ssa = terms.ssa();
  std::vector<Term> arguments;
  std::vector<Term> inverted;
  for (const Index index : instructions_of(ssa.program(), callee)) {
    const Semantics& step = ssa.step(index);
    if (step.kind == Kind::Function && operation_of(ssa.instruction(index), step) == Operation::Reciprocal)
      inverted.push_back(terms.source(index, 0));
    if (!is_floating_point(step.kind) || step.source_format != format) continue;
    for (int n = 0; n < step.source_count; ++n) {
      const Term source{.id = terms.source(index, n).id};
      const bool is_parameter =
          terms.source(index, n).is_value() && ssa.definition(source.id).origin == Origin::Parameter;
      if (is_parameter && std::ranges::count(arguments, source) == 0) arguments.push_back(source);
    }
  }
  const Dependences dependences(terms, {});
  std::ranges::stable_partition(arguments, [&](const Term& argument) {
    return std::ranges::none_of(inverted, [&](const Term& term) {
      return dependences.of(term, {&argument, 1}).on_arguments;
    });
  });
  return arguments;
}

void add_call(Finder& finder, Index call, const Helper& helper, const std::vector<Term>& arguments) {
  const Ssa& ssa = finder.ssa();
  const uint8_t words = helper.format == Format::F64 ? 2 : 1;
  const auto is_top_word = [&](sass::Slot slot) { return slot < sass::kGeneralRegisters && (slot + 1) % words == 0; };
  Routine routine{.operation = helper.operation,
                  .format = helper.format,
                  .flushes = helper.flushes,
                  .site = call,
                  .shown = call,
                  .instructions = {call}};
  for (const Term& argument : arguments) {
    const sass::Slot slot = ssa.definition(argument.id).slot;
    if (!is_top_word(slot)) return;
    routine.arguments.push_back({sass::reg(static_cast<uint8_t>(slot + 1 - words), words), helper.format});
  }
  for (const ValueId value : ssa.results(call)) {
    const bool is_used = !finder.terms().readers(value).empty() || !finder.terms().joins(value).empty();
    if (is_used && is_top_word(ssa.definition(value).slot)) routine.results.push_back(value);
  }
  const Slice slice{.values = routine.results};
  if (!routine.results.empty()) finder.add(std::move(routine), slice);
}

}  // namespace

void find_helper_calls(Finder& finder) {
  const Ssa& ssa = finder.ssa();
  std::map<size_t, std::vector<Term>> known;  // By callee.
  for (const rewrite::Call& call : ssa.program().calls) {
    if (ssa.step(call.instruction).kind != Kind::Call) continue;
    const rewrite::Procedure* callee = helper_called(ssa, call.instruction);
    const std::optional<Helper> helper = callee != nullptr ? read_name(callee->name) : std::nullopt;
    if (!helper) continue;
    const auto [arguments, is_new] = known.try_emplace(call.callees.front());
    if (is_new) arguments->second = find_arguments(finder.terms(), call.callees.front(), helper->format);
    if (arguments->second.size() == (helper->operation == Operation::Divide ? 2U : 1U))
      add_call(finder, call.instruction, *helper, arguments->second);
  }
}

}  // namespace nanscope::arithmetic
