// What a tool hears of the program's memory. Any thread may call these, several at once.
#pragma once

#include <cstdint>

#include "runtime/cuda/driver.h"
#include "tracking/activities.h"

namespace nanscope::runtime {

// A copy or a fill, as the driver announces it.
struct Transfer {
  enum class Direction : uint8_t { ToDevice, ToHost, OnDevice };
  struct Side {
    uint64_t address = 0;
    uint64_t pitch = 0;
  };

  Direction direction = Direction::OnDevice;
  Side from;
  Side to;
  uint64_t width = 0;  // In bytes.
  uint64_t rows = 1;
  uint64_t layers = 1;
  bool is_async = false;
  CUstream stream = nullptr;              // Null for a default one.
  const void* stream_identity = nullptr;  // The same in `note_wait`.

  tracking::Range range(const Side& side) const {
    return {side.address, (rows * layers - 1) * std::max(side.pitch, width) + width};
  }
  bool is_dense(const Side& side) const { return layers == 1 && (rows == 1 || side.pitch == width); }
};

class MemoryObserver {
 public:
  virtual ~MemoryObserver() = default;

  // These may not call the driver.
  virtual void allocated(const tracking::Allocated& /*allocation*/) {}
  virtual void freed(const tracking::Freed& /*freed*/) {}
  virtual void copied(const Transfer& /*copy*/, const host_stack::Caller& /*caller*/) {}
  virtual void filled(const Transfer& /*fill*/, uint32_t /*pattern*/) {}

  // After `allocated`, for a pool's block, whose last user may still be at work in the stream. It may call the driver.
  virtual void handed_out(const tracking::Allocated& /*block*/, CUstream /*stream*/) {}
};

}  // namespace nanscope::runtime
