#include "inject/self_report.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "findings/reporter.h"
#include "records/lost_records.h"
#include "report/json.h"
#include "report/text.h"
#include "runtime/injection.h"
#include "runtime/memory/memory_watch.h"
#include "runtime/session.h"
#include "tools/sections.h"

namespace nanscope::inject {
namespace {

using findings::Severity;

constexpr std::chrono::hours kTimeout{24};  // The caller means to wait, as it does in cudaDeviceSynchronize.
constexpr size_t kMostDiagnostics = 10;

records::CoverageRecord operator-(records::CoverageRecord now, const records::CoverageRecord& before) {
  const auto subtract = [](uint64_t& count, uint64_t earlier) { count -= std::min(count, earlier); };
  subtract(now.launches, before.launches);
  subtract(now.launches_checked, before.launches_checked);
  // Two mangled names may demangle alike, so an entry can come twice.
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> earlier;
  for (const auto& entry : before.unchecked) earlier[{entry.kernel, entry.reason}] += entry.launches;
  for (auto& entry : now.unchecked) {
    const auto found = earlier.find({entry.kernel, entry.reason});
    if (found == earlier.end()) continue;
    const uint64_t total = entry.launches;
    subtract(entry.launches, found->second);
    subtract(found->second, total);
  }
  std::erase_if(now.unchecked, [](const records::UncheckedKernel& entry) { return entry.launches == 0; });
  return now;
}

const records::LostRecordsListener* listener = nullptr;

findings::ReportOptions with_sections(findings::ReportOptions options) {
  options.sections = make_sections();
  return options;
}

// Follows one record file, or one run's folder, as it grows.
class Follower {
 public:
  Follower(const std::string& path, const findings::ReportOptions& options) : records_(path, with_sections(options)) {}

  // `losses` only ever grows.
  void hear(const std::vector<std::string>& losses) {
    for (; losses_heard_ < losses.size(); ++losses_heard_) records_.add_loss(losses[losses_heard_]);
  }

  findings::Report read_everything(const runtime::Session* own) {
    findings::Report report = read(own);
    records_.note_unmatched(report);
    return report;
  }

  findings::Report read(const runtime::Session* own) {
    records_.read_to_end();
    records_.set_own(own != nullptr ? own->writer.path() : "",
                     own != nullptr ? own->coverage.totals() : records::CoverageRecord{});
    return records_.report();
  }

  findings::Report read_unsettled(runtime::Session* own, bool settle_all) {
    findings::Report report;
    if (!settle_all) {
      report = read(own);
      settle_all = report.count(Severity::Error) > 0 || !report.gaps.empty();
    }
    if (settle_all) {
      // This writes the repeats that were held back, and they belong to the part that ends here.
      if (own != nullptr) own->collector.start_over();
      if (own != nullptr && own->memory != nullptr) own->memory->journal().start_over();
      report = read(own);
      records_.forget();
    }
    const records::CoverageRecord total = report.coverage;
    report.coverage = total - std::exchange(settled_coverage_, total);
    report.sections.clear();  // They sum up the whole run.
    return report;
  }

 private:
  findings::Reporter records_;
  records::CoverageRecord settled_coverage_;
  size_t losses_heard_ = 0;
};

std::string text_of(const findings::Report& report, const findings::TextStyle& style) {
  std::string text;
  size_t shown = 0;
  for (const findings::Finding& finding : report.findings) {
    const bool is_wanted = finding.starts_story() && finding.severity != Severity::Note;
    if (style.all || (is_wanted && ++shown <= kMostDiagnostics))
      text += report::diagnostic_text(report, finding, style);
  }
  for (const auto& section : report.sections) text += section->text(style);
  return text + report::summary_text(report, style);
}

}  // namespace

void listen_to_run() { listener = new records::LostRecordsListener(settings_from_environment().run); }

SelfReport report_on_self(Extent extent, bool whole_run) {
  static std::mutex mutex;
  static auto& followers = *new std::map<std::pair<std::string, Extent>, Follower>;
  static auto& losses = *new std::vector<std::string>;

  runtime::Session* own = runtime::attached_session();
  const Settings settings = own != nullptr ? own->settings : settings_from_environment();
  const findings::TextStyle style{.all = settings.all};
  if (own == nullptr && !whole_run) return {report::to_json({}), text_of({}, style)};
  if (own != nullptr) {
    runtime::wait_for_kernels(*own, extent == Extent::EverythingAtExit ? runtime::kTimeoutAtExit : kTimeout,
                              "the program asked for a report");
  }

  const std::scoped_lock lock(mutex);
  if (own != nullptr) own->collector.settle();
  const std::string& path = whole_run ? settings.directory : own->writer.path();
  const findings::ReportOptions options{.all = settings.all,
                                        .suppressions = settings.suppressions,
                                        .run = whole_run ? settings.run : "",
                                        .allow_unchecked = settings.allow_unchecked};
  const bool everything = extent == Extent::Everything || extent == Extent::EverythingAtExit;
  const Extent reader = everything ? Extent::Everything : extent == Extent::AtBreak ? extent : Extent::Unsettled;
  Follower& follower = followers.try_emplace({path, reader}, path, options).first->second;
  if (whole_run && listener != nullptr) {
    std::ranges::move(listener->take(), std::back_inserter(losses));
    follower.hear(losses);
  }
  findings::Report report = everything ? follower.read_everything(own)
                                       : follower.read_unsettled(own, extent == Extent::UnsettledThenSettleAll);
  if (extent == Extent::AtBreak && own != nullptr) report.coverage = own->coverage.totals();
  if (std::string failure = own != nullptr ? own->writer.failure() : ""; !failure.empty()) {
    report.gaps.push_back(std::move(failure));
  }
  return {report::to_json(report), text_of(report, style)};
}

}  // namespace nanscope::inject
