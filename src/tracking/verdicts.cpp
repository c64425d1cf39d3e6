#include "tracking/verdicts.h"

#include <algorithm>
#include <utility>

namespace nanscope::tracking {
namespace {

constexpr size_t kMostCondemnedWays = 16;

bool is_told(const Root& root, const Way& way) {
  return std::ranges::count(root.condemned_ways, way->signature) > 0 ||
         root.condemned_ways.size() >= kMostCondemnedWays;
}

}  // namespace

std::shared_ptr<Root> Verdicts::begin(Root root) {
  root.number = ++last_number_;
  std::shared_ptr<Root> made(new Root(std::move(root)), [this](Root* ended) { ended_.emplace_back(ended); });
  roots_[made->number] = made.get();
  ended_.reserve(roots_.size());  // So that the deleter cannot throw.
  return made;
}

std::set<uint64_t> Verdicts::undecided_starts() const {
  std::set<uint64_t> starts;
  for (const auto& [number, root] : roots_) {
    if (root->latest && !root->is_condemned()) starts.insert(start_of(root->latest).stamp.launch);
    if (root->charge) starts.insert(start_of(root->charge->way).stamp.launch);
  }
  return starts;
}

bool Verdicts::stands(const Root& root) {
  if (!root.charge || root.is_skipped) return false;
  const Outcome outcome = root.charge->outcome;
  const bool is_swallow = outcome == Outcome::Swallowed || outcome == Outcome::MayBeSwallowed;
  return !is_swallow || !(root.is_tested || root.is_used_as_mask);
}

void Verdicts::write_excuse(const Root& root) {
  if (!root.latest || root.is_condemned()) return;
  if (root.excuse && root.excuse->way) return ways_.write(root, *root.excuse);
  ways_.write(root, {root.latest, root.excuse ? root.excuse->outcome : Outcome::Freed});
}

void Verdicts::close_ended() {
  for (const std::unique_ptr<Root>& root : ended_) {
    roots_.erase(root->number);
    if (const std::optional<Verdict>& charge = root->charge; charge && stands(*root)) {
      condemn(*root, *charge);
    } else if (root->latest && !root->is_condemned() && (root->excuse || !root->is_merged)) {
      harmless_keys_.insert(root->key);
      write_excuse(*root);
    }
  }
  ended_.clear();
}

void Verdicts::see(const Value& value) {
  Root& root = *value.root;
  root.latest = value.way;
  if (const auto known = last_seen_.find(root.key); known != last_seen_.end()) known->second.latest = value.way;
}

void Verdicts::excuse(const Value& value, Outcome reason, const Stamp& at) {
  std::optional<Verdict>& best = value.root->excuse;
  if (!best || reason > best->outcome || (!best->way && value.way)) best = {value.way, reason, at};
}

void Verdicts::charge(const Value& value, Outcome outcome, const Stamp& at) {
  std::optional<Verdict>& worst = value.root->charge;
  if (value.way && (!worst || outcome > worst->outcome)) worst = {value.way, outcome, at};
}

void Verdicts::condemn(const Value& value, Outcome outcome, const Stamp& at) {
  if (value.way) condemn(*value.root, {value.way, outcome, at});
}

void Verdicts::condemn(Root& root, const Verdict& verdict) {
  ways_.write(root, verdict);
  if (verdict.outcome < Outcome::Unfollowed) return;
  if (!is_told(root, verdict.way)) root.condemned_ways.push_back(verdict.way->signature);
  last_seen_.try_emplace(root.key, root);
}

std::vector<Value> Verdicts::likeliest(std::vector<Value> values) const {
  const auto has_record = [this](const Value& value) {
    return value.root->is_tested || harmless_keys_.contains(value.root->key);
  };
  if (!std::ranges::all_of(values, has_record)) std::erase_if(values, has_record);
  return values;
}

std::vector<uint32_t> Verdicts::set_open(std::span<const std::pair<Value, Outcome>> unread,
                                         bool keeps_charges_of_overflows) {
  open_.clear();
  for (const auto& [value, outcome] : unread) {
    if (!is_told(*value.root, value.way)) open_.emplace_back(value.root->number, Verdict{value.way, outcome});
  }
  for (const auto& [number, root] : roots_) {
    const std::optional<Verdict>& charge = root->charge;
    if (charge && stands(*root) && !is_told(*root, charge->way) && (keeps_charges_of_overflows || !root->is_overflow))
      open_.emplace_back(number, *charge);
  }
  std::set<uint32_t> numbers;
  for (const auto& [number, verdict] : open_) numbers.insert(ways_.write_open(*roots_.at(number), verdict));
  return {numbers.begin(), numbers.end()};
}

void Verdicts::write_the_rest() {
  std::set<uint64_t> open;
  for (const auto& [number, verdict] : open_) open.insert(number);
  for (const auto& [number, root] : roots_) {
    if (!open.contains(number)) {
      write_excuse(*root);
    } else if (root->latest) {
      ways_.write(*root, {root->latest, Outcome::LastSeen});
    }
  }
  for (auto& [key, root] : last_seen_) {
    if (root.latest) ways_.write(root, {std::exchange(root.latest, nullptr), Outcome::LastSeen});
  }
}

void Verdicts::start_over() {
  for (const auto& [number, verdict] : std::exchange(open_, {})) {
    const auto root = roots_.find(number);
    if (root == roots_.end()) continue;
    condemn(*root->second, verdict);
    root->second->charge.reset();
  }
  ways_.start_over();
}

}  // namespace nanscope::tracking
