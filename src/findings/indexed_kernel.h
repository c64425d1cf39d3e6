#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/channel.h"
#include "records/site_table.h"

namespace nanscope::findings {

// A kernel that has events, made ready for diagnosis.
struct Kernel {
  explicit Kernel(records::KernelRecord kernel);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  uint32_t site_number(const records::Event& event) const {
    return event.counter / records::kExceptionClasses - record.first_site;
  }
  const records::SiteRecord& site(const records::Event& event) const { return record.sites[site_number(event)]; }
  // Whether most threads that met this start went by in silence.
  bool is_flooded(const records::Event& start) const;
  // What the event's start adds to the trails of its threads.
  uint32_t trail_bit(const records::Event& start) const;
  // The largest count that the event's counter has published in any launch.
  uint32_t& count(uint32_t counter) { return counts[counter - record.first_site * records::kExceptionClasses]; }
  uint32_t count(uint32_t counter) const { return counts[counter - record.first_site * records::kExceptionClasses]; }

  records::KernelRecord record;  // Its flow graph has a node for every site.
  std::string name;              // Demangled.
  uint64_t code_hash;            // The same each time that its module is loaded.
  std::vector<std::vector<uint32_t>> predecessors;
  std::vector<uint32_t> crossings;  // Nodes past which a value is not followed by its thread.
  // Sites on one source line share a number, from 1. It is 0 without line information.
  std::vector<uint32_t> lines;
  std::vector<const cubin::SourceFrame*> frames;  // By that number, as is the next.
  std::vector<bool> is_users_line;
  std::vector<uint32_t> counts;
  // Nodes whose silence means something: all, except under --fast, where only those before a doubtful end are.
  std::vector<bool> is_watched;
};

// An entry whose value this launch may have made itself: it comes out of shared memory, a spill or the tensor cores.
inline bool is_transit(const records::SiteRecord& site) {
  using enum arithmetic::Source;
  return site.source == Shared || site.source == Local || site.source == TensorCore;
}

inline records::ExceptionClass exception_class_of(const records::Event& event) {
  return static_cast<records::ExceptionClass>(event.counter % records::kExceptionClasses);
}

}  // namespace nanscope::findings
