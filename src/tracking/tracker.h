// Replays a program's activities in the host's order, once they have ended, and decides what became of each value.
// docs/internals/tracking.md has the design. One thread at a time may use it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "records/unwritten.h"
#include "tracking/launch_flow.h"

namespace nanscope::tracking {

class Tracker {
 public:
  Tracker(records::Writer& writer, TrackingOptions options);

  void take(Activity& activity, Events events = {});
  // That launch's events came after it was taken.
  void note_late(uint64_t launch);
  bool has_values() const { return verdicts_.has_roots(); }
  bool may_hold_values(Range range);
  // Whether it has come to need a list of the program's tensors since the last call.
  bool take_question() { return elements_.take_question(); }
  // Whether a value that matters, or still may, started in one of these launches.
  bool is_at_stake(uint64_t first_launch, uint64_t last_launch) const;

  // Brings the record file up to date, so that it is right if the process dies now.
  void record();
  // The program asks, or has ended: what is still unread counts as left behind, unless the program goes on.
  void review(const DeviceReader& read);
  // A kernel has died, so nothing will show what is still in memory to be harmless.
  void note_death();
  // These two are for the activities that were still to be taken then. The second notes only what is written.
  void suspect_of_death(const Launched& launch, bool is_the_only_one);
  void take_layout(const Activity& activity);
  bool is_poisoned() const { return memory_.is_poisoned(); }
  void locate_poison(const DeviceReader& read) { elements_.locate_poison(memory_, read); }
  // The verdicts of the last review become final.
  void start_over();

 private:
  void apply(Launched& launch, Events events);
  void apply(const Allocated& allocation);
  void apply(const Freed& freed);
  void apply(const Uploaded& upload);
  void apply(const Downloaded& download);
  void apply(const Copied& copy);
  void apply(const ScaleUpdated& update);
  void apply(const Waited& wait);
  void apply(const Listed& listed);

  void release_freed();
  void drop(Buffer& buffer, Range range, Outcome reason, const Stamp& at);
  void explain(const Buffer& buffer, const Downloaded& download, Type type);
  std::vector<Value> reach_host(std::vector<Value> values, Outcome outcome, const Stamp& at);
  Value value_in(const Uploaded& upload);
  bool is_left(const Buffer& buffer, const Held& held, bool is_under_review);
  void look_again(Buffer& buffer, const DeviceReader& read);
  void set_open(Outcome outcome);
  void judge_poison(const Buffer& buffer, const Downloaded& download);
  void write_once(records::UnwrittenRecord record, const Stamp& reader, const Home& home);

  records::Writer& writer_;
  StepCounter steps_;
  StepLog step_log_{writer_, steps_};
  ElementLog elements_{writer_};
  WayWriter ways_{writer_, step_log_, elements_};
  Verdicts verdicts_{ways_};
  MemoryMap memory_;
  Training training_{verdicts_, steps_};
  LaunchFlow flow_;
  // The NaNs of the last copies to the host, which may send them back.
  boost::circular_buffer<std::pair<Range, Value>> at_host_{16};
  std::vector<Freed> freed_;  // Freeing proves nothing until the program goes on.
  records::ProgressRecord progress_;
  uint64_t recorded_clock_ = 0;
  std::set<uint64_t> unwritten_;  // Hashes of the records that were written.
};

}  // namespace nanscope::tracking
