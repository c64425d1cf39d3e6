#include "tracking/step_log.h"

#include <algorithm>

namespace nanscope::tracking {
namespace {

constexpr size_t kMostEntries = 1U << 18U;
constexpr uint32_t kNoCounter = UINT32_MAX;

}  // namespace

void StepLog::note_event(const Stamp& stamp, uint32_t counter, bool is_recurrence) {
  if (const auto known = latest_.find({stamp.turns.spot, counter}); known != latest_.end()) {
    if (is_recurrence) known->second = {stamp.launch, stamp.turns};
  } else if (latest_.size() < kMostEntries) {
    note_named(stamp, counter);
  }
}

void StepLog::note_named(const Stamp& stamp, uint32_t counter) {
  note_named(Moment{stamp.launch, stamp.turns}, counter);
}

void StepLog::note_named(const Moment& moment, uint32_t counter) {
  Moment& last = latest_[{moment.turns.spot, counter}];
  if (last.launch == 0) last = moment;
  entries_.try_emplace({moment.launch, counter}, Entry{moment, &last});
}

void StepLog::note_wish(const Stamp& stamp, std::shared_ptr<const StepWish> wish) {
  if (wishes_.size() == wishes_.capacity()) grant_wishes();
  wishes_.emplace_back(std::move(wish), Moment{stamp.launch, stamp.turns});
}

void StepLog::grant_wishes() {
  std::erase_if(wishes_, [&](const auto& entry) {
    const bool is_final = entry.first.use_count() == 1;
    if (!*entry.first) return is_final;
    note_named(entry.second, kNoCounter);
    return true;
  });
}

void StepLog::write(bool with_recurrences) {
  grant_wishes();
  const std::pair state(counter_.revision(), entries_.size());
  if (std::exchange(written_state_, state) == state && !with_recurrences) return;
  records::StepsRecord record;
  for (auto& [key, entry] : entries_) {
    const std::optional<uint64_t> step = counter_.step_of(entry.first.turns, entry.first.launch);
    if (!step || (entry.written && entry.written->first == *step && !with_recurrences)) continue;
    const std::pair steps(*step, std::max(*step, counter_.step_of(entry.last->turns, entry.last->launch).value_or(0)));
    if (std::exchange(entry.written, steps) != steps)
      record.entries.push_back({key.first, key.second, steps.first, steps.second});
  }
  if (!record.entries.empty()) writer_.write(record);
}

}  // namespace nanscope::tracking
