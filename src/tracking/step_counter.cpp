#include "tracking/step_counter.h"

#include <algorithm>
#include <utility>

namespace nanscope::tracking {
namespace {

constexpr size_t kMostSpots = 1U << 18U;

}  // namespace

uint32_t StepCounter::add_spot() {
  if (spots_.size() == kMostSpots) return Turns::kNoSpot;
  spots_.emplace_back();
  return static_cast<uint32_t>(spots_.size() - 1);
}

// A spot has come again, so all that have first come since are in its loop.
void StepCounter::turn_loop(uint32_t spot, uint64_t launch) {
  const uint32_t first = std::min(spot, spots_[spot].loop);
  Spot& head = spots_[first];
  for (head.end = std::max(head.end, first); head.end < spots_.size(); ++head.end, ++revision_) {
    Spot& member = spots_[head.end];
    member.loop = first;
    member.joined_turn = head.turns;
    member.joined_launch = launch - 1;
    for (size_t kind = 0; kind < kMarks; ++kind) head.has_mark.at(kind) |= member.has_mark.at(kind);
  }
  if (spot == first) ++head.turns;
}

bool StepCounter::begins_step(size_t kind, uint32_t spot, bool is_mark) const {
  const Steps& steps = steps_.at(kind);
  // Steps that take turns between two branches have only their marks in common.
  if (is_mark) return !steps.is_at_mark && spot == steps.first_mark && kind == static_cast<size_t>(Mark::Update);
  if (steps.last_mark != Turns::kNoSpot) return spot < steps.last_mark;
  return spot == steps.head && steps.has_exception && !spots_[spot].repeats_in_step.at(kind);
}

Turns StepCounter::count(uint32_t spot, Mark mark, uint64_t launch) {
  if (spot == Turns::kNoSpot) return {};
  Spot& known = spots_[spot];
  const bool has_come = std::exchange(known.has_come, true);
  if (has_come) turn_loop(spot, launch);
  Turns turns{.spot = spot, .of_loop = has_come ? spots_[known.loop].turns : 0};

  for (size_t kind = 0; kind < kMarks; ++kind) {
    Steps& steps = steps_.at(kind);
    const bool is_mark = static_cast<size_t>(mark) == kind;
    if (begins_step(kind, spot, is_mark)) steps = {.count = steps.count + 1, .head = spot};
    if (is_mark) {
      if (steps.first_mark == Turns::kNoSpot) steps.first_mark = spot;
      steps.last_mark = spot;
      revision_ += static_cast<uint64_t>(!std::exchange(known.has_mark.at(kind), true));
    }
    steps.is_at_mark = is_mark;
    if (!has_come) known.first_step.at(kind) = steps.count;
    known.repeats_in_step.at(kind) |= std::exchange(known.last_step.at(kind), steps.count) == steps.count && has_come;
    turns.past_marks.at(kind) = steps.count;
  }
  return turns;
}

void StepCounter::note_exception() {
  for (Steps& steps : steps_) steps.has_exception = true;
}

std::optional<uint64_t> StepCounter::step_of(const Turns& turns, uint64_t launch) const {
  if (turns.spot == Turns::kNoSpot) return std::nullopt;
  const Spot& spot = spots_[turns.spot];
  if (spot.loop == Turns::kNoSpot) {
    const Steps& passes = steps_.at(static_cast<size_t>(Mark::Backward));
    const bool is_in_first_step = passes.count == 0 && passes.last_mark != Turns::kNoSpot;
    return is_in_first_step ? std::optional(0) : std::nullopt;
  }
  const Spot& head = spots_[spot.loop];
  for (size_t kind = 0; kind < kMarks; ++kind) {
    if (head.has_mark.at(kind)) return turns.past_marks.at(kind) - head.first_step.at(kind);
  }
  return launch <= spot.joined_launch ? spot.joined_turn : turns.of_loop;
}

}  // namespace nanscope::tracking
