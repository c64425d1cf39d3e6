#pragma once

#include <utility>

#include "records/settings.h"
#include "records/writer.h"
#include "runtime/collector.h"
#include "runtime/constants.h"
#include "runtime/coverage.h"
#include "runtime/extension.h"
#include "runtime/failures.h"
#include "runtime/graphs.h"
#include "runtime/launcher.h"
#include "runtime/registry.h"
#include "runtime/twin_builder.h"

namespace nanscope::runtime {

// The runtime's parts in one process, each after those that it uses. The hooks feed them.
struct Session {
  explicit Session(records::Settings given) : settings(std::move(given)) {}

  const records::Settings settings;
  records::Writer writer{settings};
  Extensions extensions;  // Filled before the hooks are installed.
  Coverage coverage;
  Collector collector{writer, coverage};
  Registry registry;
  Failures failures{collector, registry, coverage};
  SymbolWatch symbols;
  TwinBuilder builder{settings, writer, coverage, collector, registry, symbols, extensions};
  Graphs graphs{registry};
  Launcher launcher{settings, writer.path(), coverage, collector, registry, builder, graphs, extensions};
};

}  // namespace nanscope::runtime
