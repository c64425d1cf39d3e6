#include "tracking/journal.h"

#include <pthread.h>

#include <algorithm>
#include <exception>
#include <limits>
#include <utility>

#include "support/threads.h"

namespace nanscope::tracking {
namespace {

constexpr size_t kBatch = 256;
constexpr size_t kMostEvents = 1U << 18U;
// Only kernels that run at the same time can publish out of order.
constexpr uint64_t kLeastDistance = 256;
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

Journal::Journal(records::Writer& writer, bool judges_comparisons, std::function<void(const std::string&)> notice)
    : notice_(std::move(notice)),
      tracker_(writer, judges_comparisons),
      thread_(start_without_signals([this] { run(); })) {}

Journal::~Journal() {
  abandon();
  thread_.join();
}

void Journal::add(Activity activity) {
  if (is_closed_) return;
  std::unique_lock lock(mutex_);
  activities_.push_back(std::move(activity));
  added_.store(added_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  if (added_ % kBatch != 0 || !is_overdue_locked()) return;
  const bool is_far_behind = activities_.size() > kMostActivities + kSafeDistance || event_count_ > 2 * kMostEvents;
  wake_locked();
  lock.unlock();
  if (!is_far_behind) return;
  const std::scoped_lock helping(tracker_mutex_);
  guarded([this] { advance(0, kNever); });
}

void Journal::add(const records::EventRecord& event) {
  has_had_events_ = true;
  if (is_closed_ || event.launch == 0) return;
  const std::scoped_lock lock(mutex_);
  if (event.launch <= taken_launch_) {
    if (late_.empty() || late_.back() != event.launch) late_.push_back(event.launch);
    return wake_locked();
  }
  newest_event_launch_ = std::max(newest_event_launch_, event.launch);
  Events& events = events_[event.launch];
  const auto known =
      std::ranges::lower_bound(events, event.event.counter, {}, [](const auto& e) { return e.event.counter; });
  if (known != events.end() && known->event.counter == event.event.counter) {
    known->event.count = merged_count(known->event, event.event);
  } else {
    events.insert(known, event);
    ++event_count_;
  }
}

// Whether the oldest activity should be taken without a wait's word that it has ended.
bool Journal::is_overdue_locked() const {
  if (activities_.size() > kMostActivities) return true;
  const uint64_t distance = event_count_ > kMostEvents ? kLeastDistance : kSafeDistance;
  return !activities_.empty() && newest_event_launch_ > taken_launch_ + distance;
}

std::vector<Journal::Step> Journal::take_batch(uint64_t position, uint64_t patient_from) {
  std::vector<Step> batch;
  const std::scoped_lock lock(mutex_);
  while (!activities_.empty() && batch.size() < kBatch) {
    const uint64_t next = added_ - activities_.size();
    const bool is_due = next < position && (next < patient_from || !awaits_bytes(activities_.front()));
    if (!is_due && !is_overdue_locked()) break;
    Step& step = batch.emplace_back(Step{std::move(activities_.front())});
    activities_.pop_front();
    if (const auto* launch = std::get_if<Launched>(&step.activity)) {
      taken_launch_ = std::max(taken_launch_, launch->stamp.launch);
      if (auto events = events_.extract(launch->stamp.launch)) step.events = std::move(events.mapped());
      event_count_ -= step.events.size();
      if (!step.events.empty()) has_values_ = true;  // Until the tracker says otherwise.
    }
  }
  return batch;
}

void Journal::advance(uint64_t position, uint64_t patient_from) {
  for (std::vector<Step> batch; !(batch = take_batch(position, patient_from)).empty();) {
    for (Step& step : batch) tracker_.take(step.activity, std::move(step.events));
    has_values_ = tracker_.has_values();
  }
  std::unique_lock lock(mutex_);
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
  } catch (const std::exception& error) {
    abandon();
    notice_(std::string("later values are not followed through memory, so their links rest on order: ") + error.what());
  }
}

void Journal::run() {
  pthread_setname_np(pthread_self(), "nanscope-memory");
  std::unique_lock lock(mutex_);
  while (!is_closed_) {
    wanted_.wait(lock, [this] { return std::exchange(is_wanted_, false); });
    const uint64_t position = done_;
    const uint64_t patient_from = done_before_;
    lock.unlock();
    {
      const std::scoped_lock working(tracker_mutex_);
      guarded([&] {
        advance(position, patient_from);
        tracker_.record();
      });
    }
    lock.lock();
  }
}

void Journal::catch_up(uint64_t position, bool insists) {
  std::unique_lock lock(mutex_);
  if (position > done_) done_before_ = std::exchange(done_, position);
  const uint64_t patient_from = done_before_;
  if (!insists && events_.empty() && late_.empty() && !has_values_) {
    if (activities_.size() >= kBatch) wake_locked();
    return;
  }
  lock.unlock();
  const std::scoped_lock working(tracker_mutex_);
  guarded([&] {
    advance(position, patient_from);
    tracker_.expose();
    tracker_.record();
  });
}

void Journal::catch_up_soon(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  if (position > done_) done_before_ = std::exchange(done_, position);
  wake_locked();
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

void Journal::start_over() {
  const std::scoped_lock working(tracker_mutex_);
  guarded([this] { tracker_.start_over(); });
}

void Journal::note_death() {
  const std::scoped_lock working(tracker_mutex_);
  std::unique_lock lock(mutex_);
  // What comes after the last event may never have run, and would seem to mask or overwrite values.
  const auto has_started = [this](const Activity& activity) {
    const auto* launch = std::get_if<Launched>(&activity);
    return launch != nullptr && launch->stamp.launch <= newest_event_launch_;
  };
  const auto unsure =
      std::ranges::find_if(activities_.rbegin(), activities_.rend(), has_started) - activities_.rbegin();
  const uint64_t position = added_ - static_cast<uint64_t>(unsure);
  lock.unlock();
  guarded([&] {
    advance(position, kNever);
    tracker_.note_death();
  });
  abandon();
}

void Journal::abandon() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  activities_.clear();
  events_.clear();
  wake_locked();
}

void Journal::finish() {
  review(position(), nullptr);
  const std::scoped_lock working(tracker_mutex_);
  abandon();
}

}  // namespace nanscope::tracking
