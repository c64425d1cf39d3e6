// One process's records, kept as the findings of each launch that had events.
//
// A program that has gone wrong repeats itself: a training run may show the same few hundred patterns of events for
// millions of launches. Each pattern is judged once, and old launches keep only a pointer to theirs.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "findings/within_launch.h"
#include "records/reader.h"

namespace nanscope::findings {

inline constexpr uint64_t kUnknownLaunch = std::numeric_limits<uint64_t>::max();

// Launches with the same signatures, and what they mean.
struct Pattern {
  LaunchEvents events;  // Of the first launch to show it. Its findings point into these.
  LaunchFindings findings;
  // The same pattern is another finding, or escapes a suppression, when it comes from elsewhere on the host.
  mutable std::set<const records::LaunchContext*> callers;
};

struct Launch {
  uint64_t number = kUnknownLaunch;
  Kernel* kernel = nullptr;
  uint64_t first_ns = 0;
  uint64_t changed_ns = 0;
  std::shared_ptr<const Pattern> pattern;
  LaunchEvents own;  // By counter. Empty once the launch is long past.
  bool is_stale = false;

  // This launch's own event for one of its pattern's events, if it still has it.
  const records::Event& event(uint32_t index) const;
};

class History {
 public:
  explicit History(std::string path) : reader_(std::move(path)) {}

  // Reads the first record alone. Null if it is not there yet. Throws Error, as `read` does.
  const records::ProcessRecord* identify();
  // Takes in what has been added to the file, or about `most_events` of it. Returns whether the end was reached.
  bool read(uint64_t most_events);
  // Whether a launch has shown a pattern that is new, or new for its caller, since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

  // Drops the launches and problems that have been read so far.
  void forget();

  std::vector<records::ExtraRecord> take_extras() { return std::exchange(extras_, {}); }

  // By launch, then kernel.
  const std::map<std::pair<uint64_t, uint32_t>, Launch>& launches() const { return launches_; }
  const records::LaunchContext* context_of(const Launch& launch) const;
  // When the host made the launch, or 0 if that is not known.
  uint64_t launched_ns(const Launch& launch) const;
  // Those that count now: all that are final, and the open ones unless the process may yet decide them.
  std::vector<const records::WayRecord*> ways(bool with_open) const;
  // The launch of a hop that an event saw, or of a way's unseen start. Null if the file lacks it.
  const Launch* launch_of(const records::Hop& hop) const;
  // The step of a launch, and the last in which this counter of its had an event. Null outside a loop.
  const records::StepsRecord::Entry* steps_of(uint64_t launch, uint32_t counter) const;
  const records::ElementRecord* element_of(const records::WayRecord& way) const;
  bool has_ways() const { return progress_.has_value(); }
  // Whether the ways tell what became of its values.
  bool is_followed(const Launch& launch) const;
  const Process& process() const { return process_; }
  const std::optional<records::CoverageRecord>& coverage() const { return coverage_; }
  const std::vector<records::ProblemRecord>& problems() const { return problems_; }
  const records::Reader& reader() const { return reader_; }
  bool has_kernels() const { return !kernels_.empty(); }

 private:
  struct KernelSlot {
    records::KernelEntry entry;
    std::unique_ptr<Kernel> kernel;
  };

  void add(records::Record record);
  void add(const records::EventRecord& event);
  void add(records::LaunchRecord launch);
  void add(records::ProblemRecord problem);
  void add(records::WayRecord way);
  void add_stand_in(const records::WayRecord& way);
  Kernel* kernel_of(uint32_t site);
  void analyse_stale_launches();
  void analyse(Launch& launch);
  void note_caller(const Launch& launch);

  records::Reader reader_;
  Process process_;
  bool is_identified_ = false;
  std::optional<records::CoverageRecord> coverage_;
  std::vector<records::ProblemRecord> problems_;
  std::vector<records::ExtraRecord> extras_;
  std::map<uint32_t, KernelSlot> kernels_;  // By first site.
  std::map<std::pair<uint64_t, uint32_t>, Launch> launches_;
  std::unordered_map<uint64_t, records::LaunchRecord> launch_records_;
  std::map<std::vector<Signature>, std::weak_ptr<const Pattern>> patterns_;
  std::deque<records::WayRecord> ways_;
  std::optional<records::ProgressRecord> progress_;
  std::map<std::pair<uint64_t, uint32_t>, records::StepsRecord::Entry> steps_;  // By launch and counter.
  std::map<uint64_t, records::ElementRecord> elements_;                         // By value.
  std::deque<Kernel> stand_ins_;  // For each launch that no event saw, a kernel whose one site is its store.
  std::vector<Launch*> stale_;
  std::deque<Launch*> repeats_;  // Launches that showed a known pattern and still hold their own events.
  uint64_t events_ = 0;
  uint64_t newest_event_ns_ = 0;
  bool has_news_ = false;
};

}  // namespace nanscope::findings
