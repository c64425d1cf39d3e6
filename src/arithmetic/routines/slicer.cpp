#include "arithmetic/routines/slicer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

namespace nanscope::arithmetic {

namespace {

// The largest routine has about 250 values. These bounds keep recognition linear in the size of the kernel.
constexpr int kMostValuesExamined = 1500;
constexpr int kDeepest = 200;
constexpr unsigned kStartSeen = 1;

}  // namespace

bool Slicer::is_argument(const Term& term) const {
  return std::ranges::any_of(
      search_->arguments, [&](const Scalar& scalar) { return term.is_like(scalar.high) || term.is_like(scalar.low); });
}

bool Slicer::is_inside(const Term& term) const {
  return term.is_value() && notes_[term.id].search == searches_ && !notes_[term.id].depends_on_others;
}

bool Slicer::is_predicate(ValueId value) const {
  const sass::Slot slot = ssa_.definition(value).slot;
  return slot >= sass::predicate_slot(0) && slot < sass::kSlots;
}

bool Slicer::is_outside_by_origin(ValueId value) const {
  const auto [origin, slot, index] = ssa_.definition(value);
  if (origin == Origin::Returned) return helper_called(ssa_, index) == nullptr;
  if (origin == Origin::Result) return ssa_.step(index).kind == Kind::Shuffle;
  if (origin == Origin::Merge) return false;
  if (origin != Origin::Phi) return true;
  // What a loop carries round the whole routine.
  return ssa_.dominators().time(index) <= ssa_.dominators().time(search_->start) &&
         std::ranges::any_of(ssa_.inputs(value), [&](const JoinInput& input) { return input.value > value; });
}

bool Slicer::is_float_product(const Term& term) const {
  const Index product = terms_.writer(term, Kind::Multiply);
  return product != kNone && ssa_.step(product).format == Format::F32;
}

Slicer::Seen Slicer::landmarks_at(ValueId value) const {
  const auto [origin, slot, index] = ssa_.definition(value);
  const bool is_join = origin == Origin::Merge || origin == Origin::Phi;
  unsigned seen = !is_join && index == search_->start ? kStartSeen : 0;
  unsigned bit = 1;
  for (const std::span<const Mark> marks : {search_->required, search_->optional}) {
    for (const Mark& mark : marks) {
      bit <<= 1U;
      if (is_join ? mark.fits_join(terms_, value) : mark.fits(terms_, index, search_->arguments)) seen |= bit;
    }
  }
  return static_cast<Seen>(seen);
}

// The landmarks behind a term, or nothing if it depends on more than the arguments.
std::optional<Slicer::Seen> Slicer::examine(const Term& term, int depth) {
  if (term.is_fixed() || is_argument(term)) return 0;
  if (!term.is_value()) return std::nullopt;
  Note& note = notes_[term.id];
  if (note.search != searches_) {
    note = {.search = searches_};
    note.depends_on_others = --budget_ < 0 || depth == kDeepest || is_outside_by_origin(term.id);
    if (note.depends_on_others) return std::nullopt;

    const size_t alternatives = ssa_.definition(term.id).origin == Origin::Phi ? ssa_.inputs(term.id).size() : 1;
    bool has_alternative =
        ssa_.definition(term.id).origin == Origin::Returned || ssa_.definition(term.id).origin == Origin::Result;
    const Seen landmarks = landmarks_at(term.id);
    unsigned seen = landmarks & kStartSeen;
    const bool is_computed =
        terms_.writer(term, Kind::Function) != kNone || terms_.writer(term, Kind::MultiplyAdd) != kNone;
    note.computes = is_computed;
    for (size_t n = 0; const Input& input : inputs_of(terms_, term.id)) {
      if (n++ == alternatives && !has_alternative) break;
      const std::optional<Seen> behind = examine(input.term, depth + 1);
      seen |= behind.value_or(0);
      has_alternative |= behind.has_value();
      note.is_foreign |= !input.is_optional && is_inside(input.term) && notes_[input.term.id].is_foreign;
      note.computes |= is_inside(input.term) && notes_[input.term.id].computes;
      note.depends_on_others = !behind && !input.is_optional;
      if (note.depends_on_others) break;
    }
    note.depends_on_others |= !has_alternative;
    const bool may_be_rivals =
        search_->has_rivals && (is_computed || is_float_product(term)) && (seen & kStartSeen) == 0;
    if (!may_be_rivals) seen |= landmarks;
    note.is_foreign = (note.is_foreign || (owned_[term.id] && note.computes)) && (seen & kStartSeen) == 0;
    note.seen = static_cast<Seen>(seen);
  }
  return note.depends_on_others ? std::nullopt : std::optional(note.seen);
}

void Slicer::visit(ValueId value, std::vector<ValueId>& walked) {
  const Term term{.id = value};
  if (terms_.of(value) != term || !examine(term, 0) || !is_inside(term)) return;
  if (!std::exchange(notes_[value].walked, true)) walked.push_back(value);
}

void Slicer::visit_users(ValueId value, std::vector<ValueId>& walked) {
  for (const ValueId join : terms_.joins(value)) {
    const auto [origin, slot, index] = ssa_.definition(join);
    if (origin != Origin::Phi && origin != Origin::Merge) continue;
    const bool overwrites = origin == Origin::Merge && terms_.of(ssa_.inputs(join).front().value).id != value;
    if (!search_->joins_only || !overwrites || ssa_.step(index).kind == Kind::Copy) visit(join, walked);
  }
  if (search_->joins_only) return;
  const bool may_stop = search_->next_start != nullptr && (notes_[value].seen & required_) == required_;
  for (const Index reader : terms_.readers(value)) {
    if (may_stop && search_->next_start->fits(terms_, reader)) continue;
    for (const ValueId result : ssa_.results(reader)) visit(result, walked);
  }
}

std::vector<ValueId> Slicer::walk_forward() {
  const auto all = static_cast<Seen>((2U << (search_->required.size() + search_->optional.size())) - 1);
  std::vector<ValueId> walked;
  for (const ValueId result : ssa_.results(search_->start)) visit(result, walked);
  for (size_t next = 0; next < walked.size() && budget_ > 0; ++next) {
    if (notes_[walked[next]].seen != all || is_predicate(walked[next])) visit_users(walked[next], walked);
  }
  return walked;
}

// The other branch may hold a landmark too, so each counts where it is nearest to the start. kNone if there is no head.
BlockId Slicer::find_head(const Slice& slice) const {
  const Dominators& dominators = ssa_.dominators();
  const rewrite::Program& program = ssa_.program();
  std::array<BlockId, std::numeric_limits<Seen>::digits> nearest{};
  nearest.fill(kNone);
  const auto is_earlier = [&](BlockId a, BlockId b) { return dominators.exit_time(a) < dominators.exit_time(b); };
  for (const ValueId value : slice.values) {
    const Definition& definition = ssa_.definition(value);
    const Seen landmarks = definition.origin == Origin::Phi ? 0 : landmarks_at(value);
    if (landmarks == 0) continue;
    BlockId above = program.block_of[search_->start];
    while (above != kNone &&
           !dominators.dominates(program.blocks[above].first, dominators.time(definition.instruction))) {
      above = dominators.parent(above);
    }
    if (above == kNone) return kNone;
    for (size_t bit = 0; bit < nearest.size(); ++bit) {
      if ((landmarks >> bit & 1U) != 0 && (nearest[bit] == kNone || is_earlier(nearest[bit], above)))
        nearest[bit] = above;
    }
  }
  BlockId head = program.block_of[search_->start];
  for (const BlockId block : nearest) {
    if (block != kNone && is_earlier(block, head)) head = block;
  }
  return head;
}

// A join that the program can also reach without going through the head.
bool Slicer::is_programs_join(ValueId value, BlockId head) const {
  const Dominators& dominators = ssa_.dominators();
  const auto [origin, slot, index] = ssa_.definition(value);
  if (origin != Origin::Phi || head == kNone) return false;
  const Index first = ssa_.program().blocks[head].first;
  return !dominators.dominates(first, dominators.time(index)) && !dominators.dominates(index, dominators.time(first));
}

// Of the program's join, the n-th input: an alternative, or after those a condition.
bool Slicer::is_own_input(ValueId join, size_t n, ValueId input, BlockId head) const {
  const Dominators& dominators = ssa_.dominators();
  const Index first = ssa_.program().blocks[head].first;
  if (n < ssa_.inputs(join).size()) return dominators.dominates(first, ssa_.inputs(join)[n].time);
  // Before its head a routine may test for special arguments, but it computes nothing.
  const Index test = ssa_.definition(input).instruction;
  const bool is_early = dominators.dominates(test, dominators.time(first)) && !notes_[input].computes;
  return is_early || dominators.dominates(first, dominators.time(test));
}

// A guarded write keeps what its register held. That is a leftover if it is foreign, or from before the head.
bool Slicer::is_leftover(ValueId join, size_t n, ValueId input, BlockId head) const {
  if (head == kNone || n >= ssa_.inputs(join).size()) return false;
  if (search_->has_rivals && notes_[input].is_foreign) return true;
  const auto is_under_head = [&](ValueId value) {
    const Dominators& dominators = ssa_.dominators();
    return dominators.dominates(ssa_.program().blocks[head].first, dominators.time(ssa_.definition(value).instruction));
  };
  return is_under_head(join) && !is_under_head(input);
}

Slice Slicer::slice_behind(std::vector<ValueId> ends, BlockId head) {
  Slice slice{.values = ends, .ends = std::move(ends)};
  for (const ValueId end : slice.ends) notes_[end].taken = true;
  for (size_t next = 0; next < slice.values.size(); ++next) {
    const ValueId value = slice.values[next];
    const bool is_shared = is_programs_join(value, head);
    const Inputs inputs = inputs_of(terms_, value);
    for (size_t n = 0; n < inputs.size(); ++n) {
      const Term& input = inputs[n].term;
      if (!is_inside(input)) continue;
      if (is_shared ? !is_own_input(value, n, input.id, head) : is_leftover(value, n, input.id, head)) continue;
      if (!std::exchange(notes_[input.id].taken, true)) slice.values.push_back(input.id);
    }
  }
  for (const ValueId value : slice.values) notes_[value].taken = false;
  return slice;
}

std::optional<Slice> Slicer::find(const Search& search) {
  notes_.resize(ssa_.size());
  search_ = &search;
  required_ = static_cast<Seen>((2U << search.required.size()) - 1);
  budget_ = kMostValuesExamined;
  ++searches_;

  std::vector<ValueId> ends = walk_forward();
  std::erase_if(ends,
                [&](ValueId value) { return is_predicate(value) || (notes_[value].seen & required_) != required_; });
  if (ends.empty()) return std::nullopt;

  const auto count_seen = [&](ValueId value) { return std::popcount(notes_[value].seen); };
  const Seen most = notes_[std::ranges::max(ends, {}, count_seen)].seen;
  const auto is_complete = [&](const Input& input) {
    return is_inside(input.term) && !is_predicate(input.term.id) && notes_[input.term.id].seen == most;
  };
  std::erase_if(ends, [&](ValueId value) {
    return notes_[value].seen != most || std::ranges::any_of(inputs_of(terms_, value), is_complete);
  });
  const BlockId head = find_head(slice_behind(ends, kNone));
  const auto is_shared = [&](ValueId value) { return is_programs_join(value, head); };
  // Beside a true end, such a join only holds what the routine left in a register.
  if (!std::ranges::all_of(ends, is_shared)) std::erase_if(ends, is_shared);
  const bool is_contained = std::ranges::any_of(ssa_.results(search.start), [&](ValueId id) { return owned_[id]; });
  std::erase_if(ends, [&](ValueId value) { return owned_[value] && (is_contained || !is_shared(value)); });
  if (ends.empty()) return std::nullopt;
  return slice_behind(std::move(ends), head);
}

}  // namespace nanscope::arithmetic
