// The list of tools, as the program's process sees them. tools/sections.cpp has the other half.
#include "inject/extensions.h"

#include "inject/break_on_error.h"
#include "inject/dump_cubins.h"
#include "inject/lockstep.h"
#include "tools/audit/runtime/extension.h"
#include "tools/poison/runtime/extension.h"
#include "tools/precision/runtime/extension.h"
#include "tools/ranges/runtime/extension.h"
#include "tools/repeat/runtime/extension.h"
#include "tools/trace/runtime/extension.h"

namespace nanscope::inject {

std::vector<runtime::ExtensionMaker> extension_makers() {
  return {
      make_dump_cubins,       ranges::make_extension, audit::make_extension,     trace::make_extension,
      poison::make_extension, repeat::make_extension, precision::make_extension,
      make_lockstep,  // After the others, since it waits for each launch.
      make_break_on_error,
  };
}

}  // namespace nanscope::inject
