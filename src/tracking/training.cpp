#include "tracking/training.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <boost/container_hash/hash.hpp>

namespace nanscope::tracking {
namespace {

// A scale exists to enlarge the gradients. If they overflow without its help, it cannot save the run.
constexpr float kCollapsedScale = 1;
// A program may check its gradients and never update the scale.
constexpr size_t kMostChecked = 1024;

uint64_t hash_of(const std::vector<records::HostFrame>& stack) {
  size_t hash = 0;
  for (const records::HostFrame& frame : stack) boost::hash_combine(hash, std::tie(frame.file, frame.line));
  return hash;
}

// A compiled function's first call comes through its compiler, and later ones may come through a graph.
uint64_t hash_past_compilers(const host_stack::Caller& caller) {
  constexpr auto kCompilers =
      std::to_array<std::string_view>({"/jax/_src/", "/torch/_dynamo/", "/torch/_inductor/", "/triton/runtime/"});
  const auto context = caller.context();
  if (!context || context->framework_operator.starts_with("aten::")) return caller.place();
  size_t hash = boost::hash_value(std::tie(context->framework_operator, context->module_path));
  for (const auto* stack : {&context->forward_stack, caller.in_graph ? &context->capture_stack : &context->stack}) {
    for (const records::HostFrame& frame : *stack) {
      const auto holds_it = [&](std::string_view folder) { return frame.file.find(folder) != std::string::npos; };
      if (std::ranges::none_of(kCompilers, holds_it))
        boost::hash_combine(hash, std::tie(frame.file, frame.line, frame.offset));
    }
  }
  return hash;
}

}  // namespace

Training::Spot Training::spot_of(const Stamp& stamp) {
  const auto with_kernel = [&](uint64_t place) {
    return boost::hash_value(std::pair(place, stamp.kernel->name_hash()));
  };
  const uint64_t key = with_kernel(stamp.caller.place());
  if (const auto known = spots_.find(key); known != spots_.end()) return known->second;
  const auto [entry, is_new] = spot_numbers_.try_emplace(with_kernel(hash_past_compilers(stamp.caller)));
  if (is_new) entry->second = steps_.add_spot();
  const Spot spot{entry->second, phase_of(stamp.caller)};
  if (spot.number != Turns::kNoSpot) return spots_[key] = spot;
  spot_numbers_.erase(entry);
  return spot;
}

Turns Training::count_launch(const Stamp& stamp, bool has_events) {
  using Mark = StepCounter::Mark;
  const auto [number, phase] = spot_of(stamp);
  const Purpose purpose = stamp.kernel->purpose();
  has_scaler_ |= purpose == Purpose::ChecksGradients || phase == Phase::Scaler;
  // A scaler ends every step, also those in which it lets no optimiser run.
  const bool is_update = purpose == Purpose::UpdatesScale || (phase == Phase::Optimiser && !awaits_new_scale_);
  if (purpose == Purpose::ChecksGradients || purpose == Purpose::UpdatesScale) awaits_new_scale_ = !is_update;
  const Mark mark = is_update ? Mark::Update : phase == Phase::Backward ? Mark::Backward : Mark::None;
  const Turns turns = steps_.count(number, mark, stamp.launch);
  if (has_events) steps_.note_exception();
  return turns;
}

Training::Place Training::place_of(const host_stack::Caller& caller) {
  std::optional<Place>& known = places_[caller.place()];
  if (known) return *known;
  const auto context = caller.context();
  if (!context) return known.emplace(Place{});
  const auto& stack = caller.in_graph ? context->capture_stack : context->stack;
  const auto is_in = [&](std::string_view path) {
    return !stack.empty() && stack.front().file.find(path) != path.npos;
  };
  if (!context->forward_stack.empty() || context->framework_operator.find("Backward") != std::string::npos)
    return known.emplace(Place{Phase::Backward, hash_of(context->forward_stack)});
  if (is_in("torch/optim/")) return known.emplace(Place{Phase::Optimiser});
  return known.emplace(Place{is_in("torch/amp/grad_scaler.py") ? Phase::Scaler : Phase::Other, hash_of(stack)});
}

void Training::note_birth(const Value& nan, const host_stack::Caller& caller) {
  const Place place = place_of(caller);
  if (place.phase == Phase::Other && place.forward_line != 0) forward_nans_[place.forward_line] = {nan.root, nan.way};
}

std::optional<Value> Training::forward_nan(const host_stack::Caller& caller) {
  if (forward_nans_.empty() || phase_of(caller) != Phase::Backward) return std::nullopt;
  const auto birth = forward_nans_.find(place_of(caller).forward_line);
  std::shared_ptr<Root> root = birth != forward_nans_.end() ? birth->second.root.lock() : nullptr;
  return root ? std::optional(Value{std::move(root), birth->second.way}) : std::nullopt;
}

bool Training::is_scaled_overflow(const Value& value) {
  if (!value.way || !(value.root->is_overflow || value.root->from_infinity)) return false;
  const Phase phase = phase_of(start_of(value.way).stamp.caller);
  return (phase == Phase::Backward || phase == Phase::Scaler) && has_scaler();
}

void Training::check(const Value& value, const Stamp& at) {
  Root& root = *value.root;
  // What came from nowhere that we saw is taken for another rank's overflow.
  const bool is_overflow = root.is_overflow || root.source == Source::Unknown;
  std::vector<Checked>& checked = is_overflow ? overflows_ : others_;
  if (is_overflow) {
    root.is_skipped = true;
    Verdicts::excuse(value, Outcome::Skipped, at);
  }
  const auto known = std::ranges::find(checked, value.root, [](const Checked& other) { return other.value.root; });
  if (known != checked.end()) {
    if (value.doubt < known->value.doubt) *known = {value, at};
  } else if (value.way) {
    checked.push_back({value, at});
  }
  if (checked.size() > kMostChecked) end_step(std::nullopt, std::nullopt);
}

void Training::blame(const std::vector<Checked>& checked, Doubt worst, Outcome outcome) {
  std::vector<Value> values;
  for (const Checked& one : checked) values.push_back(one.value);
  keep_surest(values, worst, [](const Value& value) { return value.doubt; });
  for (const Value& value : verdicts_.likeliest(std::move(values)))
    verdicts_.condemn(value, outcome, checked.front().at);
}

void Training::judge_step() {
  if (!overflows_.empty()) {
    std::erase_if(others_, [](const Checked& other) {
      if (!other.value.root->from_infinity) return false;
      Verdicts::excuse(other.value, Outcome::Skipped, other.at);
      return other.value.root->is_skipped = true;
    });
  }
  blame(others_, Doubt::Seen, Outcome::MadeScalerSkip);
}

void Training::end_step(std::optional<bool> was_skipped, std::optional<float> scale) {
  if (was_skipped != false) {
    judge_step();
    // If nothing else explains the skip, even a doubtful value must have got there.
    if (was_skipped && overflows_.empty()) blame(others_, Doubt::Stale, Outcome::MadeScalerSkip);
    if (scale && *scale <= kCollapsedScale) blame(overflows_, Doubt::Stale, Outcome::ScaleCollapsed);
  }
  overflows_.clear();
  others_.clear();
}

}  // namespace nanscope::tracking
