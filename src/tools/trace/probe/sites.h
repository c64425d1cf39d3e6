// Where a traced kernel reports. The lanes of a warp change only at a few instructions, so one record can stand for a
// whole run of them: only a guard or an address needs a record of its own.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "rewrite/program.h"

namespace nanscope::trace {

struct TraceOptions {
  bool addresses = true;
  bool cores = false;  // Says on which multiprocessor each warp runs.
  // The instructions to trace, by their position in their function.
  uint32_t first_instruction = 0;
  uint32_t end_instruction = std::numeric_limits<uint32_t>::max();
};

struct TraceSite {
  enum class Kind : uint8_t {
    Run,
    Exit,         // A run of one EXIT, or of nothing if that is not traced. A launch ends when all have passed one.
    Destination,  // The first address of an instruction that has two. Its Run comes next.
    BulkExtent,   // Given as an address. Its Run comes next, with the global address if there is one.
    // What only the device knows about a launch, given as an address by its first block.
    SharedWindow,
    LocalWindow,
    DynamicSharedBytes,
  };

  Kind kind = Kind::Run;
  rewrite::Index first = 0;
  rewrite::Index end = 0;  // After the first, a run's instructions have no guard but PT or !PT, and no address.
  bool has_addresses = false;
  // What the device leaves to the host: it adds `offset`, and keeps 32 bits unless the address is wide.
  bool is_wide = false;
  int64_t offset = 0;
};

// Those of the launch come first, and the rest are in address order. Throws Error.
std::vector<TraceSite> find_trace_sites(const rewrite::Program& program, const TraceOptions& options);

// How many addresses it has in each lane. A uniform instruction has none: it hands a range or a descriptor to another
// unit. See bulk_copies.h.
ptrdiff_t count_lane_addresses(const sass::Instruction& instruction);
// The memory operand that a site with addresses reports.
const sass::Operand& traced_operand(const sass::Instruction& instruction, TraceSite::Kind kind);

}  // namespace nanscope::trace
