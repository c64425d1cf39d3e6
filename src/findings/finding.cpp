#include "findings/finding.h"

#include <algorithm>

#include "settings/settings.h"
#include "support/names.h"

namespace nanscope::findings {
namespace {

template <class... Names>
std::string_view pick(auto value, Names... names) {
  return std::array<std::string_view, sizeof...(Names)>{names...}.at(static_cast<size_t>(value));
}

}  // namespace

std::vector<Finding> Section::findings(const records::ProcessRecord& /*process*/) const { return {}; }

size_t Report::count(Severity severity) const { return std::ranges::count(findings, severity, &Finding::severity); }

bool Report::is_complete() const {
  return probed && gaps.empty() && coverage.unchecked.empty() && coverage.launches > 0 &&
         coverage.launches_checked == coverage.launches;
}

bool Report::accepts(const records::UncheckedKernel& entry) const {
  const auto names_it = [&](const std::string& pattern) {
    return names_kernel(pattern.starts_with("_Z") ? demangle(pattern) : pattern, entry.kernel);
  };
  return is_left_out(entry.reason) || std::ranges::any_of(allow_unchecked, names_it);
}

bool Report::check_failed() const {
  return !checked_anything() || !gaps.empty() ||
         !std::ranges::all_of(coverage.unchecked, [&](const auto& entry) { return accepts(entry); });
}

std::string_view name_of(Severity severity) { return pick(severity, "note", "warning", "error"); }
std::string_view name_of(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }
std::string_view name_of(Origin origin) { return pick(origin, "born", "loaded"); }
std::string_view name_of(Fate fate) {
  return pick(fate, "discarded", "swallowed", "became", "stored", "trapped", "lost");
}
std::string_view name_of(Step::What what) {
  return pick(what, "stored", "swallowed", "became", "last_seen", "received", "trapped", "passed", "copied",
              "reached_host", "left", "skipped", "gone");
}
std::string_view name_of(Basis basis) { return pick(basis, "address", "arguments", "order"); }
std::string_view name_of(records::Source source) {
  return pick(source, "", "launch", "host", "unwritten", "rank", "unknown");
}

}  // namespace nanscope::findings
