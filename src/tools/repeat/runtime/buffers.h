// Names the buffer that a pointer leads to, and hashes bytes in which there may be pointers.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "tools/repeat/records.h"
#include "tracking/activities.h"

namespace nanscope::repeat {

class Buffers {
 public:
  void add(const tracking::Allocated& allocation);
  void remove(const tracking::Freed& freed);

  std::optional<BufferName> name_of(uint64_t pointer) const;
  // Addresses differ from run to run, so in a few bytes, each that leads to a buffer counts as 0.
  uint64_t hash(std::span<const std::byte> bytes) const;

 private:
  struct Entry {
    uint64_t size = 0;
    uint64_t serial = 0;
    bool is_divided = false;  // Its arrays are known only by their pointers.
    bool is_host_visible = false;
  };
  using Entries = std::map<uint64_t, Entry>;

  mutable std::mutex mutex_;
  Entries allocations_;
  Entries blocks_;  // That a pool has handed out.
  uint64_t serial_ = 0;
};

}  // namespace nanscope::repeat
