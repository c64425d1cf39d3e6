// Counts the steps of a program's main loop, from nothing but the order of its launches.
//
// A spot is one kernel, launched from one place on the host. Spots are numbered as they first come, so a loop is a run
// of numbers, and a turn begins when the first of them comes again. A step is one update of the weights, if the loop
// makes any; or else one backward pass; or else one turn. Only the outermost loop counts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace nanscope::tracking {

// The counts at one launch. Which of them is its step may become clear only later.
struct Turns {
  static constexpr uint32_t kNoSpot = std::numeric_limits<uint32_t>::max();

  uint32_t spot = kNoSpot;
  uint32_t of_loop = 0;
  std::array<uint32_t, 2> past_marks{};  // By StepCounter::Mark.
};

class StepCounter {
 public:
  enum class Mark : uint8_t { Update, Backward, None };

  // Gives its number, or Turns::kNoSpot if there are too many.
  uint32_t add_spot();
  Turns count(uint32_t spot, Mark mark, uint64_t launch);
  // The latest launch met an exceptional value, so the program may skip the rest of this step.
  void note_exception();

  // Nothing for a launch outside every loop.
  std::optional<uint64_t> step_of(const Turns& turns, uint64_t launch) const;
  // It grows whenever `step_of` may have changed its answer.
  uint64_t revision() const { return revision_; }

 private:
  static constexpr size_t kMarks = 2;

  // The steps that end with one kind of mark.
  struct Steps {
    uint32_t count = 0;
    uint32_t head = Turns::kNoSpot;  // The spot that began this one.
    uint32_t first_mark = Turns::kNoSpot;
    uint32_t last_mark = Turns::kNoSpot;
    bool is_at_mark = false;
    bool has_exception = false;
  };

  struct Spot {
    uint32_t loop = Turns::kNoSpot;  // The first spot of the outermost loop that it is known to be in.
    uint32_t joined_turn = 0;        // When that became known.
    uint64_t joined_launch = 0;
    bool has_come = false;
    std::array<uint32_t, kMarks> first_step{};
    std::array<uint32_t, kMarks> last_step{};
    std::array<bool, kMarks> repeats_in_step{};
    std::array<bool, kMarks> has_mark{};  // For a loop's first spot: anywhere in the loop.
    // For a loop's first spot.
    uint32_t end = 0;
    uint32_t turns = 0;
  };

  void turn_loop(uint32_t spot, uint64_t launch);
  bool begins_step(size_t kind, uint32_t spot, bool is_mark) const;

  std::vector<Spot> spots_;
  std::array<Steps, kMarks> steps_;
  uint64_t revision_ = 0;
};

}  // namespace nanscope::tracking
