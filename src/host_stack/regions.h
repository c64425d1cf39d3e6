// The labels that a program puts around its work: nanscope.region in Python, and NVTX ranges.
//
// Labels such as "step 81234" never repeat, and almost no launch is ever reported. So a launch only notes the time on
// a clock that ticks as regions open and close. Its labels are looked up later, among the open regions and the latest
// closed ones. Memory is bounded, and all of this is safe on any thread, also before CUDA has started.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope::host_stack {

// When, and on which thread, a launch was made.
struct RegionStamp {
  uint64_t time = 0;  // 0 if no region was open.
  uint32_t thread = 0;
  bool in_backward = false;
};

// Whose launches a region labels. Autograd's thread works for the one that called backward, so it takes them all.
enum class Reach : uint8_t {
  OwnThread,
  Helpers,  // Also those of threads that have no such region of their own.
  Process,
};

class Regions {
 public:
  static constexpr size_t kMostOpen = 1024;  // Past this, the oldest is taken to have been left open by mistake.
  static constexpr size_t kMostClosed = 1U << 15U;
  static constexpr size_t kMostLabels = 32;  // A launch keeps its innermost ones.
  static constexpr size_t kLongestLabel = 256;

  // Gives a number for `close`, never 0. Regions may be closed in any order, and by any thread.
  uint64_t open(std::string_view label, Reach reach);
  void close(uint64_t region);

  // Each thread has a stack of regions for each `domain`. Both give the region's depth in it, from 0.
  size_t push(std::string_view label, const void* domain);
  std::optional<size_t> pop(const void* domain);

  // For the launch path: takes no lock, and allocates nothing.
  RegionStamp stamp();
  // The outermost first.
  std::vector<std::string> labels(RegionStamp stamp) const;

 private:
  friend Regions& regions();

  struct Region {
    uint64_t opened = 0;
    uint64_t closed = 0;
    uint32_t thread = 0;
    Reach reach = Reach::OwnThread;
    const void* domain = nullptr;
    std::string label;

    bool is_on_stack(uint32_t of_thread, const void* in_domain) const {
      return reach == Reach::OwnThread && thread == of_thread && domain == in_domain;
    }
  };
  using Position = std::deque<Region>::iterator;

  uint64_t open_locked(std::string_view label, Reach reach, const void* domain);
  void close_locked(const Position& region);
  size_t depth_locked(const void* domain) const;

  mutable std::mutex mutex_;
  uint64_t clock_ = 0;
  std::deque<Region> open_;    // In the order of opening.
  std::deque<Region> closed_;  // In the order of closing, and only those that had a launch.
  std::atomic<uint64_t> time_for_launches_ = 0;
  std::atomic<uint64_t> latest_launch_ = 0;
};

// The process's regions. They are never destroyed, since kernels may be launched during exit.
Regions& regions();

}  // namespace nanscope::host_stack
