// Sorts processes into jobs: sets of ranks that one launcher started together.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "findings/finding.h"

namespace nanscope::findings {

struct Job {
  uint64_t id = 0;  // It stays the same as more ranks appear.
  uint32_t world_size = 0;
  std::vector<size_t> processes;
  std::vector<uint32_t> ranks;  // Those that left records, sorted.

  std::vector<uint32_t> missing_ranks() const;
};

// Gives each process its rank in its job. Where a launcher counts node by node, a node's size is taken to be the
// smallest that divides the job's and has room for the ranks that were seen.
void number_ranks(std::vector<Process>& processes);

// Processes without a rank are in none.
std::vector<Job> find_jobs(const std::vector<Process>& processes);

// "rank 1", "ranks 0, 2-7". They must be sorted. A long list is cut, and says how many it holds.
std::string ranks_text(std::span<const uint32_t> ranks);

}  // namespace nanscope::findings
