#include "runtime/event_filter.h"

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
  for (const auto& [event, launch] : arrivals) {
    Place& place = places_[{launch.first_site, launch.stack, launch.node_stack}];
    touched.insert(&place);
    Sightings& sightings = open(place, launch, news);
    add(sightings, {.event = event, .launch = launch.number, .time_ns = time_ns});
  }
  bool new_cell = false;
  for (Place* place : touched) {
    const size_t cells_before = place->kept_trails.size();
    for (auto sightings = place->open.rbegin(); sightings != place->open.rend(); ++sightings) {
      if (!std::exchange(sightings->has_grown, false)) continue;
      if (sightings->kept || is_news(*place, *sightings)) keep(*place, *sightings, news);
    }
    new_cell |= place->kept_trails.size() > cells_before;
  }
  if (new_cell) catch_up(news);
  return in_order(std::move(news));
}

News EventFilter::settle() {
  News news;
  crowded_.clear();
  for (auto& [key, place] : places_) {
    while (!place.open.empty()) close_oldest(place, news);
    for (auto& [cells, sightings] : place.last_with) keep(place, sightings, news);
    if (place.last) keep(place, *place.last, news);
  }
  return in_order(std::move(news));
}

void EventFilter::add(Sightings& sightings, const records::EventRecord& record) {
  const auto position = std::ranges::lower_bound(sightings.cells, record.event.cell);
  const auto index = position - sightings.cells.begin();
  if (position == sightings.cells.end() || *position != record.event.cell) {
    sightings.cells.insert(position, record.event.cell);
    sightings.events.insert(sightings.events.begin() + index, record);
    sightings.unwritten.insert(sightings.unwritten.begin() + index, true);
  } else if (records::Event& known = sightings.events[index].event; merged_count(known, record.event) != known.count) {
    known.count = merged_count(known, record.event);
    sightings.unwritten[index] = true;
  }
  sightings.has_grown = true;
}

// The launch may still be running, so part of a known set is no news yet.
bool EventFilter::is_news(const Place& place, const Sightings& sightings) {
  const auto covers = [&](const auto& cells) { return std::ranges::includes(cells, sightings.cells); };
  const auto has_new_start = [&](const records::EventRecord& record) {
    const auto kept = place.kept_trails.find(record.event.cell);
    return kept == place.kept_trails.end() || (trail_of(record.event) & ~kept->second) != 0;
  };
  if (std::ranges::any_of(sightings.events, has_new_start)) return true;
  const bool is_known =
      place.pairs ? !place.pairs->has_new_pair(sightings.cells)
                  : std::ranges::any_of(place.last_with, [&](const auto& known) { return covers(known.first); });
  return !is_known &&
         std::ranges::none_of(place.open, [&](const Sightings& other) { return other.kept && covers(other.cells); });
}

void EventFilter::keep(Place& place, Sightings& sightings, News& news) {
  sightings.kept = true;
  if (!std::exchange(sightings.announced, true) && sightings.launch.number != 0) {
    news.launches.push_back(sightings.launch);
  }
  for (size_t i = 0; i < sightings.cells.size(); ++i) {
    if (!sightings.unwritten[i]) continue;
    sightings.unwritten[i] = false;
    news.events.push_back(sightings.events[i]);
    place.kept_trails[sightings.cells[i]] |= trail_of(sightings.events[i].event);
  }
}

// For a launch that is probably over. Part of a known set is then news too: a cell has come without its cause.
void EventFilter::keep_if_new_set(Place& place, Sightings& sightings, News& news) {
  if (sightings.kept || place.last_with.contains(sightings.cells)) return;
  if (place.pairs && !place.pairs->lacks_a_companion(sightings.cells)) return;
  const auto stands_for_it = [&](const Sightings& other) { return other.kept && other.cells == sightings.cells; };
  if (std::ranges::none_of(place.open, stands_for_it)) keep(place, sightings, news);
}

void EventFilter::close_oldest(Place& place, News& news) {
  Sightings sightings = std::move(place.open.back());
  place.open.pop_back();
  if (sightings.kept || is_news(place, sightings)) keep(place, sightings, news);
  keep_if_new_set(place, sightings, news);
  if (place.pairs && sightings.kept) place.pairs->add(sightings.cells);

  if (const auto known = place.last_with.find(sightings.cells); known != place.last_with.end()) {
    known->second = std::move(sightings);
  } else if (place.pairs) {
    place.last = std::move(sightings);
  } else {
    Cells cells = sightings.cells;
    place.last_with.emplace(std::move(cells), std::move(sightings));
    if (place.last_with.size() < kMostSets) return;
    place.pairs.emplace();
    for (const auto& [set, last] : place.last_with) place.pairs->add(set);
  }
}

EventFilter::Sightings& EventFilter::open(Place& place, const Launch& launch, News& news) {
  const auto found = std::ranges::find_if(place.open, [&](const Sightings& sightings) {
    return sightings.launch.number == launch.number && sightings.launch.grid_id == launch.grid_id;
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
  return place.open.emplace_front(Sightings{.launch = launch, .kept = std::has_single_bit(++place.launches)});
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
