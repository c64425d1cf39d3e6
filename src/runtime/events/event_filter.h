// Keeps the record file bounded, by holding back launches that would tell the report nothing new.
//
// A masked softmax publishes the same few counters in each of a million launches, and a diverged run does so in every
// kernel. The report works out a value's fate from the counters that one launch saw together, so a launch is kept or
// dropped whole. It is news if no kept launch of the same twin, from the same place on the host, had its set of
// counters, or if a trail in it has a start that is new to its counter. Where the sets are too many, pairs of counters
// stand for them. Kept besides are each place's 1st, 2nd, 4th, 8th... launch, and the last with each set, which has the
// largest counts.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "records/records.h"
#include "runtime/events/counter_pairs.h"
#include "runtime/events/launch_log.h"

namespace nanscope::runtime {

struct Arrival {
  records::Event event{};
  Launch launch;                           // Its number is 0 if it is not known.
  std::optional<uint32_t> shared_counter;  // What it counts as, if it stands for a group of sites.
  bool is_in_group = false;                // If so, an earlier twin has had this exception.
};

// What to write: the launches, then the events.
struct News {
  std::vector<Launch> launches;
  std::vector<records::EventRecord> events;
};

class EventFilter {
 public:
  // The sets that one place remembers whole.
  static constexpr size_t kMostSets = 64;
  // The launches of one place that can still be joined by more of their events, and how many more all places may have
  // between them. That is twice as many kernels as a GPU runs at once.
  static constexpr size_t kOpenLaunches = 8;
  static constexpr size_t kMoreOpenLaunches = 256;

  // A launch's events may come over many calls.
  News take(std::span<const Arrival> arrivals, uint64_t time_ns);
  // For when every launch so far has ended: what was held back in case more events came.
  News settle();
  // That, and what was held back in case a later launch replaced it.
  News finish();
  // As settle(), but they stay open, and those that only repeat a set stay held back.
  News flush();

 private:
  using Counters = std::vector<uint32_t>;  // Sorted.

  struct LaunchEvents {
    Launch launch;
    Counters counters;
    std::vector<records::EventRecord> events;  // For each counter: its first event, with the largest count.
    std::vector<bool> unwritten;               // For each counter.
    bool kept = false;
    bool announced = false;
    bool has_grown = false;  // Since it was last asked whether it is news.
  };

  struct Place {
    uint64_t launches = 0;
    std::list<LaunchEvents> open;                // The one last heard from comes first.
    std::map<Counters, LaunchEvents> last_with;  // For each set that was kept.
    std::optional<LaunchEvents> last;            // The latest with any other set.
    std::optional<CounterPairs> pairs;           // Of all kept launches, once `last_with` is full.
    std::map<uint32_t, uint32_t> kept_trails;    // By counter.
  };

  static void add(LaunchEvents& seen, uint32_t counter, const records::EventRecord& record);
  static bool is_news(const Place& place, const LaunchEvents& seen);
  static void keep(Place& place, LaunchEvents& seen, News& news);
  static void keep_if_new_set(Place& place, LaunchEvents& seen, News& news);
  static void close_oldest(Place& place, News& news);
  LaunchEvents& open(Place& place, const Launch& launch, News& news);
  void close_all(News& news);
  void catch_up(News& news);

  std::map<std::pair<uint32_t, uint64_t>, Place> places_;
  std::deque<Place*> crowded_;  // A place for each launch that it has open beyond kOpenLaunches.
  std::set<Place*> unflushed_;
  int catch_ups_ = 0;
};

}  // namespace nanscope::runtime
