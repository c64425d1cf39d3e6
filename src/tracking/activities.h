// What a program does with the device's memory, with no word of CUDA or of a framework.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "host_stack/caller.h"
#include "host_stack/torch/tensors.h"
#include "records/records.h"
#include "tracking/byte_scan.h"
#include "tracking/kernel_facts.h"
#include "tracking/poison_scan.h"
#include "tracking/step_counter.h"

namespace nanscope::tracking {

struct TrackingOptions {
  bool judges_comparisons = false;  // It makes a warning of a NaN from nowhere that is only compared.
  bool is_poisoned = false;
};

struct Range {
  uint64_t address = 0;
  uint64_t size = 0;

  bool operator==(const Range&) const = default;
  uint64_t end() const { return address + size; }
  bool contains(uint64_t other) const { return other - address < size; }
};

// One launch, copy or allocation.
struct Stamp {
  host_stack::Caller caller;
  uint64_t launch = 0;
  uint64_t time_ns = 0;
  std::shared_ptr<const KernelFacts> kernel;
  uint8_t store = 0;  // The one of the kernel's stores that is meant, if any is.
  Turns turns;        // The tracker fills them in, for a launch.
};

// The bytes that a copy brought to the host or from it. They may be looked at some time after the copy was asked for.
struct Look {
  enum class State : uint8_t { Pending, Taken, Missed };

  std::atomic<State> state = State::Pending;
  // These may be read once it is taken.
  ByteScan scan;
  float first_float = 0;
  std::array<std::optional<PoisonRuns>, 2> poison;  // In elements of two bytes, and of four.

  bool is_taken() const { return state == State::Taken; }
};

// A tool sets it, perhaps long after the launch, if one of its findings will name the launch's step.
using StepWish = std::atomic<bool>;

struct Launched {
  Stamp stamp;
  Arguments arguments;                  // Empty if they are not known.
  bool is_checked = false;              // If so, a NaN that it computes with gives an event.
  std::shared_ptr<StepWish> step_wish;  // May be null.
  uint64_t stream = 0;                  // The same for launches of one stream. 0 if that is not known, and in a graph.
  bool may_start_early = false;         // Before the earlier launches of its stream have ended.
};

struct Allocated {
  enum class Kind : uint8_t {
    Whole,        // It holds one array, as far as we know.
    HostVisible,  // The host can read and write it with no copy.
    Arena,        // An allocator that we cannot see divides it up.
    Pooled,       // A block that a framework's allocator hands out.
  };
  Range range;
  Kind kind = Kind::Whole;
  host_stack::Caller caller;
};

struct Freed {
  Range range;
  bool is_pooled = false;
};

// For a copy with a pitch, `range` goes from its first byte to its last.
struct Uploaded {
  Range range;
  bool is_dense = true;
  host_stack::Caller caller;
  std::shared_ptr<const Look> look;  // May be null.
  uint64_t host_address = 0;
  bool is_poison = false;  // A graph fills what `caller` allocated.
};

struct Downloaded {
  Range range;
  host_stack::Caller caller;
  std::shared_ptr<const Look> look;  // May be null.
  uint64_t host_address = 0;
};

struct Copied {
  Range from;
  Range to;
  bool is_dense = true;
  host_stack::Caller caller;
};

// A loss scaler has ended a step.
struct ScaleUpdated {
  std::shared_ptr<const Look> scale;
  std::shared_ptr<const Look> found_overflow;
};

// The host has waited for the device, and so may read its memory in place.
struct Waited {};

// The tensors that the program has now.
struct Listed {
  std::vector<host_stack::Tensor> tensors;
};

// A fill is an upload of its pattern.
using Activity = std::variant<Launched, Allocated, Freed, Uploaded, Downloaded, Copied, ScaleUpdated, Waited, Listed>;

// The first event of each counter in one launch, by counter.
using Events = std::vector<records::EventRecord>;

}  // namespace nanscope::tracking
