#pragma once

#include <memory>

#include "findings/section.h"

namespace nanscope::audit {

std::shared_ptr<findings::Section> make_section();

}  // namespace nanscope::audit
