#include "host_stack/regions.h"

#include <pthread.h>

#include <algorithm>
#include <span>
#include <utility>

#include "host_stack/torch/autograd.h"

namespace nanscope::host_stack {
namespace {

uint32_t this_thread() {
  static std::atomic<uint32_t> threads = 0;
  constinit thread_local uint32_t number = 0;
  if (number == 0) number = ++threads;
  return number;
}

std::string shortened(std::string_view label) {
  if (label.size() <= Regions::kLongestLabel) return std::string(label);
  const auto continues_character = [](char byte) { return (static_cast<uint8_t>(byte) & 0xc0U) == 0x80U; };  // UTF-8.
  size_t end = Regions::kLongestLabel;
  while (end > 0 && continues_character(label[end])) --end;
  return std::string(label.substr(0, end)) + "...";
}

}  // namespace

uint64_t Regions::open_locked(std::string_view label, Reach reach, const void* domain) {
  if (open_.size() == kMostOpen) close_locked(open_.begin());
  open_.push_back(
      {.opened = ++clock_, .thread = this_thread(), .reach = reach, .domain = domain, .label = shortened(label)});
  time_for_launches_ = clock_;
  return clock_;
}

void Regions::close_locked(const Position& region) {
  region->closed = ++clock_;
  if (latest_launch_ >= region->opened) {
    if (closed_.size() == kMostClosed) closed_.pop_front();
    closed_.push_back(std::move(*region));
  }
  open_.erase(region);
  time_for_launches_ = open_.empty() ? 0 : clock_;
}

size_t Regions::depth_locked(const void* domain) const {
  return std::ranges::count_if(open_, [&](const Region& region) { return region.is_on_stack(this_thread(), domain); });
}

uint64_t Regions::open(std::string_view label, Reach reach) {
  const std::scoped_lock lock(mutex_);
  return open_locked(label, reach, nullptr);
}

void Regions::close(uint64_t region) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::lower_bound(open_, region, {}, &Region::opened);
  if (found != open_.end() && found->opened == region) close_locked(found);
}

size_t Regions::push(std::string_view label, const void* domain) {
  const std::scoped_lock lock(mutex_);
  open_locked(label, Reach::OwnThread, domain);
  return depth_locked(domain) - 1;
}

std::optional<size_t> Regions::pop(const void* domain) {
  const std::scoped_lock lock(mutex_);
  const auto top = std::find_if(open_.rbegin(), open_.rend(),
                                [&](const Region& region) { return region.is_on_stack(this_thread(), domain); });
  if (top == open_.rend()) return std::nullopt;
  close_locked(std::prev(top.base()));
  return depth_locked(domain);
}

RegionStamp Regions::stamp() {
  const uint64_t time = time_for_launches_;
  if (time == 0) return {};
  uint64_t latest = latest_launch_;
  while (latest < time && !latest_launch_.compare_exchange_weak(latest, time)) {
  }
  return {.time = time, .thread = this_thread(), .in_backward = current_autograd_node().has_value()};
}

std::vector<std::string> Regions::labels(RegionStamp stamp) const {
  if (stamp.time == 0) return {};
  const std::scoped_lock lock(mutex_);
  std::vector<const Region*> around;
  const auto add = [&](const Region& region) {
    if (region.opened <= stamp.time) around.push_back(&region);
  };
  std::ranges::for_each(open_, add);
  std::ranges::for_each(std::ranges::upper_bound(closed_, stamp.time, {}, &Region::closed), closed_.end(), add);

  const bool is_helper = std::ranges::none_of(
      around, [&](const Region* region) { return region->reach == Reach::Helpers && region->thread == stamp.thread; });
  std::erase_if(around, [&](const Region* region) {
    return region->thread != stamp.thread && !stamp.in_backward && region->reach != Reach::Process &&
           !(region->reach == Reach::Helpers && is_helper);
  });
  std::ranges::sort(around, {}, &Region::opened);

  std::vector<std::string> labels;
  for (const Region* region : std::span(around).last(std::min(around.size(), kMostLabels))) {
    labels.push_back(region->label);
  }
  return labels;
}

Regions& regions() {
  static Regions* const all = [] {
    auto* made = new Regions;
    // A data loader's forked workers open regions too.
    const auto unlock = [] { regions().mutex_.unlock(); };
    pthread_atfork([] { regions().mutex_.lock(); }, unlock, unlock);
    return made;
  }();
  return *all;
}

}  // namespace nanscope::host_stack
