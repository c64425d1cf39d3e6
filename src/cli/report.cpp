#include "cli/report.h"

#include "records/reader.h"
#include "support/error.h"
#include "tools/sections.h"

namespace nanscope::cli {

int replay(const ReplayOptions& options) {
  findings::ReportOptions reading = options.report;
  std::ranges::move(make_sections(), std::back_inserter(reading.sections));
  findings::Reporter reporter(options.path, reading);
  Output output(options.output, {options.path, options.report.suppressions}, options.report.all, options.stream);
  reporter.read_to_end();
  findings::Report report = reporter.report();
  reporter.note_unmatched(report);
  if (report.processes.empty() && !report.gaps.empty()) throw Error("{}", report.gaps.front());
  if (report.processes.empty()) {
    throw Error("'{}' holds no record files (*{}): make some with `nanscope run --out DIR`", options.path,
                records::kFileExtension);
  }
  report.gaps.insert(report.gaps.end(), options.gaps.begin(), options.gaps.end());
  output.finish(report, reporter);
  output.require_printed();
  return output.exit_code(report, true).value_or(0);
}

}  // namespace nanscope::cli
