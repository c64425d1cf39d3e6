#pragma once

#include <memory>

#include "findings/section.h"

namespace nanscope::ranges {

std::shared_ptr<findings::Section> make_section();

}  // namespace nanscope::ranges
