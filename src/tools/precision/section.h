#pragma once

#include <memory>

#include "findings/section.h"

namespace nanscope::precision {

// Makes one finding for each line and kind of loss, and lists the losses by line and module.
std::shared_ptr<findings::Section> make_section();

}  // namespace nanscope::precision
