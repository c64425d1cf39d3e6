#include "runtime/memory/kernel_arguments.h"

#include <cstring>
#include <vector>

namespace nanscope::runtime {
namespace {

std::span<const std::byte> buffer_in(void** extra) {
  const std::byte* bytes = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) bytes = static_cast<const std::byte*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1] != nullptr) size = *static_cast<const size_t*>(extra[1]);
  }
  return {bytes, bytes != nullptr ? size : 0};
}

const std::shared_ptr<const tracking::KernelFacts>& facts_of(Kernel& kernel, const Twin* twin) {
  if (twin == nullptr) twin = kernel.ready_twin();
  if (twin != nullptr) return twin->facts;
  if (kernel.prepared && kernel.facts) return kernel.facts;
  std::call_once(kernel.opaque_facts_made, [&] {
    kernel.opaque_facts = std::make_shared<tracking::KernelFacts>(kernel.name, parameters_of(kernel.function));
  });
  return kernel.opaque_facts;
}

}  // namespace

std::vector<tracking::Parameter> parameters_of(CUfunction function) {
  std::vector<tracking::Parameter> parameters;
  tracking::Parameter next;
  while (driver().cuFuncGetParamInfo(function, parameters.size(), &next.offset, &next.size) == CUDA_SUCCESS)
    parameters.push_back(next);
  return parameters;
}

std::vector<std::byte> packed(std::span<const tracking::Parameter> parameters, const GivenArguments& given) {
  const std::span<const std::byte> buffer = buffer_in(given.extra);
  std::vector<std::byte> bytes(buffer.begin(), buffer.end());
  for (size_t number = 0; given.each != nullptr && number < parameters.size(); ++number) {
    const auto [offset, size] = parameters[number];
    bytes.resize(offset + size);
    std::memcpy(&bytes[offset], given.each[number], size);
  }
  return bytes;
}

std::shared_ptr<const tracking::KernelFacts> facts_from(const Kernel& kernel, const probes::TwinPlan& plan,
                                                        std::optional<records::KernelEntry> sites,
                                                        std::shared_ptr<const records::SiteGroups> site_groups) {
  Module& module = *kernel.module;
  if (!module.lines) module.lines.emplace(module.cubin.value());
  return std::make_shared<tracking::KernelFacts>(plan.footprint(), plan.describe_stores(*module.lines),
                                                 parameters_of(kernel.function), sites, std::move(site_groups));
}

void prepare_to_read_arguments(Kernel& kernel) { facts_of(kernel, nullptr); }

KernelArguments read_arguments(Kernel& kernel, const Twin* twin, const GivenArguments& given) {
  const auto& facts = facts_of(kernel, twin);
  return {facts, given.each != nullptr ? facts->gather(given.each) : facts->gather(buffer_in(given.extra))};
}

}  // namespace nanscope::runtime
