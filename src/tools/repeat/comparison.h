// Compares two runs of one process, and traces the first result that differs back to its cause.
//
// Each buffer carries the cause of any difference in it. A launch whose results differ takes the cause from what it
// read, or else is one itself. Only a difference that comes to the host matters.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/repeat/digest_reader.h"

namespace nanscope::repeat {

struct Cause {
  enum class What : uint8_t { Race, Atomics, Unwritten, Input, Argument, Unknown };

  What what = What::Race;
  std::shared_ptr<const PlaceRecord> place;
  uint64_t launch = 0;    // 0 for a copy.
  uint64_t position = 0;  // Among all that was compared.
  SourceStack store;      // The first that differs, if that is known.
};

struct Comparison {
  records::ProcessRecord process;                // Of the first run.
  uint64_t compared = 0;                         // Launches.
  std::map<std::string, uint64_t> not_compared;  // By mangled name.

  std::optional<Cause> cause;
  std::shared_ptr<const PlaceRecord> reached_host;  // The copy. Null if it was left where the host reads in place.
  std::vector<Cause> harmless;                      // The first few, from different places.
  // The first launch or copy of each run that the other lacks. The comparison ends there.
  std::optional<Operation> only_in_first;
  std::optional<Operation> only_in_second;

  bool have_parted() const { return only_in_first || only_in_second; }
};

using Operations = std::function<std::optional<Operation>()>;

// Its memory grows with the number of buffers and places, and not with that of launches.
Comparison compare(const Operations& first, const Operations& second);

// The first of the cause's stores that differs, in the first launch of its kernel in which any does. Both runs have
// hashed that kernel's stores apart. Nothing if they agree.
std::optional<SourceStack> first_differing_store(const Cause& cause, const Operations& first, const Operations& second);

}  // namespace nanscope::repeat
