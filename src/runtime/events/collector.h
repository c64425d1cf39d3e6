// Moves events from the devices' channels to the record file. It calls no CUDA function, and takes no lock that is
// held across one, so it goes on working while the program hangs in the driver.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "records/channel.h"
#include "records/site_groups.h"
#include "records/writer.h"
#include "runtime/cuda/pages.h"
#include "runtime/events/alerts.h"
#include "runtime/events/event_filter.h"
#include "runtime/events/floods.h"
#include "runtime/events/launch_log.h"
#include "runtime/launch/coverage.h"
#include "tracking/journal.h"

namespace nanscope::runtime {

// One context's events, and the launches that they refer to.
struct Feed {
  Pages pages = Pages::zeroed(sizeof(records::Channel));
  LaunchLog launches;
  std::atomic<bool> has_holes = false;  // A kernel has died, and some slots that its warps reserved stay empty.

  records::Channel& channel() const { return *reinterpret_cast<records::Channel*>(pages.bytes().data()); }
};

class Extension;

class Collector {
 public:
  // Starts the thread.
  Collector(records::Writer& writer, const Coverage& coverage);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  void add(std::shared_ptr<Feed> feed);
  void add(Extension& extension);
  // It gets every event, also those that the file is spared.
  void add(tracking::Journal& journal);
  // Before their twin is launched.
  void add(std::shared_ptr<const records::SiteGroups> groups);
  // Takes its last events first.
  void remove(const Feed& feed);

  const Alerts& alerts() const { return alerts_; }
  // A new kernel's, which lasts as long as the collector.
  Flood& add_flood();
  // Until then, a launch need not ask its kernel's.
  bool has_floods() const { return has_floods_.load(std::memory_order_relaxed); }
  // Of those taken so far, written or not.
  uint64_t event_count() const { return event_count_; }

  // Writes now what has been published so far.
  void collect();
  // The same once every launch has ended, so that nothing new is held back.
  void settle();
  // Once every launch has ended: writes all that a report would miss if the process were killed now, but for counts.
  // It is cheap enough for each of the program's waits. Gives nothing once the records have been finished.
  std::optional<Coverage::Counts> flush();
  // From now on, an exception or a problem is written even if it repeats an earlier one.
  void start_over();
  // Writes each message once.
  void report(records::Problem problem, const std::string& message);
  std::vector<records::ProblemRecord> problems() const;
  // Stops the thread, and writes the last records.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  bool collect_locked();
  bool drain(Feed& feed);
  void write(News news);
  const records::SiteGroups* groups_near(const records::Event& event);
  void complete_groups(std::vector<records::EventRecord>& events);
  void write_coverage_if_changed();

  records::Writer& writer_;
  const Coverage& coverage_;

  std::mutex mutex_;
  std::condition_variable finishing_;
  bool finished_ = false;
  std::vector<std::shared_ptr<Feed>> feeds_;
  std::vector<Extension*> extensions_;
  tracking::Journal* journal_ = nullptr;
  std::vector<Arrival> arrivals_;
  EventFilter filter_;
  Alerts alerts_;
  std::atomic<uint64_t> event_count_ = 0;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point coverage_due_ = start_;
  uint64_t launches_written_ = 0;
  uint64_t coverage_records_ = 0;
  Coverage::Counts flushed_;

  std::mutex floods_mutex_;
  std::deque<Flood> floods_;
  std::map<uint32_t, std::shared_ptr<const records::SiteGroups>> site_groups_;  // By first site.
  alignas(64) std::atomic<bool> has_floods_ = false;

  mutable std::mutex problems_mutex_;
  std::map<records::Problem, std::set<std::string>> problems_;

  std::thread thread_;
};

}  // namespace nanscope::runtime
