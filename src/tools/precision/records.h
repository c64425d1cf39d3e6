// The records of --check precision.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/encoding.h"

namespace nanscope::precision {

// Record files store the numbers of both enumerations.
enum class Loss : uint8_t { Underflow, Saturation, Absorption, Cancellation, Rounding };
inline constexpr size_t kLosses = 5;

// Why a loss is only a note.
enum class Excuse : uint8_t {
  None,
  Slight,      // Few values are lost, or only the smallest.
  Rare,        // Few launches lose much.
  Tail,        // The values come from an exponential.
  Converged,   // They have shrunk since the place first ran.
  NoDrift,     // What was absorbed does not add up.
  CatchesUp,   // The value stands still, and then moves.
  Correction,  // The difference is added back to its operands.
  Distance,    // Only the size of the difference is used.
  Control,     // A few values are compared at each turn of a loop.
  Projection,  // A normalisation's gradient takes a component out.
};

struct RawOperand {
  records::ArgumentRecord how;
  uint64_t bits = 0;
};

// One lost value. Its numbers are the bits of doubles.
struct Example {
  std::vector<RawOperand> operands;
  uint64_t exact = 0;  // For an absorption, what should have been added; for a cancellation, the larger term.
  uint64_t result = 0;
  uint32_t kept_bits = 0;
};

// One kind of loss at one operation, under one caller. The last record with an id counts.
struct LossRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::Loss;
  static constexpr double kWhole = 1e6;  // Shares are in millionths.

  uint64_t id = 0;
  Loss loss = Loss::Underflow;
  Excuse excuse = Excuse::None;
  arithmetic::Format format = arithmetic::Format::F32;
  arithmetic::Operation operation = arithmetic::Operation::Other;
  bool is_in_loop = false;  // A loop in the kernel keeps the sum or the product.

  std::string kernel;   // Mangled.
  uint64_t launch = 0;  // The example's.
  uint64_t time_ns = 0;
  records::LaunchContext context;
  std::vector<cubin::SourceFrame> frames;
  uint32_t offset = 0;
  std::string instruction;
  Example example;

  uint32_t share = 0;
  uint32_t share_of_magnitude = 0;
  uint64_t values = 0;            // The share is of so many sampled values,
  uint64_t launches = 0;          // from so many launches,
  uint64_t sampled_launches = 0;  // among these.
  uint64_t drift = 0;             // For an absorption: by how many steps of its format the value should have moved.
};

// Totals since the process began: the last one counts.
struct SamplingRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::Sampling;

  uint64_t launches = 0;  // Of kernels that have sites.
  uint64_t sampled_launches = 0;
  uint64_t values = 0;
  uint64_t places = 0;  // A place is one kernel under one caller.
  uint64_t sampled_places = 0;
  std::vector<std::string> kernels_without_room;  // Mangled.
};

void fields(auto& io, records::Is<RawOperand> auto& r) { io(r.how, r.bits); }
void fields(auto& io, records::Is<Example> auto& r) { io(r.operands, r.exact, r.result, r.kept_bits); }
void fields(auto& io, records::Is<LossRecord> auto& r) {
  io(r.id, r.loss, r.excuse, r.format, r.operation, r.is_in_loop, r.kernel, r.launch, r.time_ns, r.context, r.frames,
     r.offset, r.instruction, r.example, r.share, r.share_of_magnitude, r.values, r.launches, r.sampled_launches,
     r.drift);
}
void fields(auto& io, records::Is<SamplingRecord> auto& r) {
  io(r.launches, r.sampled_launches, r.values, r.places, r.sampled_places, r.kernels_without_room);
}

}  // namespace nanscope::precision
