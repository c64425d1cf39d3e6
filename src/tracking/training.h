// What PyTorch's training loop means by a value: an optimiser updates weights, and a loss scaler expects overflows.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tracking/verdicts.h"

namespace nanscope::tracking {

class Training {
 public:
  Training(Verdicts& verdicts, StepCounter& steps) : verdicts_(verdicts), steps_(steps) {}

  Turns count_launch(const Stamp& stamp, bool has_events);
  bool is_optimiser(const host_stack::Caller& caller) { return phase_of(caller) == Phase::Optimiser; }
  bool has_scaler() const { return has_scaler_; }
  // An overflow in the backward pass, which is a loss scaler's to deal with.
  bool is_scaled_overflow(const Value& value);

  // An operation that gave a NaN, as 0 / 0 does, has a pole in its gradient too. The two are one fault.
  void note_birth(const Value& nan, const host_stack::Caller& caller);
  // The NaN that is still in memory from the operation which this caller differentiates.
  std::optional<Value> forward_nan(const host_stack::Caller& caller);

  // The scaler tests gradients that may hold this value.
  void check(const Value& value, const Stamp& at);
  // Both are unknown in a graph.
  void end_step(std::optional<bool> was_skipped, std::optional<float> scale);
  // For a step that may not have ended: blames what is sure to make the scaler skip it.
  void judge_step();

 private:
  enum class Phase : uint8_t { Other, Backward, Optimiser, Scaler };
  struct Checked {
    Value value;
    Stamp at;
  };

  struct Place {
    Phase phase = Phase::Other;
    uint64_t forward_line = 0;  // A hash of the host's stack in the forward pass, or 0.
  };
  struct Birth {
    std::weak_ptr<Root> root;
    Way way;
  };

  struct Spot {
    uint32_t number = 0;
    Phase phase = Phase::Other;
  };

  Place place_of(const host_stack::Caller& caller);
  Spot spot_of(const Stamp& stamp);
  Phase phase_of(const host_stack::Caller& caller) { return place_of(caller).phase; }
  void blame(const std::vector<Checked>& checked, Doubt worst, Outcome outcome);

  Verdicts& verdicts_;
  StepCounter& steps_;
  std::unordered_map<uint64_t, std::optional<Place>> places_;
  std::unordered_map<uint64_t, Birth> forward_nans_;     // The latest, by Place::forward_line.
  std::unordered_map<uint64_t, Spot> spots_;             // By place and kernel.
  std::unordered_map<uint64_t, uint32_t> spot_numbers_;  // By what a spot's places have in common.
  bool has_scaler_ = false;
  bool awaits_new_scale_ = false;
  std::vector<Checked> overflows_;  // In this step, as are the next.
  std::vector<Checked> others_;
};

}  // namespace nanscope::tracking
