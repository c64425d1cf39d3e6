#include "report/report.h"

#include <algorithm>

namespace nanscope::report {
namespace {

template <class... Names>
std::string_view pick(auto value, Names... names) {
  return std::array<std::string_view, sizeof...(Names)>{names...}.at(static_cast<size_t>(value));
}

}  // namespace

size_t Report::count(Severity severity) const { return std::ranges::count(findings, severity, &Finding::severity); }

bool Report::is_complete() const {
  return probed && gaps.empty() && coverage.unchecked.empty() && coverage.launches > 0 &&
         coverage.launches_checked == coverage.launches;
}

std::string_view name_of(Severity severity) { return pick(severity, "note", "warning", "error"); }
std::string_view name_of(Kind kind) { return pick(kind, "nan", "inf", "div0", "subnormal"); }
std::string_view name_of(Origin origin) { return pick(origin, "born", "loaded"); }
std::string_view name_of(Fate fate) { return pick(fate, "discarded", "swallowed", "became", "stored", "trapped"); }
std::string_view name_of(Step::What what) {
  return pick(what, "stored", "swallowed", "became", "last_seen", "received", "trapped");
}

}  // namespace nanscope::report
