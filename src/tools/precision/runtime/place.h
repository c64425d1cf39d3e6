// One kernel under one caller: when its launches are sampled, and the records of what they lost.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "host_stack/caller.h"
#include "records/writer.h"
#include "tools/precision/place_history.h"
#include "tools/precision/runtime/sample_pool.h"
#include "tracking/activities.h"

namespace nanscope::precision {

// A kernel's sites, over all its twins. A later twin gets a longer copy.
struct SiteTable {
  struct Location {
    std::pair<cubin::FunctionId, uint32_t> key;  // Where it is sampled.
    uint32_t offset = 0;
    std::string instruction;
    std::vector<cubin::SourceFrame> frames;
  };

  std::string kernel;
  std::vector<Site> sites;
  std::vector<Location> locations;
  std::shared_ptr<SamplePool> pool;
  uint32_t salt = 0;

  // Adds the sampler's sites that are new, and gives the number of each.
  std::vector<uint32_t> take(const Sampler& sampler, const rewrite::Program& program, const cubin::LineTable& lines);
  Order order_for(uint32_t grid_id, uint32_t warps) const;
};

struct SampledLaunch {
  std::shared_ptr<const SiteTable> table;
  Loan loan;
  uint32_t warps_in_part = 1;
  uint64_t turn = 0;  // Among its place's launches, from 1.
  uint64_t number = 0;
  uint64_t time_ns = 0;
  host_stack::Caller caller;
  std::shared_ptr<tracking::StepWish> step;
};

// What the collector keeps of a place.
class PlaceRecorder {
 public:
  explicit PlaceRecorder(bool only_underflow) : only_underflow_(only_underflow) {}

  // Judges the launch's rows and clears them. Returns how many values they held.
  uint64_t add(const SampledLaunch& launch);
  // Writes what is new or has changed its verdict; or with `all`, every loss.
  void write(records::Writer& writer, Neighbours neighbours, bool all);

 private:
  LossRecord record_of(const PlaceHistory::Entry& entry) const;

  bool only_underflow_;
  PlaceHistory history_;
  std::shared_ptr<const SiteTable> table_;
  std::map<uint64_t, std::pair<uint64_t, host_stack::Caller>> shown_launches_;  // Their times and callers, by number.
};

}  // namespace nanscope::precision
