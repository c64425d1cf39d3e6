#include "cli/trace.h"

#include <cstdlib>
#include <utility>

#include "cli/installation.h"
#include "cli/trace_folder.h"
#include "support/error.h"
#include "support/temporary_folder.h"
#include "tools/trace/accel_sim_variables.h"
#include "tools/trace/output/summary.h"

namespace nanscope::cli {
namespace {

using trace::Product;

constexpr int kVersionWithLines = 5;

trace::FolderOptions choose_files(const TraceOptions& options) {
  const bool is_accel_sim = options.format == trace::name_of(Product::AccelSim);
  if (is_accel_sim && options.counts) throw Error("--counts writes no traces, so it cannot go with --format accel-sim");
  if (!is_accel_sim && options.accel_sim_version != 0) throw Error("--accel-sim-version needs --format accel-sim");

  trace::FolderOptions files{.request = {.product = options.counts ? Product::Counts : Product::Text},
                             .folder = options.directory};
  if (is_accel_sim) {
    const trace::TracerVariables variables = trace::read_tracer_variables(std::getenv);
    if (variables.lines && options.accel_sim_version != 0 && options.accel_sim_version != kVersionWithLines) {
      throw Error("TRACE_LINEINFO needs version {} of the format, not {}", kVersionWithLines,
                  options.accel_sim_version);
    }
    files.request.product = Product::AccelSim;
    files.accel_sim = {.lines = variables.lines, .compress_addresses = variables.compress_addresses};
    if (variables.lines || options.accel_sim_version == kVersionWithLines) files.accel_sim.version = kVersionWithLines;
    files.xz = variables.xz;
    files.raw_too = variables.probe.cores;
    if (files.folder.empty()) files.folder = variables.folder;
  }
  for (const char* variable : {"DYNAMIC_KERNEL_RANGE", "DYNAMIC_KERNEL_LIMIT_START", "DYNAMIC_KERNEL_LIMIT_END"}) {
    const char* value = std::getenv(variable);
    if (is_accel_sim || value == nullptr || *value == '\0') continue;
    // Now, since tracing everything may fill the disk.
    fmt::print(stderr, "nanscope: note: {} counts only with --format accel-sim: use --launches\n", variable);
  }
  if (files.folder.empty() && !options.counts) files.folder = "traces";
  if (!files.folder.empty()) files.folder = writable_folder(files.folder);
  return files;
}

}  // namespace

Ending trace(TraceOptions options) {
  trace::FolderOptions files = choose_files(options);
  if (!files.folder.empty()) require_only_own_traces(files);
  // Beside the traces if there are any, since TMPDIR is often small, or in memory.
  const TemporaryFolder spools(files.folder);
  files.request.spool_folder = spools.path();

  options.run.settings.add_ons_only = true;
  options.run.settings.trace = trace::to_setting(files.request);
  options.run.conclude = [&](findings::Report& report) {
    trace::Written written = trace::write_folder(files);
    report.gaps.insert(report.gaps.end(), written.problems.begin(), written.problems.end());
    report.notices.insert(report.notices.end(), written.notices.begin(), written.notices.end());
    report.add_ons_only = report.traced = true;  // Even if no process left a record that says so.
    report.sections.push_back(trace::make_summary(std::move(written)));
  };
  return run(std::move(options.run));
}

}  // namespace nanscope::cli
