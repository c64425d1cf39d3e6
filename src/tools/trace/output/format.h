// A way of writing one launch's instructions into a file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "tools/trace/file.h"
#include "tools/trace/probe/bulk_copies.h"
#include "tools/trace/spool/spool_reader.h"

namespace nanscope::trace {

// One instruction, executed once by one warp.
struct Execution {
  rewrite::Index instruction = 0;
  uint32_t active = 0;
  uint32_t guarded = 0;
  // One for each lane of `guarded`, if the instruction has any. A copy to shared memory also has destinations.
  std::span<const uint64_t> addresses;
  std::span<const uint64_t> destinations;
  std::optional<BulkExtent> bulk;  // Each of `addresses` is then its start in global memory.
};

struct WarpPlace {
  Dimensions block{};
  uint32_t warp = 0;  // In its block.
  uint32_t core = 0;  // As in records::TraceHeader.
};

// One serves the launches of one kernel, whose listing must outlive it.
class Form {
 public:
  virtual ~Form() = default;

  virtual void begin_launch(OutputFile& out, const SpooledLaunch& launch) = 0;
  virtual void begin_block(OutputFile& /*out*/, const Dimensions& /*block*/) {}
  virtual void begin_warp(OutputFile& out, const WarpPlace& place, uint64_t instructions) = 0;
  virtual void write(OutputFile& out, const Execution& execution) = 0;
  virtual void end_block(OutputFile& /*out*/) {}
};

struct AccelSimOptions {
  int version = 3;
  bool lines = false;  // Needs version 5.
  bool compress_addresses = true;
  bool raw = false;  // The tracer's ungrouped form, with each warp's multiprocessor and slot.
};

std::unique_ptr<Form> make_text_form(const Listing& listing);
std::unique_ptr<Form> make_accel_sim_form(const Listing& listing, const AccelSimOptions& options);

// Every warp of every block, x fastest. Of a launch that did not end, only the blocks that began.
void write_launch(SpoolReader& spool, const SpooledLaunch& launch, const Listing& listing, Form& form, OutputFile& out);

}  // namespace nanscope::trace
