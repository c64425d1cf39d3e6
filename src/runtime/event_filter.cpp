#include "runtime/event_filter.h"

#include <algorithm>
#include <bit>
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
    const size_t cells_before = place->kept_cells.size();
    for (auto sightings = place->open.rbegin(); sightings != place->open.rend(); ++sightings) {
      if (sightings->kept || is_news(*place, *sightings)) keep(*place, *sightings, news);
    }
    new_cell |= place->kept_cells.size() > cells_before;
  }
  if (new_cell) catch_up(news);
  unflushed_.merge(touched);
  return in_order(std::move(news));
}

News EventFilter::settle() {
  News news;
  for (auto& [key, place] : places_) {
    while (!place.open.empty()) close_oldest(place, news);
  }
  return in_order(std::move(news));
}

News EventFilter::flush() {
  News news;
  for (Place* place : std::exchange(unflushed_, {})) {
    for (auto sightings = place->open.rbegin(); sightings != place->open.rend(); ++sightings) {
      const auto is_kept_twin = [&](const Sightings& other) { return other.kept && other.cells == sightings->cells; };
      if (sightings->kept || place->last_with.contains(sightings->cells)) continue;
      if (place->last_with.size() < kMostSets && std::ranges::none_of(place->open, is_kept_twin)) {
        keep(*place, *sightings, news);
      }
    }
  }
  return in_order(std::move(news));
}

News EventFilter::finish() {
  News news;
  for (auto& [key, place] : places_) {
    while (!place.open.empty()) close_oldest(place, news);
    for (auto& [cells, sightings] : place.last_with) keep(place, sightings, news);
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
  } else if (uint32_t& count = sightings.events[index].event.count; record.event.count > count) {
    count = record.event.count;
    sightings.unwritten[index] = true;
  }
}

// The launch may still be running, so part of a known set is no news yet.
bool EventFilter::is_news(const Place& place, const Sightings& sightings) {
  const auto covers = [&](const auto& cells) { return std::ranges::includes(cells, sightings.cells); };
  if (place.last_with.size() >= kMostSets) return !covers(place.kept_cells);
  return std::ranges::none_of(place.last_with, [&](const auto& known) { return covers(known.first); }) &&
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
    place.kept_cells.insert(sightings.cells[i]);
  }
}

void EventFilter::close_oldest(Place& place, News& news) {
  Sightings sightings = std::move(place.open.back());
  place.open.pop_back();
  const auto known = place.last_with.find(sightings.cells);
  const bool new_set = known == place.last_with.end() && place.last_with.size() < kMostSets;
  if (sightings.kept || new_set || is_news(place, sightings)) keep(place, sightings, news);
  if (known != place.last_with.end()) {
    known->second = std::move(sightings);
  } else if (new_set) {
    Cells cells = sightings.cells;
    place.last_with.emplace(std::move(cells), std::move(sightings));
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
  if (place.open.size() == kOpenLaunches) close_oldest(place, news);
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
