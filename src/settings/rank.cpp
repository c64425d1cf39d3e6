#include "settings/rank.h"
#include "support/number.h"

#include <array>
#include <cstdlib>
#include <string_view>

namespace nanscope {
namespace {

struct Variables {
  const char* rank;
  const char* world_size;  // Null if the launcher has none.
};

// Launchers nest, and the innermost one numbers the processes: srun starts mpirun or torchrun, and not the reverse.
constexpr auto kLaunchers = std::to_array<Variables>({
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PALS_RANKID", nullptr},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    // A batch script has SLURM_PROCID and SLURM_NTASKS too, but only srun's tasks have a step.
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"PMIX_RANK", nullptr},
});

std::optional<uint32_t> number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? parse_number<uint32_t>(value) : std::nullopt;
}

// Lightning numbers the nodes, and the processes of each, but not those of the job.
std::optional<LauncherRank> rank_by_node() {
  const auto local = number_in("LOCAL_RANK");
  const auto node = number_in("NODE_RANK");
  const uint32_t world_size = number_in("WORLD_SIZE").value_or(0);
  if (!local || !node || world_size <= 1 || uint64_t{*node} * (uint64_t{*local} + 1) + *local >= world_size) return {};
  return LauncherRank{.rank = *local, .world_size = world_size, .node = *node};
}

std::optional<LauncherRank> rank_in_job() {
  for (const Variables& launcher : kLaunchers) {
    const auto rank = number_in(launcher.rank);
    if (!rank) continue;
    if (launcher.world_size == nullptr) return LauncherRank{.rank = *rank};
    const uint32_t world_size = number_in(launcher.world_size).value_or(0);
    if (*rank >= world_size) continue;
    return world_size == 1 ? std::nullopt : std::optional(LauncherRank{*rank, world_size});
  }
  return std::nullopt;
}

}  // namespace

std::optional<LauncherRank> launcher_rank() {
  const auto in_job = rank_in_job();
  const auto by_node = rank_by_node();
  return by_node && (!in_job || in_job->world_size != by_node->world_size) ? by_node : in_job;
}

std::optional<LauncherRank> self_made_rank() {
  return number_in("LOCAL_RANK") == 0U && rank_by_node() ? launcher_rank() : std::nullopt;
}

}  // namespace nanscope
