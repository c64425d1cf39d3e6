#include "runtime/events/event_filter.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <set>
#include <utility>

namespace nanscope::runtime {
namespace {

constexpr int kMostCatchUps = 64;

News in_order(News news) {
  std::ranges::sort(news.events, {}, [](const records::EventRecord& record) {
    return std::pair(record.time_ns, record.event.sequence);
  });
  return news;
}

}  // namespace

News EventFilter::take(std::span<const Arrival> arrivals, uint64_t time_ns) {
  News news;
  std::set<Place*> touched;
  bool new_counter = false;
  for (const auto& [event, launch, shared_counter, is_in_group] : arrivals) {
    Place& place = places_[{launch.first_site, launch.caller.place()}];
    touched.insert(&place);
    const uint32_t counter = shared_counter.value_or(event.counter);
    new_counter |= !is_in_group && !place.kept_trails.contains(counter);
    LaunchEvents& seen = open(place, launch, news);
    add(seen, counter, {.event = event, .launch = launch.number, .time_ns = time_ns});
  }
  for (Place* place : touched) {
    for (auto seen = place->open.rbegin(); seen != place->open.rend(); ++seen) {
      if (!std::exchange(seen->has_grown, false)) continue;
      if (seen->kept || is_news(*place, *seen)) keep(*place, *seen, news);
    }
  }
  if (new_counter) catch_up(news);
  unflushed_.merge(touched);
  return in_order(std::move(news));
}

News EventFilter::flush() {
  News news;
  for (Place* place : std::exchange(unflushed_, {})) {
    auto seen = place->open.begin();
    for (size_t n = 0; n < std::min(place->open.size(), kOpenLaunches); ++n) keep_if_new_set(*place, *seen++, news);
  }
  return in_order(std::move(news));
}

News EventFilter::settle() {
  News news;
  close_all(news);
  return in_order(std::move(news));
}

News EventFilter::finish() {
  News news;
  close_all(news);
  for (auto& [key, place] : places_) {
    for (auto& [counters, seen] : place.last_with) keep(place, seen, news);
    if (place.last) keep(place, *place.last, news);
  }
  return in_order(std::move(news));
}

void EventFilter::add(LaunchEvents& seen, uint32_t counter, const records::EventRecord& record) {
  const auto position = std::ranges::lower_bound(seen.counters, counter);
  const auto index = position - seen.counters.begin();
  if (position == seen.counters.end() || *position != counter) {
    seen.counters.insert(position, counter);
    seen.events.insert(seen.events.begin() + index, record);
    seen.unwritten.insert(seen.unwritten.begin() + index, true);
  } else if (records::Event& known = seen.events[index].event; merged_count(known, record.event) != known.count) {
    known.count = merged_count(known, record.event);
    seen.unwritten[index] = true;
  }
  seen.has_grown = true;
}

// The launch may still be running, so part of a known set is no news yet.
bool EventFilter::is_news(const Place& place, const LaunchEvents& seen) {
  const auto covers = [&](const auto& counters) { return std::ranges::includes(counters, seen.counters); };
  for (size_t i = 0; i < seen.counters.size(); ++i) {
    const auto kept = place.kept_trails.find(seen.counters[i]);
    if (kept == place.kept_trails.end() || (trail_of(seen.events[i].event) & ~kept->second) != 0) return true;
  }
  const bool is_known =
      place.pairs ? !place.pairs->has_new_pair(seen.counters)
                  : std::ranges::any_of(place.last_with, [&](const auto& known) { return covers(known.first); });
  return !is_known && std::ranges::none_of(
                          place.open, [&](const LaunchEvents& other) { return other.kept && covers(other.counters); });
}

void EventFilter::keep(Place& place, LaunchEvents& seen, News& news) {
  seen.kept = true;
  if (!std::exchange(seen.announced, true) && seen.launch.number != 0) {
    news.launches.push_back(seen.launch);
  }
  for (size_t i = 0; i < seen.counters.size(); ++i) {
    if (!seen.unwritten[i]) continue;
    seen.unwritten[i] = false;
    news.events.push_back(seen.events[i]);
    place.kept_trails[seen.counters[i]] |= trail_of(seen.events[i].event);
  }
}

// For a launch that is probably over. Part of a known set is then news too: a counter has come without its cause.
void EventFilter::keep_if_new_set(Place& place, LaunchEvents& seen, News& news) {
  if (seen.kept || place.last_with.contains(seen.counters)) return;
  if (place.pairs && !place.pairs->lacks_a_companion(seen.counters)) return;
  const auto stands_for_it = [&](const LaunchEvents& other) { return other.kept && other.counters == seen.counters; };
  if (std::ranges::none_of(place.open, stands_for_it)) keep(place, seen, news);
}

void EventFilter::close_oldest(Place& place, News& news) {
  LaunchEvents seen = std::move(place.open.back());
  place.open.pop_back();
  if (seen.kept || is_news(place, seen)) keep(place, seen, news);
  keep_if_new_set(place, seen, news);
  if (place.pairs && seen.kept) place.pairs->add(seen.counters);

  if (const auto known = place.last_with.find(seen.counters); known != place.last_with.end()) {
    known->second = std::move(seen);
  } else if (place.pairs) {
    place.last = std::move(seen);
  } else {
    Counters counters = seen.counters;
    place.last_with.emplace(std::move(counters), std::move(seen));
    if (place.last_with.size() < kMostSets) return;
    place.pairs.emplace();
    for (const auto& [set, last] : place.last_with) place.pairs->add(set);
  }
}

void EventFilter::close_all(News& news) {
  crowded_.clear();
  for (auto& [key, place] : places_) {
    while (!place.open.empty()) close_oldest(place, news);
  }
}

EventFilter::LaunchEvents& EventFilter::open(Place& place, const Launch& launch, News& news) {
  const auto found = std::ranges::find_if(place.open, [&](const LaunchEvents& seen) {
    return seen.launch.number == launch.number && seen.launch.grid_id == launch.grid_id;
  });
  if (found != place.open.end()) {
    place.open.splice(place.open.begin(), place.open, found);
    return place.open.front();
  }
  if (place.open.size() >= kOpenLaunches) {
    keep_if_new_set(place, *std::next(place.open.begin(), kOpenLaunches - 1), news);
    crowded_.push_back(&place);
  }
  if (crowded_.size() > kMoreOpenLaunches) {
    close_oldest(*crowded_.front(), news);
    crowded_.pop_front();
  }
  return place.open.emplace_front(LaunchEvents{.launch = launch, .kept = std::has_single_bit(++place.launches)});
}

// A new exception may follow from an old, recurring one. Its story should name the launches just before it.
void EventFilter::catch_up(News& news) {
  if (catch_ups_ == kMostCatchUps) return;
  const size_t events_before = news.events.size();
  for (auto& [key, place] : places_) {
    if (!place.open.empty()) keep(place, place.open.front(), news);
  }
  catch_ups_ += static_cast<int>(news.events.size() > events_before);
}

}  // namespace nanscope::runtime
