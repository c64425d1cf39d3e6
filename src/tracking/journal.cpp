#include "tracking/journal.h"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <limits>
#include <utility>

#include "support/threads.h"

namespace nanscope::tracking {
namespace {

constexpr size_t kBatch = 256;
// So few take less time than waking the thread.
constexpr size_t kFewActivities = 16;
constexpr size_t kMostEvents = 1U << 18U;
// Only kernels that run at the same time can publish out of order.
constexpr uint64_t kLeastDistance = 256;
// The thread looks each time that the device has come so many launches further.
constexpr uint64_t kStride = 32;
// Threads that launch into one stream at the same time may be numbered out of order.
constexpr uint64_t kMostMisnumbered = 16;
constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

bool awaits_bytes(const Activity& activity) {
  const auto is_pending = [](const std::shared_ptr<const Look>& look) {
    return look && look->state == Look::State::Pending;
  };
  if (const auto* download = std::get_if<Downloaded>(&activity)) return is_pending(download->look);
  if (const auto* upload = std::get_if<Uploaded>(&activity)) return is_pending(upload->look);
  const auto* update = std::get_if<ScaleUpdated>(&activity);
  return update != nullptr && (is_pending(update->scale) || is_pending(update->found_overflow));
}

}  // namespace

// A launch starts only once those before it in its stream have ended, and their events come before its own.
size_t count_ended(const std::deque<Activity>& activities, uint64_t started_launch) {
  uint64_t stream = 0;
  size_t ended = 0;
  for (size_t index = 0; index < activities.size(); ++index) {
    const auto* launch = std::get_if<Launched>(&activities[index]);
    if (launch == nullptr) continue;
    if (launch->stream == 0 || (stream != 0 && launch->stream != stream)) break;
    stream = launch->stream;
    if (launch->stamp.launch == started_launch) return ended;
    if (!launch->may_start_early && launch->stamp.launch + kMostMisnumbered <= started_launch) ended = index;
  }
  return 0;
}

Journal::Journal(records::Writer& writer, TrackingOptions options, std::function<void(const std::string&)> notice)
    : writer_(writer),
      notice_(std::move(notice)),
      tracker_(writer, options),
      thread_(start_without_signals([this] { run(); })) {}

Journal::~Journal() {
  std::unique_lock lock(mutex_);
  is_closed_ = is_destroyed_ = true;
  wake_locked();
  lock.unlock();
  thread_.join();
}

void Journal::add(Activity&& activity) {
  if (is_closed_.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(mutex_);
  incoming_.push_back(std::move(activity));
  const uint64_t added = added_.load(std::memory_order_relaxed) + 1;
  added_.store(added, std::memory_order_release);
  if (added % kBatch != 0 || !is_overdue()) return;
  wake_locked();
  lock.unlock();
  if (added_ - taken_ <= kMostActivities + kSafeDistance && event_count_ <= 2 * kMostEvents) return;
  const std::scoped_lock helping(tracker_mutex_);
  guarded([this] { advance(0, kNever); });
}

void Journal::add(const records::EventRecord& event) {
  if (is_closed_ || event.launch == 0) return;
  const std::scoped_lock lock(events_mutex_);
  if (event.launch <= taken_launch_) {
    if (late_.empty() || late_.back() != event.launch) late_.push_back(event.launch);
    const std::scoped_lock waking(mutex_);
    return wake_locked();
  }
  newest_event_launch_ = std::max(newest_event_launch_.load(), event.launch);
  Events& events = events_[event.launch];
  const auto known =
      std::ranges::lower_bound(events, event.event.counter, {}, [](const auto& e) { return e.event.counter; });
  if (known != events.end() && known->event.counter == event.event.counter) {
    known->event.count = merged_count(known->event, event.event);
  } else {
    events.insert(known, event);
    ++event_count_;
  }
  if (event.launch < announced_launch_ + kStride) return;
  announced_launch_ = event.launch;
  const std::scoped_lock waking(mutex_);
  has_device_moved_ = true;
  wanted_.notify_one();
}

// Whether the oldest activity should be taken without a wait's word that it has ended.
bool Journal::is_overdue() const {
  const uint64_t distance = event_count_ > kMostEvents ? kLeastDistance : kSafeDistance;
  const uint64_t taken = taken_;
  return added_ - taken > kMostActivities || newest_event_launch_ > taken_launch_ + distance;
}

void Journal::take_incoming() {
  std::unique_lock lock(mutex_);
  incoming_.swap(spare_);
  lock.unlock();
  std::ranges::move(spare_, std::back_inserter(activities_));
  spare_.clear();
}

Events Journal::take_events(uint64_t launch) {
  const std::scoped_lock lock(events_mutex_);
  taken_launch_ = std::max(taken_launch_.load(), launch);
  auto events = events_.extract(launch);
  if (!events) return {};
  has_values_ = true;  // Until the tracker says otherwise.
  event_count_ -= events.mapped().size();
  return std::move(events.mapped());
}

void Journal::advance(uint64_t position, uint64_t patient_from) {
  for (take_incoming(); !activities_.empty() && !is_closed_; activities_.pop_front(), ++taken_) {
    Activity& activity = activities_.front();
    const bool is_due = (taken_ < position && (taken_ < patient_from || !awaits_bytes(activity))) ||
                        std::holds_alternative<Listed>(activity);
    if (!is_due && !is_overdue()) break;
    const auto* launch = std::get_if<Launched>(&activity);
    tracker_.take(activity, launch != nullptr ? take_events(launch->stamp.launch) : Events{});
  }
  has_values_ = tracker_.has_values();
  std::unique_lock lock(events_mutex_);
  const std::vector<uint64_t> late = std::exchange(late_, {});
  lock.unlock();
  for (const uint64_t launch : late) tracker_.note_late(launch);
  if (!late.empty())
    notice_("some launches ended too late to be followed through memory, so their links rest on order");
}

void Journal::guarded(const std::function<void()>& work) {
  if (is_closed_) return;
  try {
    work();
    if (tracker_.take_question()) has_question_ = true;
  } catch (const std::exception& error) {
    abandon();
    notice_(std::string("later values are not followed through memory, so their links rest on order: ") + error.what());
  }
}

void Journal::follow_what_is_done() {
  const std::scoped_lock working(tracker_mutex_);
  std::unique_lock lock(mutex_);
  const uint64_t position = done_;
  const uint64_t patient_from = done_before_;
  lock.unlock();
  guarded([&] {
    advance(position, patient_from);
    record();
  });
}

void Journal::record() {
  tracker_.record();
  recorded_launch_ = taken_launch_.load();
}

// This leaves the program's next wait little to do. The open ways change all through a step, so they are seldom
// written.
void Journal::follow_behind_device() {
  const std::scoped_lock working(tracker_mutex_);
  guarded([this] {
    take_incoming();
    advance(taken_ + count_ended(activities_, newest_event_launch_), 0);
    if (taken_launch_ > recorded_launch_ + kSafeDistance) record();
  });
}

void Journal::run() {
  pthread_setname_np(pthread_self(), "nanscope-memory");
  std::unique_lock lock(mutex_);
  while (!is_destroyed_) {
    wanted_.wait(lock, [this] { return is_wanted_ || has_device_moved_; });
    const bool is_wanted = std::exchange(is_wanted_, false);
    if (!is_wanted) has_device_moved_ = false;
    lock.unlock();
    is_wanted ? follow_what_is_done() : follow_behind_device();
    lock.lock();
  }
}

void Journal::note_done(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  if (position > done_) done_before_ = std::exchange(done_, position);
}

void Journal::note_wait(uint64_t position) {
  const bool has_stakes = event_count_ != 0 || has_values_;
  if (has_stakes) {
    add(Waited{});
    if (added_ == position + 1) ++position;  // No other thread has come between.
  }
  const uint64_t taken = taken_;
  const uint64_t backlog = added_ - taken;
  // A report would judge by order an event that is in the file before its launch has been followed.
  if (has_stakes && (backlog <= kFewActivities || writer_.newest_launch() > recorded_launch_))
    return catch_up(position);
  if (has_stakes || backlog >= kBatch) return catch_up_soon(position);
  note_done(position);
}

void Journal::catch_up(uint64_t position) {
  note_done(position);
  follow_what_is_done();
}

void Journal::catch_up_soon(uint64_t position) {
  note_done(position);
  const std::scoped_lock lock(mutex_);
  wake_locked();
}

bool Journal::may_hold_values(Range range, uint64_t position) {
  if (event_count_ == 0 && !has_values_) return false;
  catch_up(position);
  const std::scoped_lock working(tracker_mutex_);
  return taken_ != position || tracker_.may_hold_values(range);
}

void Journal::wake_locked() {
  is_wanted_ = true;
  wanted_.notify_one();
}

void Journal::review(uint64_t position, const DeviceReader& read) {
  const std::scoped_lock working(tracker_mutex_);
  guarded([&] {
    advance(position, kNever);
    tracker_.review(read);
  });
}

bool Journal::is_at_stake(uint64_t first_launch, uint64_t last_launch) {
  const std::scoped_lock working(tracker_mutex_);
  return tracker_.is_at_stake(first_launch, last_launch);
}

void Journal::locate_poison(const DeviceReader& read) {
  const std::scoped_lock working(tracker_mutex_);
  if (taken_ == added_) guarded([&] { tracker_.locate_poison(read); });
}

void Journal::start_over() {
  const std::scoped_lock working(tracker_mutex_);
  guarded([this] { tracker_.start_over(); });
}

void Journal::note_death() {
  const std::scoped_lock working(tracker_mutex_);
  take_incoming();
  // What comes after the last event may never have run, and would seem to mask or overwrite values.
  const auto has_started = [this](const Activity& activity) {
    const auto* launch = std::get_if<Launched>(&activity);
    return launch != nullptr && launch->stamp.launch <= newest_event_launch_;
  };
  const auto started = activities_.rend() - std::ranges::find_if(activities_.rbegin(), activities_.rend(), has_started);
  guarded([&] {
    advance(taken_ + static_cast<uint64_t>(started), kNever);
    tracker_.note_death();
    if (tracker_.is_poisoned()) name_poisoned_arguments();
  });
  abandon();
}

// Which launch died is not known, only that it had not been seen to end.
void Journal::name_poisoned_arguments() {
  const auto launches =
      std::ranges::count_if(activities_, [](const Activity& one) { return std::holds_alternative<Launched>(one); });
  for (Activity& activity : activities_) {
    if (const auto* launch = std::get_if<Launched>(&activity)) tracker_.suspect_of_death(*launch, launches == 1);
    tracker_.take_layout(activity);
  }
}

void Journal::finish() {
  review(position(), nullptr);
  const std::scoped_lock working(tracker_mutex_);
  abandon();
}

}  // namespace nanscope::tracking
