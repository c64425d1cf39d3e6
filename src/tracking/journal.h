// Holds a program's activities, in the host's order, until the device has done them, and then gives them to the
// tracker.
//
// The host runs thousands of launches ahead, and a launch's events are all in only once it has ended. That is learnt at
// the program's own waits, or from an event of a later launch in its stream. Any thread may call it, and it calls no
// driver function.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tracking/tracker.h"

namespace nanscope::tracking {

// How many of the first activities are surely over, once that launch has published an event.
size_t count_ended(const std::deque<Activity>& activities, uint64_t started_launch);

class Journal {
 public:
  // A program that never waits is followed at this distance behind the device, and never lags more than the second.
  static constexpr uint64_t kSafeDistance = 1U << 13U;
  static constexpr size_t kMostActivities = 1U << 17U;

  // `notice` tells the user that links fall back to order.
  Journal(records::Writer& writer, TrackingOptions options, std::function<void(const std::string&)> notice);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  void add(Activity&& activity);
  void add(const records::EventRecord& event);
  // How many activities have been added.
  uint64_t position() const { return added_; }

  // For each of these, the device has done all activities before the position, and their events have been added.
  // The record file is up to date when this returns.
  void catch_up(uint64_t position);
  // It leaves the work to the journal's thread.
  void catch_up_soon(uint64_t position);
  // The program has waited for the device. It is held up only if the file has an event of a new kind.
  void note_wait(uint64_t position);
  bool may_hold_values(Range range, uint64_t position);
  // As catch_up, and then as in Tracker.
  void review(uint64_t position, const DeviceReader& read);
  // Looks in memory for the poison that kernels have met, if everything so far has been followed.
  void locate_poison(const DeviceReader& read);
  void start_over();
  bool is_at_stake(uint64_t first_launch, uint64_t last_launch);
  // As in Tracker. It takes no lock.
  bool take_question() { return has_question_.load(std::memory_order_relaxed) && has_question_.exchange(false); }
  // Follows the launches that are known to have started, and stops.
  void note_death();
  // Follows nothing more, since launches will never end. Their values stay errors.
  void abandon() { is_closed_ = true; }
  // Reviews all that has been added, and stops.
  void finish();

 private:
  void run();
  void follow_what_is_done();
  void follow_behind_device();
  void note_done(uint64_t position);
  bool is_overdue() const;
  void name_poisoned_arguments();
  void wake_locked();
  // These need the tracker's mutex. A copy from `patient_from` on is left until its bytes have been seen.
  void advance(uint64_t position, uint64_t patient_from);
  void guarded(const std::function<void()>& work);
  void record();
  void take_incoming();
  Events take_events(uint64_t launch);

  static constexpr size_t kCacheLine = 64;

  records::Writer& writer_;
  std::function<void(const std::string&)> notice_;

  // The mutexes are taken in this order. Each group has cache lines of its own, since a different thread writes it.
  alignas(kCacheLine) std::mutex tracker_mutex_;
  Tracker tracker_;
  std::deque<Activity> activities_;
  std::vector<Activity> spare_;  // Empty. It lends `incoming_` its room.
  std::atomic<uint64_t> taken_ = 0;
  std::atomic<uint64_t> recorded_launch_ = 0;
  std::atomic<bool> has_values_ = false;

  alignas(kCacheLine) std::mutex events_mutex_;
  std::map<uint64_t, Events> events_;  // By launch.
  std::vector<uint64_t> late_;
  uint64_t announced_launch_ = 0;  // The thread was last told that the device is here.
  std::atomic<uint64_t> taken_launch_ = 0;
  std::atomic<uint64_t> newest_event_launch_ = 0;
  std::atomic<size_t> event_count_ = 0;

  alignas(kCacheLine) std::mutex mutex_;  // Every launch takes it, so it is held only for moments.
  std::vector<Activity> incoming_;
  std::atomic<uint64_t> added_ = 0;
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> has_question_ = false;
  bool is_wanted_ = false;
  bool has_device_moved_ = false;
  bool is_destroyed_ = false;
  std::condition_variable wanted_;
  uint64_t done_ = 0;  // The position that the device is known to have reached, and the one before that.
  uint64_t done_before_ = 0;
  std::thread thread_;
};

}  // namespace nanscope::tracking
