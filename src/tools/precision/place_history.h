// What the sampled launches of one kernel under one caller have lost, and whether that is worth a warning.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "tools/precision/launch_losses.h"

namespace nanscope::precision {

// What the names of a kernel and of the launches around it say about its operands and results.
struct Neighbours {
  bool is_normalisation_gradient = false;
  bool follows_softmax = false;
  bool precedes_norm = false;  // Or an absolute value.
};

class PlaceHistory {
 public:
  // One kind of loss at one operation.
  struct Entry {
    Loss loss = Loss::Underflow;
    Excuse excuse = Excuse::Slight;
    Losses shown;         // Of one launch, for its example.
    uint64_t launch = 0;  // That launch.
    // Of the launches that lost much, if there are any. Otherwise of those that lost anything worth a note.
    Tally tally;
    uint64_t launches = 0;
    bool is_heavy = false;
    double drift = 0;
    double drift_made_up = 0;  // The most by which it had drifted when it moved after all.
    bool has_shrunk = false;
    bool is_news = false;  // It is new, or its excuse has changed. The reader clears it.
  };
  using Entries = std::map<std::pair<uint64_t, Loss>, Entry>;  // By likeness.

  // `turn` counts the place's launches, sampled or not. Returns whether an entry now shows this launch.
  bool add(std::span<const Site> sites, LaunchLosses& launch, uint64_t number, uint64_t turn);

  // Gives each entry its excuse anew.
  void judge(std::span<const Site> sites, Neighbours neighbours);

  Entries& entries() { return entries_; }
  uint64_t sampled_launches() const { return sampled_launches_; }

 private:
  // The values that the first warp stores at one site, while they stand still from launch to launch.
  struct Stall {
    std::array<double, kColumns> held{};
    std::array<double, kColumns> drift{};
    std::array<double, kColumns> made_up{};
    uint64_t turn = 0;
  };

  std::map<uint64_t, std::pair<double, double>> follow_stalls(std::span<const Site> sites, const LaunchLosses& launch,
                                                              uint64_t turn);
  bool add_losses(Entry& entry, const Site& site, const Losses& losses, double values, uint64_t number) const;

  Entries entries_;
  std::map<std::pair<uint64_t, Loss>, std::pair<double, uint64_t>> first_scales_;  // And their launches.
  std::map<size_t, Stall> stalls_;                                                 // By site.
  uint64_t sampled_launches_ = 0;
};

}  // namespace nanscope::precision
