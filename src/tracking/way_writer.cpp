#include "tracking/way_writer.h"

#include <algorithm>
#include <tuple>

#include <boost/container_hash/hash.hpp>

namespace nanscope::tracking {
namespace {

// For one start and one outcome. More would only add consequences to a finding that has enough.
constexpr size_t kMostWaysOfStart = 8;

records::Hop stored_form(const Stamp& stamp) {
  records::Hop hop{.launch = stamp.launch, .context = stamp.caller.context()};
  if (!stamp.kernel) return hop;
  const records::KernelRecord& stores = stamp.kernel->stores();
  hop.kernel = stores.name;
  if (stamp.store < stores.sites.size()) hop.stack = stores.stacks[stores.sites[stamp.store].stack];
  return hop;
}

records::Hop stored_form(const Hop& hop) {
  records::Hop stored = stored_form(hop.stamp);
  stored.what = hop.what;
  stored.basis = hop.basis;
  stored.counter = hop.counter;
  stored.left_out = hop.left_out;
  return stored;
}

void describe_unseen_start(const Root& root, const Stamp& start, records::WayRecord& way) {
  const records::KernelRecord& stores = start.kernel->stores();
  way.unseen_class = root.unseen_class;
  way.unseen_format = root.unseen_format;
  way.sm = stores.sm;
  way.store_word = stores.sites.at(start.store).word;
  way.store_offset = stores.sites.at(start.store).offset;
}

}  // namespace

void WayWriter::write(const Root& root, const Verdict& verdict) { write_once(root, verdict, false); }

uint32_t WayWriter::write_open(const Root& root, const Verdict& verdict) { return write_once(root, verdict, true); }

uint32_t WayWriter::write_once(const Root& root, const Verdict& verdict, bool is_open) {
  const uint64_t last_launch = verdict.outcome == Outcome::LastSeen ? verdict.way->stamp.launch : 0;
  const uint64_t start =
      boost::hash_value(std::tuple(root.key, verdict.way->start_place, verdict.outcome, is_open, last_launch));
  const uint64_t key = boost::hash_value(std::pair(start, verdict.way->signature));
  if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
  std::vector<uint32_t>& siblings = ways_of_start_[start];
  if (siblings.size() >= kMostWaysOfStart) return siblings.front();
  const uint32_t number = numbers_[key] = siblings.emplace_back(++last_number_);

  records::WayRecord way{.number = is_open ? number : 0,
                         .value = root.number,
                         .outcome = verdict.outcome,
                         .source = root.source,
                         .source_place = stored_form(root.source_place),
                         .end = stored_form(verdict.at)};
  for (const Hop* hop = verdict.way.get(); hop != nullptr; hop = hop->before.get()) {
    way.hops.push_back(stored_form(*hop));
    if (hop->events) write_events(*hop);
    steps_.note_named(hop->stamp, hop->counter);
    if (!hop->events && !hop->before) describe_unseen_start(root, hop->stamp, way);
  }
  std::ranges::reverse(way.hops);
  if (!is_open && verdict.outcome >= Outcome::Unfollowed) harmful_starts_.insert(way.hops.front().launch);
  elements_.note(root, verdict.outcome);
  writer_.write(std::move(way));
  return number;
}

// The collector holds back launches that only repeat others, and this may be one.
void WayWriter::write_events(const Hop& hop) {
  if (!written_launches_.insert(hop.stamp.launch).second) return;
  writer_.write(records::LaunchRecord{hop.stamp.launch, hop.stamp.time_ns, hop.stamp.caller.context()});
  writer_.write(*hop.events);
}

void WayWriter::write_progress(const records::ProgressRecord& progress) {
  if (progress_) {
    records::ProgressRecord as_before = progress;
    if (writer_.newest_launch() <= progress_->through) as_before.through = progress_->through;
    if (as_before == *progress_) return;
  }
  writer_.write(progress_.emplace(progress));
}

void WayWriter::start_over() {
  numbers_.clear();
  ways_of_start_.clear();
  written_launches_.clear();
}

}  // namespace nanscope::tracking
