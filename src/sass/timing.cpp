// The figures are the shortest distances that ptxas leaves in NVIDIA's libraries for sm_90, taking the largest of a
// pipe's instructions. Other targets add a margin that covers what ptxas leaves there. docs/internals/sass.md has the
// method.
#include "sass/timing.h"

#include <algorithm>
#include <array>

#include "sass/table.h"

namespace nanscope::sass {
namespace {

constexpr size_t kPipes = static_cast<size_t>(Pipe::Warpgroup) + 1;
constexpr size_t kVectorPipes = static_cast<size_t>(Pipe::Fp64) + 1;
using ByReader = std::array<uint8_t, kPipes>;

// A row for each writer, and a column for each reader.
// clang-format off
constexpr std::array<ByReader, kVectorPipes> kRegisterLatency{{
    // Alu Fma Wide Half Fp64 Tensor Uniform ToUniform Branch Variable Warpgroup
    {    4,  5,   5,   5,   6,     7,      5,        5,     5,       5,       15},    // Alu
    {    5,  4,   4,   5,   6,     7,      5,        5,     5,       5,       15},    // Fma
    {    6,  6,   6,   7,  13,    16,      6,        6,     6,       6,       16},    // Wide
    {    5,  5,   5,   5,   6,     7,      5,        5,     5,       5,       15},    // Half
    {   10, 10,  10,  10,   8,    11,     10,       10,    10,       7,       15}}};  // Fp64
constexpr std::array<ByReader, kVectorPipes> kPredicateLatency{{
    {    4,  5,   5,  13,  13,    13,     13,       13,    13,      13,       13},    // Alu
    {    5,  5,   5,  13,  13,    13,     13,       13,    13,      13,       13},    // Fma
    {    5,  5,   5,  13,  13,    13,     13,       13,    13,      13,       13},    // Wide
    {    5, 13,  13,   5,  13,    13,     13,       13,    13,      13,       13},    // Half
    {    6, 14,  14,  14,   6,    14,     14,       14,    14,      14,       14}}};  // Fp64
constexpr ByReader kUniformLatency
    {    6,  6,   6,   6,   6,    12,     12,       12,    12,      12,       12};
// clang-format on

constexpr int kUniformGuardLatency = 12;
constexpr int kToUniformLatency = 14;

// A result that arrives by the slower path must not overtake one that is still in a pipe.
constexpr int kOvertakingMargin = 4;

struct Target {
  int margin = 0;
  int tensor_latency = 0;
};

Target target_of(Sm sm) {
  switch (generation_of(sm)) {
    case 75:
      return {.margin = 3, .tensor_latency = 32};
    case 90:
      return {.margin = 0, .tensor_latency = 24};
    case 100:
    case 103:
      return {.margin = 1, .tensor_latency = 21};
    case 120:
      return {.margin = 2, .tensor_latency = 30};
    default:
      return {.margin = 1, .tensor_latency = 26};
  }
}

bool is_register(Slot slot) { return slot < uniform_slot(0); }
bool is_simple(Pipe pipe) { return pipe == Pipe::Alu || pipe == Pipe::Fma; }

}  // namespace

Pipe pipe_of(const Instruction& instruction, Sm /*sm*/) { return instruction.layout->pipe; }

bool uses_scoreboard(const Instruction& instruction) { return instruction.layout->uses_scoreboard; }

int read_after_write(Sm sm, Pipe writer, Pipe reader, Slot slot, bool as_guard) {
  const Target target = target_of(sm);
  // A guard is needed as early as a branch needs its condition. On Turing, R2P is that slow for every reader.
  const bool is_slow = generation_of(sm) == 75 && writer == Pipe::Half && !is_register(slot);
  const auto column = static_cast<size_t>(as_guard || is_slow ? Pipe::Branch : reader);
  switch (writer) {
    case Pipe::Branch:
    case Pipe::Variable:
    case Pipe::Warpgroup:
      return 0;
    case Pipe::Tensor:
      return target.tensor_latency;
    case Pipe::ToUniform:
      return kToUniformLatency + target.margin;
    case Pipe::Uniform:
      return (as_guard ? kUniformGuardLatency : kUniformLatency[column]) + target.margin;
    default:
      const auto& latencies = is_register(slot) ? kRegisterLatency : kPredicateLatency;
      return latencies[static_cast<size_t>(writer)][column] + target.margin;
  }
}

int write_after_write(Sm sm, Pipe first, Pipe second, Slot slot) {
  // Turing's pipes do not finish in the order of issue.
  if (is_simple(first) && is_simple(second) && generation_of(sm) != 75) {
    return (first == Pipe::Alu && second == Pipe::Alu ? 2 : 1) + target_of(sm).margin;
  }
  if (!is_register(slot)) return read_after_write(sm, first, second, slot, second != Pipe::Alu && second != first);
  const int latency = read_after_write(sm, first, second, slot, false);
  const bool overtakes = second == Pipe::Variable || (second == Pipe::Tensor && first != Pipe::Tensor);
  return latency != 0 && overtakes ? latency + kOvertakingMargin : latency;
}

int write_after_read(Sm sm, Pipe reader, Pipe writer, Slot slot) {
  const int margin = target_of(sm).margin;
  if (reader == Pipe::Variable || reader == Pipe::Warpgroup) return slot >= predicate_slot(0) ? 1 : 0;
  if (writer == Pipe::Warpgroup) return 15;
  if (reader == Pipe::Tensor || writer == Pipe::Tensor) return 9 + margin;
  if (reader == Pipe::Branch) return 5;
  if (reader == Pipe::Wide || reader == Pipe::Uniform) return 4;
  return (writer == Pipe::Variable || (reader == writer && reader != Pipe::Fma) ? 2 : 1) + std::min(margin, 1);
}

int longest_latency(Sm sm) { return target_of(sm).tensor_latency + kOvertakingMargin; }

int minimum_stall(const Instruction& instruction, Sm sm) {
  switch (instruction.op) {
    case Op::CCTL:
      return 11;
    case Op::LEPC:
    case Op::RPCMOV:
      return 7;
    case Op::BAR:
    case Op::MEMBAR:
    case Op::ERRBAR:
    case Op::CGAERRBAR:
      return 6;
    case Op::BMOV:
      return 5;
    default:
      break;
  }
  const Pipe pipe = pipe_of(instruction, sm);
  return pipe == Pipe::Branch ? 5 : pipe == Pipe::Alu && instruction.has(Mod::k64) ? 2 : 1;
}

bool commits_group(const Instruction& instruction) {
  return instruction.layout->pipe == Pipe::Warpgroup && instruction.operands.back().selector != 0;
}

}  // namespace nanscope::sass
