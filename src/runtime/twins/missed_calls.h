// A launch in which a pointer led out of the twin counts as unchecked. That is known only once it has run.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "runtime/events/collector.h"
#include "runtime/extension.h"
#include "runtime/launch/coverage.h"
#include "runtime/twins/kernel.h"

namespace nanscope::runtime {

// So far. Any thread may ask, while the twin runs too.
uint32_t launches_with_missed_calls(const Twin& twin);
std::set<uint64_t> missed_pointers(const Twin& twin);

class MissedCallWatch final : public Extension {
 public:
  MissedCallWatch(Coverage& coverage, Collector& collector) : coverage_(coverage), collector_(collector) {}

  // For a twin whose launches count as checked when they start.
  void watch(const Kernel& kernel, const Twin& twin);
  bool collect() override;

 private:
  // Kept to the end, since a module can be unloaded while its last launch runs.
  struct Watched {
    std::string kernel;
    std::shared_ptr<const Pages> page;
    uint32_t counted = 0;
  };

  Coverage& coverage_;
  Collector& collector_;
  std::once_flag joined_;
  std::mutex mutex_;
  std::vector<Watched> watched_;
};

}  // namespace nanscope::runtime
