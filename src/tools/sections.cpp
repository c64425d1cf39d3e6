// The list of tools, as a report sees them. inject/extensions.cpp has the other half.
#include "tools/sections.h"

#include "tools/audit/section.h"
#include "tools/poison/section.h"
#include "tools/precision/section.h"
#include "tools/ranges/section.h"

namespace nanscope {

findings::Sections make_sections() {
  return {
      ranges::make_section(),
      audit::make_section(),
      poison::make_section(),
      precision::make_section(),
  };
}

}  // namespace nanscope
