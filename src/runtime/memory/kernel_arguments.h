// Reads the pointers among a launch's arguments, for the tracker.
#pragma once

#include <memory>

#include "runtime/twins/kernel.h"
#include "tracking/activities.h"

namespace nanscope::runtime {

// As a launch or a graph's node is given them: either a pointer to each, or options that name one buffer.
struct GivenArguments {
  void** each = nullptr;
  void** extra = nullptr;
};

struct KernelArguments {
  std::shared_ptr<const tracking::KernelFacts> facts;
  tracking::Arguments words;
};

// As they lie in the kernel's constant bank.
std::vector<std::byte> packed(std::span<const tracking::Parameter> parameters, const GivenArguments& given);

// These two call the driver.
std::vector<tracking::Parameter> parameters_of(CUfunction function);
std::shared_ptr<const tracking::KernelFacts> facts_from(
    const Kernel& kernel, const probes::TwinPlan& plan, std::optional<records::KernelEntry> sites,
    std::shared_ptr<const records::SiteGroups> site_groups = nullptr);
// `twin` is null if the original will run. It calls the driver, unless the next has been called for this kernel.
KernelArguments read_arguments(Kernel& kernel, const Twin* twin, const GivenArguments& given);
void prepare_to_read_arguments(Kernel& kernel);

}  // namespace nanscope::runtime
