#pragma once

#include <cstdint>
#include <optional>

namespace nanscope {

struct LauncherRank {
  uint32_t rank = 0;
  uint32_t world_size = 0;  // 0 if the launcher does not say.
  uint32_t node = 0;        // If not 0, `rank` counts only the ranks of this node, since their number is not known.
};

// This process's place in a job of several, from the variables that torchrun, mpirun, srun and their kin set.
std::optional<LauncherRank> launcher_rank();

// The same, but only for a process that may have started the other ranks of its node, and set its own variables then.
// Lightning's does so, often after CUDA has started.
std::optional<LauncherRank> self_made_rank();

}  // namespace nanscope
