// Puts in the record file where each loaded value lay: its allocation, and which element of which tensor it was.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "records/writer.h"
#include "tracking/memory_map.h"

namespace nanscope::tracking {

// The index of the element that has this byte, if the tensor has it.
std::optional<std::vector<uint64_t>> index_in(const host_stack::Tensor& tensor, uint64_t address);

class ElementLog {
 public:
  explicit ElementLog(records::Writer& writer) : writer_(writer) {}

  // A way of this root has been written.
  void note(const Root& root, Outcome outcome);
  void take(const Listed& listed, MemoryMap& memory);
  // Finds out which of the suspected allocations holds the poison that has come to matter, and where.
  void locate_poison(MemoryMap& memory, const DeviceReader& read);
  // Whether, since the last call, a value that matters has turned up in no known tensor.
  bool take_question() { return std::exchange(has_question_, false); }

 private:
  struct Entry {
    std::vector<Home> homes;
    records::ElementRecord written;
    bool has_asked = false;
    bool may_be_shared = false;
  };

  records::ElementRecord describe(const Home& home) const;
  void write_if_better(uint64_t value, Entry& entry);

  records::Writer& writer_;
  std::map<uint64_t, Entry> entries_;                                                 // By value.
  std::map<std::pair<uint64_t, uint64_t>, std::vector<host_stack::Tensor>> tensors_;  // By Home::made and address.
  std::vector<uint64_t> unlocated_;                                                   // Values of poison.
  bool has_question_ = false;
};

}  // namespace nanscope::tracking
