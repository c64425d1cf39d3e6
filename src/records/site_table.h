// A rewritten kernel's site table: all that a report needs to make sense of its events, without the cubin.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <boost/container/static_vector.hpp>

#include "arithmetic/flow_graph.h"
#include "cubin/source_frame.h"
#include "sass/word.h"

namespace nanscope::records {

// How to read one of Event::arguments.
struct ArgumentRecord {
  arithmetic::Format format = arithmetic::Format::F32;
  uint8_t element = 0;
  bool negated = false;
  bool absolute = false;
  bool literal = false;  // An immediate: the program supplied it.
};

// See arithmetic::Site.
struct SiteRecord {
  arithmetic::Role role = arithmetic::Role::Birth;
  arithmetic::Operation operation = arithmetic::Operation::Other;
  arithmetic::CheckedOn checked_on = arithmetic::CheckedOn::Arguments;
  arithmetic::Format format = arithmetic::Format::F32;
  uint8_t element = 0;
  boost::container::static_vector<ArgumentRecord, arithmetic::kMaxArguments> arguments;
  bool flushes = false;
  bool saturates = false;
  arithmetic::Source source = arithmetic::Source::None;
  arithmetic::Space space = arithmetic::Space::None;
  // The shown instruction, and its place.
  sass::Word word;
  uint32_t function = 0;  // Into KernelRecord::functions.
  uint32_t offset = 0;
  uint32_t stack = 0;  // Into KernelRecord::stacks.
};

struct KernelRecord {
  std::string name;  // Mangled.
  sass::Sm sm;
  uint32_t first_site = 0;  // The process-wide number of sites[0].
  std::vector<SiteRecord> sites;
  arithmetic::FlowGraph flow;
  std::vector<std::string> functions;                   // Mangled, the kernel first.
  std::vector<std::vector<cubin::SourceFrame>> stacks;  // Innermost frame first; empty without line information.
  bool chain_ends = false;                              // Only the sites at which values end were watched (--fast).
  // In a flood twin, the starts at which most NaNs are neither counted nor added to trails. Sorted.
  std::vector<uint32_t> flooded_starts;
};

}  // namespace nanscope::records
