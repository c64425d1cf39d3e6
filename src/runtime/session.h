#pragma once

#include <utility>

#include "records/writer.h"
#include "runtime/events/collector.h"
#include "runtime/extension.h"
#include "runtime/launch/coverage.h"
#include "runtime/launch/failures.h"
#include "runtime/launch/graphs.h"
#include "runtime/launch/launcher.h"
#include "runtime/twins/constants.h"
#include "runtime/twins/registry.h"
#include "runtime/twins/twin_builder.h"
#include "settings/settings.h"

namespace nanscope::runtime {

class MemoryWatch;

// The runtime's parts in one process, each after those that it uses. The hooks feed them.
struct Session {
  explicit Session(Settings given) : settings(std::move(given)) {}

  // Null if there is none of that type so far.
  template <class Wanted>
  Wanted* extension() const {
    for (const auto& each : extensions) {
      if (auto* found = dynamic_cast<Wanted*>(each.get())) return found;
    }
    return nullptr;
  }

  const Settings settings;
  records::Writer writer{settings};
  Extensions extensions;          // Filled before the hooks are installed.
  MemoryWatch* memory = nullptr;  // One of those, unless nothing is checked for exceptions.
  Coverage coverage;
  Collector collector{writer, coverage};
  Registry registry;
  Failures failures{collector, registry, coverage};
  SymbolWatch symbols;
  TwinBuilder builder{settings, writer, coverage, collector, registry, symbols, extensions};
  Graphs graphs{registry};
  Launcher launcher{settings, coverage, collector, registry, builder, graphs, extensions};
};

}  // namespace nanscope::runtime
