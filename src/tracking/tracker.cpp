#include "tracking/tracker.h"

#include <algorithm>
#include <utility>

#include "tracking/evidence.h"

namespace nanscope::tracking {
namespace {

std::optional<float> number_in(const std::shared_ptr<const Look>& look) {
  return look && look->is_taken() ? std::optional(look->first_float) : std::nullopt;
}

}  // namespace

Tracker::Tracker(records::Writer& writer, TrackingOptions options)
    : writer_(writer), memory_(options.is_poisoned), flow_(memory_, verdicts_, training_, options.judges_comparisons) {
  ways_.write_progress(progress_);
}

void Tracker::take(Activity& activity, Events events) {
  const bool goes_on = !std::holds_alternative<Freed>(activity) && !std::holds_alternative<Waited>(activity) &&
                       !std::holds_alternative<Listed>(activity);
  if (goes_on) {
    release_freed();
    memory_.tick();
  }
  std::visit(
      [&]<class T>(T& one) {
        if constexpr (std::is_same_v<T, Launched>) {
          apply(one, std::move(events));
        } else {
          apply(one);
        }
      },
      activity);
  verdicts_.close_ended();
}

void Tracker::apply(Launched& launch, Events events) {
  const KernelFacts& kernel = *launch.stamp.kernel;
  launch.stamp.turns = training_.count_launch(launch.stamp, !events.empty());
  if (launch.step_wish) step_log_.note_wish(launch.stamp, std::move(launch.step_wish));
  if (const auto& sites = kernel.sites(); sites && !events.empty()) {
    if (!kernel.strands) kernel.strands = std::make_shared<StrandCache>(records::Reader(writer_.path()).load(*sites));
    if (const records::SiteGroups* groups = kernel.site_groups()) {
      groups->complete(events);
      std::ranges::sort(events, {}, [](const records::EventRecord& record) { return record.event.counter; });
    }
    const Strands& strands = kernel.strands->read(kernel.footprint(), events);
    for (const records::EventRecord& record : events) {
      const uint32_t counter = record.event.counter;
      if (has_trail(record.event)) continue;  // No finding starts at such a site.
      step_log_.note_event(launch.stamp, counter, std::ranges::count(strands.consequences, counter) == 0);
    }
    flow_.run(launch, std::make_shared<const Events>(std::move(events)), &strands);
  } else {
    if (!events.empty()) note_late(launch.stamp.launch);
    flow_.run(launch, nullptr, nullptr);
  }
  if (kernel.purpose() == Purpose::UpdatesScale && launch.stamp.caller.in_graph)
    training_.end_step(std::nullopt, std::nullopt);
  progress_.through = std::max(progress_.through, launch.stamp.launch);
}

void Tracker::note_late(uint64_t launch) {
  progress_.first_late = progress_.first_late == 0 ? launch : std::min(progress_.first_late, launch);
  progress_.last_late = std::max(progress_.last_late, launch);
}

void Tracker::apply(const ScaleUpdated& update) {
  const std::optional<float> found = number_in(update.found_overflow);
  training_.end_step(found ? std::optional(*found != 0) : std::nullopt, number_in(update.scale));
}

void Tracker::apply(const Allocated& allocation) { memory_.allocate(allocation); }

void Tracker::apply(const Listed& listed) { elements_.take(listed, memory_); }

void Tracker::apply(const Freed& freed) {
  if (!verdicts_.has_roots()) return memory_.free(freed);
  freed_.push_back(freed);
  if (freed.is_pooled) return;
  for (Buffer* buffer : memory_.holders()) buffer->is_gone |= freed.range.contains(buffer->range.address);
}

void Tracker::release_freed() {
  for (const Freed& freed : freed_) {
    if (Buffer* buffer = memory_.find(freed.range.address)) drop(*buffer, freed.range, Outcome::Freed, {});
    memory_.free(freed);
  }
  freed_.clear();
}

bool Tracker::may_hold_values(Range range) {
  return flow_.strays().front() || flow_.strays().back() ||
         std::ranges::any_of(memory_.overlapping(range), [](const Buffer* buffer) { return !buffer->held.empty(); });
}

bool Tracker::is_at_stake(uint64_t first_launch, uint64_t last_launch) const {
  const auto has_one = [&](const std::set<uint64_t>& starts) {
    return starts.lower_bound(first_launch) != starts.upper_bound(last_launch);
  };
  return has_one(ways_.harmful_starts()) || has_one(verdicts_.undecided_starts());
}

void Tracker::apply(const Waited& /*wait*/) {
  if (!has_values()) return;
  for (Buffer* buffer : memory_.holders()) {
    for (Held& held : buffer->held) held.is_exposed |= buffer->is_host_visible && held.value.doubt == Doubt::Seen;
  }
}

bool Tracker::is_left(const Buffer& buffer, const Held& held, bool is_under_review) {
  const Root& root = *held.value.root;
  if (!held.value.way || buffer.kind == Buffer::Kind::Spare || root.is_skipped) return false;
  // Libraries compute with the padding of their workspaces, and leave the results there.
  if (root.is_poison && !buffer.is_host_visible) return false;
  const bool is_gap =
      root.is_padding || root.source == Source::Unwritten || (root.is_tested && root.source == Source::Host);
  if (held.is_read && (!held.circulates || is_gap)) return false;
  // The scaler has not had its turn.
  return !is_under_review || !training_.is_scaled_overflow(held.value);
}

void Tracker::look_again(Buffer& buffer, const DeviceReader& read) {
  for (Held& held : buffer.held) {
    if (!is_left(buffer, held, true) || held.is_exposed) continue;
    const Range range = where_to_look(buffer, held);
    const std::optional<std::vector<std::byte>> bytes = read(range);
    if (!bytes) continue;
    ByteScan scan;
    scan.add(*bytes);
    const Presence presence = presence_of(held, scan, range.address);
    if (presence == Presence::Present) held.value.doubt = Doubt::Seen;
    // The part that was not looked at may still hold it.
    if (presence == Presence::Absent) held.value.doubt = std::max(held.value.doubt, Doubt::Gated);
  }
}

void Tracker::set_open(Outcome outcome) {
  const bool is_under_review = outcome == Outcome::Left;
  std::vector<std::pair<Value, Outcome>> unread;
  for (const Buffer* buffer : memory_.holders()) {
    std::vector<Value> values;
    for (const Held& held : buffer->held) {
      if (held.value.doubt <= Doubt::Carried && is_left(*buffer, held, is_under_review)) values.push_back(held.value);
    }
    const Outcome own = is_under_review && buffer->is_host_visible ? Outcome::HostVisible : outcome;
    for (Value& value : verdicts_.likeliest(std::move(values))) unread.emplace_back(std::move(value), own);
  }
  progress_.open_ways = verdicts_.set_open(unread, !is_under_review || !training_.has_scaler());
  recorded_clock_ = memory_.clock();
}

void Tracker::record() {
  if (recorded_clock_ != memory_.clock()) set_open(Outcome::Undecided);
  step_log_.write(false);
  ways_.write_progress(progress_);
}

void Tracker::review(const DeviceReader& read) {
  training_.judge_step();
  for (Buffer* buffer : memory_.holders()) {
    if (read && !buffer->is_gone) look_again(*buffer, read);
  }
  set_open(Outcome::Left);
  verdicts_.write_the_rest();
  if (read) locate_poison(read);
  step_log_.write(true);
  ways_.write_progress(progress_);
}

void Tracker::note_death() {
  for (const Buffer* buffer : memory_.holders()) {
    for (const Held& held : buffer->held) {
      Root& root = *held.value.root;
      if (root.latest && !root.is_skipped && held.value.doubt <= Doubt::Carried)
        verdicts_.condemn(root, {root.latest, Outcome::AtDeath});
    }
  }
  review(nullptr);
}

void Tracker::start_over() {
  verdicts_.start_over();
  at_host_.clear();
  progress_.open_ways.clear();
  ways_.write_progress(progress_);
}

}  // namespace nanscope::tracking
