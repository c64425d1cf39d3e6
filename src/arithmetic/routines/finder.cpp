#include "arithmetic/routines/finder.h"

#include <algorithm>

namespace nanscope::arithmetic {

Finder::Finder(const Terms& terms, Purpose purpose) : terms_(terms), purpose_(purpose), slicer_(terms, found_.inside) {
  found_.muted.resize(ssa().program().instructions.size());
  found_.inside.resize(ssa().size());
  is_result_.resize(ssa().size());
}

std::vector<Index> Finder::instructions_of(const Slice& slice) const {
  std::vector<Index> instructions;
  for (const ValueId value : slice.values) {
    const Definition& definition = ssa().definition(value);
    if (definition.origin == Origin::Result || definition.origin == Origin::Returned) {
      instructions.push_back(definition.instruction);
    }
  }
  std::ranges::sort(instructions, {}, [&](Index index) { return ssa().dominators().time(index); });
  instructions.erase(std::unique(instructions.begin(), instructions.end()), instructions.end());
  return instructions;
}

std::optional<Routine> Finder::place(const Draft& draft) const {
  Routine routine{.operation = draft.operation,
                  .format = draft.format,
                  .form = draft.form,
                  .flushes = draft.flushes,
                  .site = draft.shown,
                  .terms = draft.arguments,
                  .shown = draft.shown,
                  .instructions = instructions_of(draft.slice),
                  .results = draft.slice.ends};
  const bool is_kept = purpose_ == Purpose::Describing || place_site(terms_, draft, routine);
  return is_kept ? std::optional(std::move(routine)) : std::nullopt;
}

void Finder::add(Routine routine, const Slice& slice) {
  for (const Index index : routine.instructions) found_.muted[index] = true;
  for (const ValueId value : slice.values) found_.inside[value] = true;
  for (const ValueId value : routine.results) is_result_[value] = true;
  found_.all.push_back(std::move(routine));
}

bool Finder::place_and_add(const Draft& draft) {
  std::optional<Routine> routine = place(draft);
  if (routine) add(std::move(*routine), draft.slice);
  return routine.has_value();
}

// A procedure stays audible if the program can get there without going through a routine.
void Finder::mute_subroutines() {
  const rewrite::Program& program = ssa().program();
  const Dominators& dominators = ssa().dominators();
  std::vector<Edge> calls;
  for (const BlockId block : dominators.order()) {
    if (found_.muted[program.blocks[block].end - 1]) continue;
    for (const uint32_t callee : dominators.callees(block)) {
      calls.push_back({dominators.entry(block), program.block_of[program.procedures[callee].entry]});
    }
  }
  std::vector<BlockId> roots{0};
  for (const BlockId block : dominators.order()) {
    // Code that several procedures jump into belongs to none of them.
    if (dominators.parent(block) == kNone && !dominators.predecessors(block).empty()) roots.push_back(block);
  }
  const std::vector<bool> audible = Adjacency(program.blocks.size(), calls).reach(std::move(roots));
  const auto is_muted = [&](Index index) { return !audible[dominators.entry(program.block_of[index])]; };

  std::erase_if(found_.all, [&](const Routine& routine) { return is_muted(routine.site); });
  for (const Index index : ssa().order()) {
    if (is_muted(index)) found_.muted[index] = true;
  }
  for (ValueId value = kUndefined + 1; value < ssa().size(); ++value) {
    if (is_muted(ssa().definition(value).instruction)) found_.inside[value] = true;
  }
}

// The x * x of a polynomial may also be the program's own. And a slice may take in a function of x that the program had
// left in a register which the routine overwrites under a guard.
void Finder::release_shared_arithmetic() {
  const auto is_audible = [&](Index reader) { return !found_.muted[reader]; };
  std::vector<Index> shared;
  for (const Routine& routine : found_.all) {
    const auto is_own = [&](const Input& input) {
      return std::ranges::count(routine.instructions, terms_.writer(input.term)) != 0;
    };
    std::vector<ValueId> pending;
    for (const Index index : routine.instructions) {
      const Kind kind = ssa().step(index).kind;
      if (kind != Kind::Add && kind != Kind::Multiply && kind != Kind::MultiplyAdd) continue;
      const ValueId result = result_of(terms_, index).id;
      const std::span<const Index> readers = terms_.readers(result);
      if (is_result(result) || std::ranges::none_of(readers, is_audible)) continue;
      if (std::ranges::all_of(readers, is_audible) || std::ranges::none_of(inputs_of(terms_, result), is_own)) {
        pending.push_back(result);
      }
    }
    for (size_t next = 0; next < pending.size(); ++next) {
      shared.push_back(ssa().definition(pending[next]).instruction);
      for (const Input& input : inputs_of(terms_, pending[next])) {
        const bool is_new =
            is_own(input) && !is_result(input.term.id) && std::ranges::count(pending, input.term.id) == 0;
        if (is_new) pending.push_back(input.term.id);
      }
    }
  }
  for (const Index index : shared) found_.muted[index] = false;
}

Routines Finder::finish() && {
  mute_subroutines();
  release_shared_arithmetic();
  std::ranges::stable_sort(found_.all, {}, &Routine::site);
  return std::move(found_);
}

Routines find_routines(const Terms& terms, Purpose purpose) {
  Finder finder(terms, purpose);
  find_named_calls(finder);
  if (purpose == Purpose::Probing) find_helper_calls(finder);
  // A power whose special cases were folded away may run on over the next routine, which a description must not lose.
  if (purpose == Purpose::Describing) find_library_routines(finder);
  find_powers(finder);
  if (purpose == Purpose::Probing) find_library_routines(finder);
  find_slow_paths(finder);
  find_fast_routines(finder);
  return std::move(finder).finish();
}

}  // namespace nanscope::arithmetic
