// Tells the report of work that the device never finished: kernels that died, and launches that the driver refused.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/events/collector.h"
#include "runtime/twins/registry.h"

namespace nanscope::runtime {

// Any thread may call it.
class Failures {
 public:
  Failures(Collector& collector, Registry& registry, const Coverage& coverage)
      : collector_(collector), registry_(registry), coverage_(coverage) {}

  // For whatever a driver call returns: once a kernel has died, every call in its context says so.
  void note_result(CUcontext context, CUresult result);
  // A program may try a launch and then fall back on another, so this costs the run nothing. Each is named once.
  void note_refusal(std::string_view what, std::string_view shape, CUresult result);

  // It is told when a kernel dies.
  void report_to(tracking::Journal& journal) { journal_ = &journal; }

 private:
  Collector& collector_;
  Registry& registry_;
  const Coverage& coverage_;
  tracking::Journal* journal_ = nullptr;
  std::mutex mutex_;
  std::set<std::pair<CUcontext, CUresult>> deaths_;
  std::set<std::pair<std::string, CUresult>> refusals_;
};

}  // namespace nanscope::runtime
