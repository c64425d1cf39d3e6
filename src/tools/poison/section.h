#pragma once

#include <memory>

#include "findings/section.h"

namespace nanscope::poison {

// Makes findings of the reads of poison that no arithmetic met.
std::shared_ptr<findings::Section> make_section();

}  // namespace nanscope::poison
