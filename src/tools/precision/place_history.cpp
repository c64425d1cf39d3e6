#include "tools/precision/place_history.h"

#include <algorithm>
#include <utility>

#include "tools/precision/number.h"

namespace nanscope::precision {
namespace {

using arithmetic::Format;
using arithmetic::Operation;

// docs/guide-precision.md gives these limits to users.
constexpr double kNotableShare = 0.1;
constexpr double kQuarter = 0.25;
constexpr double kHalf = 0.5;
constexpr double kNearlyAll = 0.9;
constexpr double kFlushedMagnitude = 0.1;
constexpr double kClippedMagnitude = 0.01;
constexpr double kNonzeroCancellations = 0.05;
constexpr uint64_t kFewestMerged = 8;
constexpr double kShrunkBinades = 4;
constexpr uint64_t kManyLaunches = 3;
constexpr uint64_t kFewValues = 16;  // In a launch.
// In steps of the format.
constexpr double kNarrowDrift = 2;
constexpr double kStalledDrift = 16;
constexpr double kCreepingDrift = 1024;
constexpr double kLeadOverCatchingUp = 4;

bool keeps_sum(const Site& site) { return site.operation == Operation::Atomic || site.context.additions_in_cycle != 0; }

// Equal operands give an exact 0, and are too common to count on their own.
bool has_cancellations(const Losses& losses) {
  const double nonzero = losses.tally.lost - losses.lost_zeros;
  return nonzero >= kNonzeroCancellations * losses.tally.values &&
         nonzero >= kHalf * (losses.tally.values - losses.lost_zeros);
}

bool is_notable(Loss loss, const Losses& losses) {
  if (losses.tally.seen_lost == 0 || (loss == Loss::Cancellation && losses.tally.lost == losses.lost_zeros))
    return false;
  return loss == Loss::Saturation || losses.tally.share() >= kNotableShare;
}

// Whether one launch lost much. `values` also counts those that had nothing to lose, such as zeros.
bool is_heavy(Loss loss, const Site& site, const Losses& losses, double values) {
  const Tally& tally = losses.tally;
  switch (loss) {
    case Loss::Underflow:
      if (site.operation == Operation::Convert)
        return tally.share() >= kQuarter && tally.share_of_magnitude() >= kFlushedMagnitude;
      return tally.share() >= (site.context.is_running_product ? kHalf : kNearlyAll) &&
             tally.values >= kQuarter * values;
    case Loss::Saturation:
      return tally.share_of_magnitude() >= kClippedMagnitude;
    case Loss::Absorption:
      return tally.share() >= (losses.format == Format::F64 ? kNearlyAll : keeps_sum(site) ? kNotableShare : kHalf);
    case Loss::Cancellation:
      return tally.share() >= kHalf && tally.values >= kQuarter * values && has_cancellations(losses);
    case Loss::Rounding:
      return tally.seen_lost >= kFewestMerged;
  }
  return false;
}

Excuse excuse_for_absorption(const PlaceHistory::Entry& entry) {
  const double least = bits_of(entry.shown.format) <= arithmetic::kHalfBits ? kNarrowDrift
                       : entry.tally.share() >= kNearlyAll                  ? kStalledDrift
                                                                            : kCreepingDrift;
  if (entry.drift < least) return Excuse::NoDrift;
  return entry.drift < kLeadOverCatchingUp * entry.drift_made_up ? Excuse::CatchesUp : Excuse::None;
}

Excuse excuse_for(const PlaceHistory::Entry& entry, const Site& site, Neighbours neighbours, uint64_t launches) {
  const ValueContext& context = site.context;
  const bool is_tail = (context.is_from_exponential && !context.is_running_product) || neighbours.follows_softmax;
  if (entry.loss == Loss::Underflow && is_tail) return Excuse::Tail;
  if (!entry.is_heavy) return Excuse::Slight;
  if (entry.has_shrunk) return Excuse::Converged;
  if (entry.loss == Loss::Absorption) return excuse_for_absorption(entry);
  if (entry.loss == Loss::Cancellation) {
    if (context.is_correction) return Excuse::Correction;
    if (context.is_distance || (context.is_stored && neighbours.precedes_norm)) return Excuse::Distance;
    if (neighbours.is_normalisation_gradient) return Excuse::Projection;
    if (entry.launches >= kManyLaunches && entry.tally.seen < kFewValues * entry.launches) return Excuse::Control;
  }
  const bool is_rare =
      entry.launches < kManyLaunches && static_cast<double>(entry.launches) < kQuarter * static_cast<double>(launches);
  return is_rare ? Excuse::Rare : Excuse::None;
}

}  // namespace

// By likeness: the mean drift of the values that stand still, and the mean of what they have made up.
std::map<uint64_t, std::pair<double, double>> PlaceHistory::follow_stalls(std::span<const Site> sites,
                                                                          const LaunchLosses& launch, uint64_t turn) {
  std::map<uint64_t, std::pair<double, double>> drifts;
  for (const auto& [site, updates] : launch.updates()) {
    if (!stalls_.contains(site) && std::ranges::none_of(updates, &Update::absorbed_steps)) continue;
    Stall& stall = stalls_[site];
    const auto turns = static_cast<double>(turn - std::min(turn, std::exchange(stall.turn, turn)));
    double columns = 0;
    double drift = 0;
    double made_up = 0;
    for (size_t column = 0; column < kColumns; ++column) {
      const auto [held, steps] = updates[column];
      if (held == 0) continue;
      if (std::exchange(stall.held[column], held) == held) {
        stall.drift[column] += turns * steps;
      } else {
        stall.made_up[column] = std::max(stall.made_up[column], std::abs(std::exchange(stall.drift[column], 0)));
      }
      ++columns;
      drift += std::abs(stall.drift[column]);
      made_up += stall.made_up[column];
    }
    auto& worst = drifts[sites[site].likeness];
    worst = {std::max(worst.first, drift / columns), std::max(worst.second, made_up / columns)};
  }
  return drifts;
}

bool PlaceHistory::add_losses(Entry& entry, const Site& site, const Losses& losses, double values,
                              uint64_t number) const {
  const bool heavy = is_heavy(entry.loss, site, losses, values);
  if (entry.is_heavy && !heavy) return false;
  if (heavy && !std::exchange(entry.is_heavy, true)) {
    entry.tally = {};
    entry.launches = 0;
  }
  entry.tally += losses.tally;
  if (entry.launches++ != 0) return false;
  entry.shown = losses;
  entry.launch = number;
  // It is judged when the loss sets in: a value that stands still does not converge any further.
  const auto first = first_scales_.find({site.likeness, entry.loss});
  const std::optional<double> now = losses.lost_scale.mean();
  if (first == first_scales_.end() || !now) return true;
  const auto [scale, launch] = first->second;
  entry.has_shrunk = (launch != number || site.is_in_loop) && scale - *now >= kShrunkBinades;
  return true;
}

bool PlaceHistory::add(std::span<const Site> sites, LaunchLosses& launch, uint64_t number, uint64_t turn) {
  ++sampled_launches_;
  bool shows_launch = false;
  auto drifts = follow_stalls(sites, launch, turn);
  for (auto& [likeness, group] : launch.take_groups()) {
    for (size_t n = 0; n < kLosses; ++n) {
      const auto loss = static_cast<Loss>(n);
      const Losses& losses = group[loss];
      if (const auto scale = losses.first_scale.mean()) first_scales_.try_emplace({likeness, loss}, *scale, number);
      if (!is_notable(loss, losses)) continue;
      Entry& entry = entries_.try_emplace({likeness, loss}, Entry{.loss = loss, .is_news = true}).first->second;
      shows_launch |= add_losses(entry, sites[losses.site], losses, group.values, number);
      entry.drift = std::max(entry.drift, losses.drift);
    }
  }
  for (auto& [key, entry] : entries_) {
    if (entry.loss != Loss::Absorption) continue;
    entry.drift = std::max(entry.drift, drifts[key.first].first);
    entry.drift_made_up = std::max(entry.drift_made_up, drifts[key.first].second);
  }
  return shows_launch;
}

void PlaceHistory::judge(std::span<const Site> sites, Neighbours neighbours) {
  for (auto& [key, entry] : entries_) {
    const Excuse excuse = excuse_for(entry, sites[entry.shown.site], neighbours, sampled_launches_);
    entry.is_news |= std::exchange(entry.excuse, excuse) != excuse;
  }
}

}  // namespace nanscope::precision
