#include "tools/precision/launch_losses.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "tools/precision/number.h"

namespace nanscope::precision {
namespace {

using arithmetic::Operation;

// A launch casts whole numbers only if nearly all its values are whole.
constexpr double kLeastWholeShare = 0.99;

// The share of the distinct whole numbers that became equal to another.
void count_merged(LaunchLosses::Group& group) {
  std::vector<std::pair<double, double>>& numbers = group.whole_numbers;
  Tally& tally = group[Loss::Rounding].tally;
  const bool may_merge = tally.seen_lost != 0 &&
                         static_cast<double>(numbers.size()) >= kLeastWholeShare * static_cast<double>(group.casts);
  tally = {};
  if (!may_merge) return;
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  tally.seen = numbers.size();
  for (size_t n = 0; n < numbers.size(); ++n) {
    const auto is_equal_to = [&](size_t other) {
      return other < numbers.size() && numbers[other].first == numbers[n].first;
    };
    if (is_equal_to(n - 1) || is_equal_to(n + 1)) ++tally.seen_lost;
  }
  tally.values = static_cast<double>(tally.seen);
  tally.lost = static_cast<double>(tally.seen_lost);
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  values += other.values;
  lost += other.lost;
  magnitude += other.magnitude;
  lost_magnitude += other.lost_magnitude;
  seen += other.seen;
  seen_lost += other.seen_lost;
  return *this;
}

void Scale::add(double value) {
  if (value == 0 || !std::isfinite(value)) return;
  sum_ += std::ilogb(value);
  ++count_;
}

size_t LaunchLosses::add_warp(std::span<const Row> rows, bool is_first, uint32_t warps) {
  size_t next = 0;
  while (next < rows.size()) {
    const Header header{std::ranges::max(rows[next])};
    if (header.word == 0) break;
    const size_t length = header.site() < sites_.size() ? 1 + sites_[header.site()].words.size() : rows.size() + 1;
    // A program that writes out of bounds can reach these rows too.
    if (next + length <= rows.size()) add_sample(rows.subspan(next, length), header.site(), is_first);
    next = std::min(next + length, rows.size());
  }
  end_warp(warps);
  return next;
}

void LaunchLosses::add_sample(std::span<const Row> rows, size_t site, bool is_first_warp) {
  const auto [trace, is_new] = traces_.try_emplace(site);
  Sample sample{site, groups_[sites_[site].likeness], trace->second,
                static_cast<double>(Schedule::weight_of(Header{std::ranges::max(rows.front())}.entry())),
                is_first_warp && is_new && sites_[site].context.is_stored};
  std::ranges::transform(sample.trace.was_seen, sample.is_first.begin(), std::logical_not{});
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    if (!Header{rows.front()[lane]}.executes()) continue;
    for (size_t element = 0; const Arguments& arguments : sites_[site].elements) {
      const Execution execution(sites_[site], arguments, rows.subspan(1), lane);
      if (execution.is_finite()) add_execution(sample, execution, lane + kLanes * element);
      ++element;
      ++values_;
    }
  }
}

void LaunchLosses::add_execution(const Sample& sample, const Execution& execution, size_t column) {
  const Site& site = sites_[sample.site];
  Group& group = sample.group;
  if (site.context.is_running_product) return follow_product(sample, execution, column);
  group.values += sample.weight;
  if (const auto outcome = execution.underflow()) count(sample, Loss::Underflow, execution, *outcome);
  if (const auto outcome = execution.saturation()) count(sample, Loss::Saturation, execution, *outcome);
  if (const auto outcome = execution.cancellation()) count(sample, Loss::Cancellation, execution, *outcome);
  if (const auto outcome = execution.absorption()) {
    count(sample, Loss::Absorption, execution, *outcome);
    add_absorption(sample, *outcome, column);
  }
  ++group.casts;
  if (const auto outcome = execution.rounding()) {
    count(sample, Loss::Rounding, execution, *outcome);
    group.whole_numbers.emplace_back(outcome->result, outcome->exact);
  }
}

void LaunchLosses::count(const Sample& sample, Loss loss, const Execution& execution, const Outcome& outcome) {
  Losses& losses = sample.group[loss];
  Tally& tally = losses.tally;
  const double small_part = loss == Loss::Cancellation ? outcome.result : outcome.exact;
  const bool has_scale = loss == Loss::Cancellation || loss == Loss::Absorption;
  if (has_scale && sample.is_first[static_cast<size_t>(loss)]) losses.first_scale.add(small_part);
  sample.trace.was_seen[static_cast<size_t>(loss)] = true;
  ++tally.seen;
  tally.values += sample.weight;
  if (!has_scale) tally.magnitude += sample.weight * std::abs(outcome.exact);
  if (!outcome.is_lost) return;

  tally.lost += sample.weight;
  if (!has_scale) tally.lost_magnitude += sample.weight * std::abs(outcome.exact - outcome.result);
  if (has_scale) losses.lost_scale.add(small_part);
  if (small_part == 0) losses.lost_zeros += sample.weight;
  // A difference of 0 is the least telling example.
  const bool replaces_zero = loss == Loss::Cancellation && std::bit_cast<double>(losses.example.result) == 0;
  if (tally.seen_lost++ != 0 && !(replaces_zero && small_part != 0)) return;
  losses.format = outcome.format;
  losses.site = sample.site;
  losses.example = execution.example(outcome, loss);
}

void LaunchLosses::add_absorption(const Sample& sample, const Outcome& outcome, size_t column) {
  const double steps = outcome.is_lost ? outcome.exact / step_at(outcome.result, outcome.format) : 0;
  sample.trace.has_run[column] = true;
  sample.trace.drift[column] += sample.weight * steps;
  if (sample.gives_updates) updates_[sample.site][column] = {outcome.result, steps};
}

// Only one of a product's many executions underflows, so what counts is whether it was tiny, and later 0.
void LaunchLosses::follow_product(const Sample& sample, const Execution& execution, size_t column) {
  Product& product = products_[sites_[sample.site].likeness][column];
  if (product.has_vanished) return;
  Losses& losses = sample.group[Loss::Underflow];
  const std::optional<Outcome> outcome = execution.underflow();
  double& least = product.least;
  if (outcome && !std::exchange(product.has_run, true)) {
    ++sample.group.values;
    ++losses.tally.values;
    ++losses.tally.seen;
  }
  if (outcome && !outcome->is_lost) {
    least = std::abs(outcome->exact);
    const bool is_least =
        losses.example.operands.empty() || least < std::abs(std::bit_cast<double>(losses.example.exact));
    if (losses.tally.seen_lost != 0 || !is_least) return;
  } else {
    const bool was_tiny = least != 0 && std::ilogb(least) < limits_of(losses.format).min_exponent / 4;
    if (!outcome && !was_tiny) return;
    product.has_vanished = true;
    ++losses.tally.lost;
    if (losses.tally.seen_lost++ != 0 || !outcome) return;
  }
  losses.format = outcome->format;
  losses.site = sample.site;
  losses.example = execution.example(*outcome, Loss::Underflow);
}

void LaunchLosses::end_warp(uint32_t warps) {
  products_.clear();
  for (const auto& [number, trace] : std::exchange(traces_, {})) {
    const Site& site = sites_[number];
    // Other copies of the site add to the same sum, and so do other warps if it is in memory.
    const double additions =
        site.operation == Operation::Atomic ? 1.0 * warps * site.copies : site.context.additions_in_cycle;
    double drift = 0;
    for (const double steps : trace.drift) drift += std::abs(steps);
    if (drift == 0) continue;
    double& worst = groups_[site.likeness][Loss::Absorption].drift;
    worst = std::max(worst, additions * drift / static_cast<double>(std::ranges::count(trace.has_run, true)));
  }
}

std::map<uint64_t, LaunchLosses::Group> LaunchLosses::take_groups() {
  for (auto& [likeness, group] : groups_) count_merged(group);
  return std::move(groups_);
}

}  // namespace nanscope::precision
