// The host's end of the ring in records/trace_ring.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tools/trace/spool/spool.h"

namespace nanscope::trace {

class RingReader {
 public:
  // `pages` are zeroed, and have records::trace_ring_bytes(words) bytes.
  RingReader(std::span<std::byte> pages, uint32_t words);

  uint32_t words() const { return words_; }
  // Of those taken so far. It wraps.
  uint32_t position() const { return position_; }

  // Takes the oldest record, unless some of it has yet to arrive. The header loses its flags, and the step gets
  // everything but its site.
  bool take(TraceHeader& header, Step& step);

 private:
  void publish();

  uint32_t* tail_;
  uint64_t* ring_;
  uint32_t words_;
  uint32_t position_ = 0;
  uint32_t published_ = 0;
};

}  // namespace nanscope::trace
