// Puts drafts into words and places.
#pragma once

#include "findings/across_launches.h"
#include "findings/finding.h"
#include "findings/source/symbolizer.h"

namespace nanscope::findings {

class Describer {
 public:
  Describer(const History& history, Symbolizer& symbolizer) : history_(history), symbolizer_(symbolizer) {}

  // Its steps tell its own fate only. Native frames are named if it is to be `shown`.
  Finding describe(const FindingDraft& draft, bool shown);
  Step last_seen(const Evidence& evidence);
  // Each instruction of the launch that met an exceptional value, in the order seen.
  std::vector<FlowStep> flow(const Launch& launch);

 private:
  records::LaunchContext context_of(const Launch& launch, bool shown);
  std::vector<Step> fate_of(const Evidence& evidence, const records::LaunchContext& context) const;

  const History& history_;
  Symbolizer& symbolizer_;
};

}  // namespace nanscope::findings
