#include "inject/break_on_error.h"

#include "findings/reporter.h"

namespace nanscope::inject {

struct BreakOnError::State {
  findings::Reporter session;
  bool has_tripped = false;
};

BreakOnError::BreakOnError(const Settings& settings, const std::string& record_file)
    : state_(new State{findings::Reporter(record_file, {.suppressions = settings.suppressions})}) {}

BreakOnError::~BreakOnError() = default;

bool BreakOnError::tripped() {
  if (state_->has_tripped) return false;
  state_->session.read_to_end();
  state_->has_tripped = state_->session.take_news() && state_->session.report().count(findings::Severity::Error) > 0;
  return state_->has_tripped;
}

}  // namespace nanscope::inject
