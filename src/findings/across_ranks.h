// Joins the stories of a job's ranks.
//
// One all-reduce gives every rank a NaN, and each then tells of a NaN that it loaded from nowhere. We do not see the
// collective. So such a story is taken to follow from the earliest one, on another rank, that stored the value.
#pragma once

#include <vector>

#include "findings/jobs.h"
#include "findings/ranking.h"

namespace nanscope::findings {

// Takes the stories of the job's processes. Equal findings become one, which lists its ranks.
std::vector<Story> merge_ranks(std::vector<Story> stories, const Job& job, const std::vector<Process>& processes);

}  // namespace nanscope::findings
