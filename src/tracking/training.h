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
  explicit Training(Verdicts& verdicts) : verdicts_(verdicts) {}

  void note_launch(const Stamp& stamp);
  bool is_optimiser(const host_stack::Caller& caller) { return phase_of(caller) == Phase::Optimiser; }
  bool has_scaler();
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

  Place place_of(const host_stack::Caller& caller);
  Phase phase_of(const host_stack::Caller& caller) { return place_of(caller).phase; }
  void blame(const std::vector<Checked>& checked, Doubt worst, Outcome outcome);

  Verdicts& verdicts_;
  std::unordered_map<uint64_t, std::optional<Place>> places_;
  std::unordered_map<uint64_t, Birth> forward_nans_;  // The latest, by Place::forward_line.
  std::vector<host_stack::Caller> unread_callers_;    // Those that has_scaler has yet to look at.
  bool has_scaler_ = false;
  std::vector<Checked> overflows_;  // In this step, as are the next.
  std::vector<Checked> others_;
};

}  // namespace nanscope::tracking
