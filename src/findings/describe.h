// Puts drafts into words and places.
#pragma once

#include "findings/across_launches.h"
#include "findings/finding.h"
#include "findings/source/symbolizer.h"

namespace nanscope::findings {

// The start of a tool's finding: a launch, or with no kernel a copy or an allocation. `kernel` is mangled.
Finding finding_at(const std::string& kernel, uint64_t launch, const records::LaunchContext& recorded,
                   Symbolizer& symbolizer, const std::vector<cubin::SourceFrame>& in_kernel = {});

class Describer {
 public:
  Describer(const History& history, Symbolizer& symbolizer) : history_(history), symbolizer_(symbolizer) {}

  // Its steps tell its own fate only. Native frames are named if it is to be `shown`.
  Finding describe(const FindingDraft& draft, bool shown);
  // What happened on its way after its own launch, to the outcome.
  std::vector<Step> way_after(const Evidence& evidence, bool shown);
  Step last_seen(const Evidence& evidence);
  // Each instruction of the launch that met an exceptional value, in the order seen.
  std::vector<FlowStep> flow(const Launch& launch);

 private:
  records::LaunchContext context_of(const Launch& launch, bool shown);
  records::LaunchContext resolved(const records::LaunchContext* recorded, std::string_view kernel, bool shown);
  // `launched` is the kernel whose launch the hop may be, though it names none.
  Place place_of_hop(const records::Hop& hop, bool shown, std::string_view launched = {});
  std::optional<Source> source_of(const Evidence& evidence, const Place& own, bool shown);
  void add_steps_at(const records::WayRecord& way, size_t hop, bool shown, std::vector<Step>& steps);
  std::vector<Step> fate_of(const Evidence& evidence, const records::LaunchContext& context) const;

  const History& history_;
  Symbolizer& symbolizer_;
};

}  // namespace nanscope::findings
