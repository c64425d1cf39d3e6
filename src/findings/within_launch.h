// What one launch shows by itself: where exceptional values started, and what became of each.
//
// The device publishes only starts and ends. They are joined through the kernel's flow graph, in which a choice or a
// store to shared memory lets a value through only if it was seen to in this launch, and in the right thread.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "findings/finding.h"
#include "findings/indexed_kernel.h"
#include "findings/operand_facts.h"

namespace nanscope::findings {

// The first event of each counter in one launch, in the order in which the device published them.
using LaunchEvents = std::vector<records::Event>;

// Where an exceptional value starts, as far as this launch can tell.
struct LaunchFinding {
  uint32_t start = 0;  // Into LaunchEvents, like `end`.
  Kind kind = Kind::Nan;
  Origin origin = Origin::Born;
  Fate fate = Fate::Discarded;
  Severity severity = Severity::Note;
  // The store, the swallowing instruction or the later birth. Nothing for a bulk copy, which no site watches.
  std::optional<uint32_t> end;
  uint32_t trail = records::kAnyTrail;  // Of the threads in which it met that end.
  std::optional<uint32_t> cause;        // The earlier finding that this one follows from.
  bool exact = true;                    // If not, `start` is where the value ended, and its start was not watched.
  bool supplied = false;                // An infinity that the program loaded or wrote down, or a literal subnormal.
  bool from_infinity = false;           // Born of an infinity that is not a literal.
  bool from_zero = false;               // Born of a zero divisor, or of the logarithm of zero.
  bool flushed = false;                 // A subnormal that was turned into zero.
  bool zero_over_zero = false;          // 0 * (1 / 0), which is how a fast division computes 0 / 0.
  // It, or a NaN or an infinity that it is linked with, came from memory or went there. The launch alone cannot judge
  // it.
  bool meets_memory = false;
  bool is_unseen = false;  // No event saw it. It was found in memory that this launch had written.
};

// Causes come before their consequences; otherwise the order is that of arrival.
using LaunchFindings = std::vector<LaunchFinding>;

LaunchFindings analyse_launch(const Kernel& kernel, const LaunchEvents& events);

}  // namespace nanscope::findings
