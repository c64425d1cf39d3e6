// What became of values once they were in global memory. src/tracking writes these records.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "records/records.h"
#include "records/site_table.h"

namespace nanscope::records {

// What a link between two launches rests on.
enum class Basis : uint8_t {
  Address,    // The value was seen at an address in the allocation that was then read.
  Arguments,  // Only the kernels' arguments and code say that it was there.
  Order,      // It is the latest such value.
};

// One launch, copy or allocation.
struct Hop {
  enum class What : uint8_t {
    Start,   // The birth, or the first load that was seen.
    Became,  // It was an operand of a birth.
    Passed,  // Arithmetic passed it on.
    Copied,
  };
  static constexpr uint32_t kUnseen = ~0U;

  What what = What::Start;
  Basis basis = Basis::Address;           // Of the link that leads to it.
  uint64_t launch = 0;                    // 0 for a copy or an allocation.
  uint32_t counter = kUnseen;             // Of the event that saw it. The launch's events are then in the file.
  uint64_t left_out = 0;                  // Hops before this one.
  std::string kernel;                     // Mangled.
  std::vector<cubin::SourceFrame> stack;  // Of the kernel's store, where no event gives a line.
  uint32_t context_number = 0;            // For the writer and the reader.
  std::shared_ptr<const LaunchContext> context;
};

// Where a loaded value came from.
enum class Source : uint8_t { None, Launch, Host, Unwritten, Rank, Unknown };

enum class Outcome : uint8_t {
  Undecided,       // It was in memory, unread, when the process last waited for the device.
  StayedInKernel,  // It was never stored.
  LastSeen,        // This only adds to another way.
  // Shown to be harmless, from the weakest evidence to the strongest.
  Freed,
  Overwritten,
  Masked,
  Padding,
  Tested,
  Skipped,
  // It may matter.
  MayBeSwallowed,
  MayHaveReachedHost,
  // It matters.
  Unfollowed,
  Left,
  AtDeath,
  Swallowed,
  Divisor,
  Trapped,
  MadeScalerSkip,
  ScaleCollapsed,
  InWeights,
  HostVisible,
  ReachedHost,
};

struct WayRecord {
  uint32_t number = 0;  // If not 0, the way counts only while the last ProgressRecord lists it.
  uint64_t value = 0;   // Equal for the ways of one birth, or of one copy from the host.
  Outcome outcome = Outcome::Undecided;
  Source source = Source::None;
  Hop source_place;
  std::vector<Hop> hops;  // The first is a Start.
  Hop end;                // Where the outcome came about, if anywhere.

  // If no event saw the start: what was found in memory, and the store that wrote it.
  ExceptionClass unseen_class = ExceptionClass::Nan;
  arithmetic::Format unseen_format = arithmetic::Format::F32;
  sass::Sm sm;
  sass::Word store_word;
  uint32_t store_offset = 0;
};

// Which step of the program's loop some launches were in. A later entry replaces an earlier one.
struct StepsRecord {
  struct Entry {
    uint64_t launch = 0;
    uint32_t counter = Hop::kUnseen;
    uint64_t step = 0;
    uint64_t last_step = 0;  // The last in which the counter had an event from the same place on the host.
  };
  std::vector<Entry> entries;
};

// Where in memory a loaded value lay. A later one replaces an earlier one.
struct ElementRecord {
  uint64_t value = 0;  // As its ways have it.
  Hop allocation;
  uint64_t allocation_bytes = 0;
  std::optional<uint64_t> offset;  // In elements, from the allocation's start.
  std::string tensor;              // Empty unless a model or an optimiser has a name for it.
  std::optional<std::vector<uint64_t>> shape;
  std::optional<std::vector<uint64_t>> index;
  bool is_shared = false;  // It lay in a block's shared memory, and in no allocation.
};

// The last one counts. A file without any was written by a release that did not follow values.
struct ProgressRecord {
  uint64_t through = 0;  // Up to this launch, the ways tell all that became of values in memory.
  std::vector<uint32_t> open_ways;
  // Launches from the one to the other are left to order, since events of theirs came late. Both are 0 if none did.
  uint64_t first_late = 0;
  uint64_t last_late = 0;

  bool operator==(const ProgressRecord&) const = default;
};

}  // namespace nanscope::records
