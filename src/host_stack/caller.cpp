#include "host_stack/caller.h"

#include <utility>

namespace nanscope::host_stack {

std::shared_ptr<const records::LaunchContext> Caller::context() const {
  std::shared_ptr<const records::LaunchContext> known =
      in_graph ? launch_context(stack, node_stack) : launch_context(stack);
  std::vector<std::string> labels = host_stack::regions().labels(regions);
  if (labels.empty()) return known;
  auto labelled = std::make_shared<records::LaunchContext>(known ? *known : records::LaunchContext{});
  labelled->regions = std::move(labels);
  return labelled;
}

}  // namespace nanscope::host_stack
