// An exceptional value in memory: where it began, and the way that it has come.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include <boost/container/small_vector.hpp>

#include "records/ways.h"
#include "tracking/activities.h"

namespace nanscope::tracking {

using records::Basis;
using records::Outcome;
using records::Source;

struct Hop;
// Its last hop. Values that have parted share the hops before. Null until a kernel has been seen to meet the value.
using Way = std::shared_ptr<const Hop>;

struct Hop {
  using What = records::Hop::What;

  What what = What::Start;
  Basis basis = Basis::Address;
  Stamp stamp;
  uint32_t counter = records::Hop::kUnseen;
  std::shared_ptr<const Events> events;  // Of its launch, if it has a counter.
  uint64_t place = 0;                    // Equal for the same line of a kernel, from the same place on the host.

  Way before;
  uint32_t length = 1;
  uint64_t left_out = 0;
  uint64_t start_place = 0;
  uint64_t signature = 0;  // Equal for ways that would give the same findings.
};

// A long way keeps its first hops, its births and its last hop.
Way extend(const Way& way, Hop hop);
// The way of a value that no event saw start, which begins at the store that wrote it.
Way unseen_start(const Stamp& writer);
const Hop& start_of(const Way& way);

struct Verdict {
  Way way;
  Outcome outcome = Outcome::Undecided;
  Stamp at;
};

// Where a value lay before any kernel was seen to meet it.
struct Home {
  Range allocation;
  uint64_t made = 0;  // MemoryMap::clock then. With the address, it tells the allocation from later ones.
  host_stack::HostStackId made_at = host_stack::HostStackId::Unknown;
  uint64_t address = 0;  // Of the element's last byte, which is right even if its format is narrower. 0 if unknown.
  uint8_t element_bytes = 0;
};

// One birth in one launch, or one copy from the host. It ends when no memory holds a value from it.
struct Root {
  uint64_t key = 0;    // Equal for roots at one place.
  uint64_t clock = 0;  // MemoryMap::clock when it began.
  Source source = Source::None;
  Stamp source_place;
  std::vector<Home> homes;     // The source's, and then those that copies gave it.
  bool is_poison = false;      // Its homes are then the allocations that may have held it, the likeliest first.
  bool may_be_shared = false;  // Poison may also have come from a block's shared memory.
  bool is_overflow = false;
  bool is_exponential = false;
  bool from_infinity = false;  // It may have been made of one that we did not follow.
  // What was found in memory, if no event saw it start.
  records::ExceptionClass unseen_class = records::ExceptionClass::Nan;
  arithmetic::Format unseen_format = arithmetic::Format::F32;

  uint64_t number = 0;
  Way latest;  // To where it was last seen.
  bool is_tested = false;
  bool is_used_as_mask = false;
  bool is_padding = false;
  bool is_merged = false;                                      // Another root of its place has come to stand for it.
  bool is_skipped = false;                                     // A loss scaler has dealt with it.
  std::optional<Verdict> excuse;                               // The best reason so far to think it harmless.
  std::optional<Verdict> charge;                               // It stands unless a later test excuses it.
  boost::container::small_vector<uint64_t, 2> condemned_ways;  // Their signatures.

  bool is_condemned() const { return !condemned_ways.empty(); }
};

enum class Type : uint8_t {
  Nan,
  Infinity,
  Answer,  // No exceptional value, but what a comparison made of a NaN. The program may go on to mask the NaN with it.
};

// How sure it is that the value is there. Only a look at the bytes makes an error of one that may well not be.
enum class Doubt : uint8_t {
  Seen,
  Carried,  // A kernel read where it lay, and has code that would bring it here unseen.
  Gated,    // The same, but past a choice or a function that may have dropped it.
  Stale,    // A kernel has since written to this memory.
};

struct Value {
  std::shared_ptr<Root> root;
  Way way;
  Type type = Type::Nan;
  arithmetic::Format format = arithmetic::Format::F32;
  Doubt doubt = Doubt::Seen;
};

// Of values that could each be the one that was found, drops all but the surest to be there, and any past `worst`.
// A value that was carried is as sure as one that was seen.
void keep_surest(auto& candidates, Doubt worst, auto doubt_of) {
  for (const auto& one : candidates) worst = std::min(worst, std::max(doubt_of(one), Doubt::Carried));
  const auto dropped = std::ranges::remove_if(candidates, [&](const auto& one) { return doubt_of(one) > worst; });
  candidates.erase(dropped.begin(), dropped.end());
}

}  // namespace nanscope::tracking
