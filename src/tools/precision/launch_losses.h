// Adds up what the samples of one launch lost.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "tools/precision/execution.h"

namespace nanscope::precision {

// Each lane has up to two elements.
inline constexpr size_t kColumns = 2 * kLanes;

// Counts are weighted by the executions that each sample stands for.
struct Tally {
  double values = 0;
  double lost = 0;
  double magnitude = 0;
  double lost_magnitude = 0;
  uint64_t seen = 0;  // These two are not weighted.
  uint64_t seen_lost = 0;

  double share() const { return values > 0 ? lost / values : 0; }
  // What an f64 loses is too small for a double.
  double share_of_magnitude() const { return magnitude > 0 ? lost_magnitude / magnitude : share(); }
  Tally& operator+=(const Tally& other);
};

// The mean binary exponent of some values.
class Scale {
 public:
  void add(double value);
  std::optional<double> mean() const { return count_ != 0 ? std::optional(sum_ / count_) : std::nullopt; }

 private:
  double sum_ = 0;
  double count_ = 0;
};

struct Losses {
  Tally tally;
  arithmetic::Format format = arithmetic::Format::F32;
  size_t site = 0;  // The example's.
  Example example;
  double lost_zeros = 0;  // Of a cancellation: the differences that are exactly 0.
  // Of the addends or differences: the lost ones, and all in each warp's first sample.
  Scale lost_scale;
  Scale first_scale;
  double drift = 0;  // Of a sum that a loop or an atomic keeps, in steps of its format.
};

// What the first warp's first execution of a site did to a value that it stores.
struct Update {
  double held = 0;  // 0 if there was none.
  double absorbed_steps = 0;
};
using Updates = std::array<Update, kColumns>;

class LaunchLosses {
 public:
  // The copies of one operation.
  struct Group {
    double values = 0;
    std::array<Losses, kLosses> losses;
    std::vector<std::pair<double, double>> whole_numbers;  // Each after its cast, and before.
    uint64_t casts = 0;

    Losses& operator[](Loss loss) { return losses[static_cast<size_t>(loss)]; }
  };

  explicit LaunchLosses(std::span<const Site> sites) : sites_(sites) {}

  // Returns how many rows the warp had written. `warps` is how many it stands for.
  size_t add_warp(std::span<const Row> rows, bool is_first, uint32_t warps);
  // By likeness. Call it once, after the last warp.
  std::map<uint64_t, Group> take_groups();
  const std::map<size_t, Updates>& updates() const { return updates_; }  // By site.
  uint64_t values() const { return values_; }

 private:
  // One site in the warp that is being read.
  struct Trace {
    std::array<bool, kLosses> was_seen{};
    std::array<double, kColumns> drift{};
    std::array<bool, kColumns> has_run{};
  };
  // One lane's running product, over the copies of its site.
  struct Product {
    bool has_run = false;
    bool has_vanished = false;
    double least = 0;
  };
  struct Sample {
    size_t site = 0;
    Group& group;
    Trace& trace;
    double weight = 1;
    bool gives_updates = false;
    std::array<bool, kLosses> is_first{};
  };

  void add_sample(std::span<const Row> rows, size_t site, bool is_first_warp);
  void add_execution(const Sample& sample, const Execution& execution, size_t column);
  void add_absorption(const Sample& sample, const Outcome& outcome, size_t column);
  static void count(const Sample& sample, Loss loss, const Execution& execution, const Outcome& outcome);
  void follow_product(const Sample& sample, const Execution& execution, size_t column);
  void end_warp(uint32_t warps);

  std::span<const Site> sites_;
  std::map<uint64_t, Group> groups_;
  std::map<size_t, Trace> traces_;
  std::map<uint64_t, std::array<Product, kColumns>> products_;
  std::map<size_t, Updates> updates_;
  uint64_t values_ = 0;
};

}  // namespace nanscope::precision
