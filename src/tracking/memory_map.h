// What memory there is, who may have written each piece, and which exceptional values it may hold.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include <boost/circular_buffer.hpp>

#include "arithmetic/sites/sites.h"
#include "tracking/gaps.h"
#include "tracking/values.h"

namespace nanscope::tracking {

// Who may have put a NaN in a buffer without an event, should a kernel find one there.
struct Suspect {
  // From the least likely.
  enum class Rank : uint8_t {
    Nobody,
    PartlyUnwritten,
    Kernel,  // It stores its arguments, or ran unchecked.
    UnscannedCopy,
    Copy,  // Its bytes could be read as NaNs.
    Unwritten,
    IntegerCode,
  };

  Rank rank = Rank::Nobody;
  Stamp stamp;
  arithmetic::Formats formats;  // Of a Copy: those in which they could.
  Home home;                    // Where it put them. Empty for anywhere in this buffer.

  // How much was written is not known.
  void note_write() {
    if (rank == Rank::Unwritten) rank = Rank::PartlyUnwritten;
  }
  Source source() const {
    if (rank == Rank::Kernel || rank == Rank::IntegerCode) return Source::Launch;
    return rank == Rank::UnscannedCopy || rank == Rank::Copy ? Source::Host : Source::Unwritten;
  }
};

struct Held {
  Value value;
  uint64_t address = 0;   // Of one of its copies, or 0.
  uint64_t pointer = 0;   // The argument that it was stored through, or 0.
  bool is_stray = false;  // It was stored through a pointer that we could not see, and may be loaded so.
  bool is_read = false;
  bool is_exposed = false;  // The host has had the chance to read it in place.
  bool circulates = false;  // One place on the host has updated it in place more than once, as it would weights.
  uint8_t answer_hops = 0;
};

// PyTorch rounds a small block up to 512 bytes, and leaves up to 1 MiB at the end of a large one.
constexpr uint64_t most_slack_of_block(uint64_t size) {
  constexpr uint64_t kSmall = 511;
  constexpr uint64_t kLarge = 1U << 20U;
  return size > kLarge ? kLarge : kSmall;
}

// Looks at device memory as it is now. Gives nothing if it cannot.
using DeviceReader = std::function<std::optional<std::vector<std::byte>>(Range)>;

struct Buffer {
  // In an arena, and in what a pool has not handed out, an array is known only by the pointer that a kernel stores
  // through. A graph's replay keeps its temporaries in such spare memory.
  enum class Kind : uint8_t { Whole, Pooled, InArena, Spare };

  Range range;
  Kind kind = Kind::Whole;
  bool is_host_visible = false;
  bool is_gone = false;  // The driver has it back, so it cannot be looked at.
  uint64_t made = 0;     // MemoryMap::clock at that time.
  host_stack::HostStackId made_at = host_stack::HostStackId::Unknown;
  Suspect suspect;
  Stamp writer;  // The last kernel to store here, if it may have stored what it computed.
  std::vector<Held> held;
  // These two are kept only under --poison.
  Gaps gaps;
  std::optional<arithmetic::Format> format;  // Of what a kernel last stored here.

  // A program may cut one allocation into arrays, each with a pointer of its own.
  bool lies_apart(const Held& value, uint64_t pointer) const {
    return kind == Kind::Whole && value.pointer != 0 && value.pointer != pointer;
  }
  // `element` is its first byte's address, or 0.
  Home home_of(uint64_t element, arithmetic::Format format) const;
  // Its suspect, for the buffer that its bytes are moved to.
  Suspect moved_suspect() const;
  // A copy or a fill has written this much.
  void cover(Range written);
  bool is_slice() const { return kind == Kind::InArena || kind == Kind::Spare; }
};

// A Buffer stays where it is until its memory is freed or allocated again.
class MemoryMap {
 public:
  explicit MemoryMap(bool is_poisoned = false) : is_poisoned_(is_poisoned) {}

  bool is_poisoned() const { return is_poisoned_; }
  // It counts activities.
  uint64_t clock() const { return clock_; }
  void tick() { ++clock_; }

  void allocate(const Allocated& allocation);
  void free(const Freed& freed);

  Buffer* find(uint64_t address);
  // The same, but a slice is made to start at the address.
  Buffer* find_to_write(uint64_t address);
  // A slice stands for all of a range that starts in it, since those after it are left from earlier arrays.
  std::vector<Buffer*> overlapping(Range range);

  // Those among the last few allocations that nothing has been seen to write.
  std::vector<Buffer*> newest_unwritten();

  // False if the buffer has too many other values.
  bool put(Buffer& buffer, Held held);
  // Those that hold values, by address.
  std::vector<Buffer*> holders();

  // The clock when a kernel last stored through a pointer that we could not see.
  uint64_t last_blind_store = 0;

 private:
  using Buffers = std::map<uint64_t, Buffer>;

  void split_at(uint64_t address);
  Buffers::iterator clear(Range range);

  bool is_poisoned_;
  Buffers buffers_;
  std::set<uint64_t> holders_;                  // May name more.
  boost::circular_buffer<uint64_t> newest_{4};  // The addresses of the last allocations.
  uint64_t clock_ = 0;
};

}  // namespace nanscope::tracking
