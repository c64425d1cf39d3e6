#include "findings/jobs.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/container_hash/hash.hpp>

#include "support/number.h"
#include "support/phrases.h"

namespace nanscope::findings {
namespace {

// A damaged file must not cost gigabytes.
constexpr uint32_t kLargestWorld = 1U << 20U;

}  // namespace

std::vector<uint32_t> Job::missing_ranks() const {
  std::vector<uint32_t> missing;
  for (uint32_t rank = 0; rank < std::min(world_size, kLargestWorld); ++rank) {
    if (!std::ranges::binary_search(ranks, rank)) missing.push_back(rank);
  }
  return missing;
}

void number_ranks(std::vector<Process>& processes) {
  std::map<uint32_t, uint32_t> node_sizes;  // By world size.
  for (Process& process : processes) {
    process.rank = parse_number<uint32_t>(process.record.rank);
    uint32_t& size = node_sizes.try_emplace(process.record.world_size, 1).first->second;
    if (process.rank && *process.rank < kLargestWorld) size = std::max(size, *process.rank + 1);
  }
  for (Process& process : processes) {
    const uint32_t world_size = process.record.world_size;
    if (!process.rank || process.record.node == 0) continue;
    uint32_t& size = node_sizes[world_size];
    while (size < kLargestWorld && world_size % size != 0) ++size;
    *process.rank += process.record.node * size;
  }
}

// Launchers share no name for a job. But a folder that is used twice holds each rank under two runs of nanscope, and
// a rank's Nth run belongs to the Nth job.
std::vector<Job> find_jobs(const std::vector<Process>& processes) {
  std::vector<size_t> by_start(processes.size());
  std::iota(by_start.begin(), by_start.end(), 0);
  std::ranges::stable_sort(by_start, {}, [&](size_t i) { return processes[i].record.start_ns; });

  std::map<std::pair<uint32_t, uint32_t>, std::map<std::string_view, size_t>> turns;  // By world size and rank.
  std::map<std::pair<uint32_t, size_t>, Job> jobs;                                    // By world size and turn.
  for (const size_t i : by_start) {
    const Process& process = processes[i];
    if (!process.rank) continue;
    auto& runs = turns[{process.record.world_size, *process.rank}];
    Job& job = jobs[{process.record.world_size, runs.try_emplace(process.run, runs.size()).first->second}];
    job.processes.push_back(i);
    job.ranks.push_back(*process.rank);
  }

  std::vector<Job> all;
  for (auto& [key, job] : jobs) {
    job.id = boost::hash_value(key);
    job.world_size = key.first;
    std::ranges::sort(job.processes);
    std::ranges::sort(job.ranks);
    job.ranks.erase(std::ranges::unique(job.ranks).begin(), job.ranks.end());
    all.push_back(std::move(job));
  }
  return all;
}

std::string ranks_text(std::span<const uint32_t> ranks) {
  constexpr size_t kMostRuns = 8;
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (runs.size() == kMostRuns) {
      runs.push_back(fmt::format("... ({} in all)", grouped(ranks.size())));
      break;
    }
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first]) : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", fmt::join(runs, ", "));
}

}  // namespace nanscope::findings
