// Puts in the record file the step of each launch that a finding may name, and the last step in which it recurred.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <boost/unordered_map.hpp>

#include "records/writer.h"
#include "tracking/activities.h"

namespace nanscope::tracking {

class StepLog {
 public:
  StepLog(records::Writer& writer, const StepCounter& counter) : writer_(writer), counter_(counter) {}

  void note_event(const Stamp& stamp, uint32_t counter, bool is_recurrence);
  // For a launch on a way, which may not be the first of its like.
  void note_named(const Stamp& stamp, uint32_t counter);
  void note_wish(const Stamp& stamp, std::shared_ptr<const StepWish> wish);
  // Writes the steps that are new or have changed; and `with_recurrences`, the last steps too.
  void write(bool with_recurrences);

 private:
  struct Moment {
    uint64_t launch = 0;
    Turns turns;
  };
  struct Entry {
    Moment first;
    const Moment* last = nullptr;
    std::optional<std::pair<uint64_t, uint64_t>> written;  // The step, and the last one.
  };

  void note_named(const Moment& moment, uint32_t counter);
  void grant_wishes();

  records::Writer& writer_;
  const StepCounter& counter_;
  boost::unordered_map<std::pair<uint32_t, uint32_t>, Moment> latest_;      // By spot and counter.
  std::map<std::pair<uint64_t, uint32_t>, Entry> entries_;                  // By launch and counter.
  std::vector<std::pair<std::shared_ptr<const StepWish>, Moment>> wishes_;  // Those that may still be made.
  std::pair<uint64_t, size_t> written_state_;  // The counter's revision, and how many entries there were.
};

}  // namespace nanscope::tracking
