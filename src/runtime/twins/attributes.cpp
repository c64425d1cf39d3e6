#include "runtime/twins/attributes.h"

#include <array>

#include "support/error.h"

namespace nanscope::runtime {
namespace {

constexpr std::array kSettableAttributes{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                         CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                         CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};

// Later drivers have more, such as CUDA 13.4's CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE, which is 17.
constexpr int kFirstLaterAttribute = CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1;
constexpr int kLaterAttributes = 8;

std::optional<int> attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  return driver().cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS ? std::optional(value) : std::nullopt;
}

// We cannot know which of them may be set, so a refusal is no failure.
void copy_later_attributes(CUfunction original, CUfunction twin) {
  for (int number = kFirstLaterAttribute; number < kFirstLaterAttribute + kLaterAttributes; ++number) {
    const auto attribute = static_cast<CUfunction_attribute>(number);
    const std::optional<int> value = attribute_of(original, attribute);
    if (value && value != attribute_of(twin, attribute)) driver().cuFuncSetAttribute(twin, attribute, *value);
  }
}

}  // namespace

void copy_attribute(CUfunction original, CUfunction twin, CUfunction_attribute attribute) {
  const std::optional<int> value = attribute_of(original, attribute);
  if (value && value != attribute_of(twin, attribute)) {
    check(driver().cuFuncSetAttribute(twin, attribute, *value), "give its twin the same attributes");
  }
}

void make_alike(const Kernel& kernel, CUfunction twin) {
  if (attribute_of(twin, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) <
      attribute_of(kernel.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) {
    throw Error("with checks it would allow fewer threads in a block");
  }
  copy_later_attributes(kernel.function, twin);  // First, since the mode sets the limit on shared memory.
  for (const CUfunction_attribute attribute : kSettableAttributes) copy_attribute(kernel.function, twin, attribute);
  if (kernel.cache_config != CU_FUNC_CACHE_PREFER_NONE) driver().cuFuncSetCacheConfig(twin, kernel.cache_config);
}

void find_children(const Kernel& kernel, const cubin::Cubin& image, Twin& twin) {
  for (const cubin::FunctionId id : image.kernels()) {
    const std::string name(image.name(id));
    if (name == kernel.name) continue;
    auto& [original, copy] = twin.children.emplace_back();
    check(driver().cuModuleGetFunction(&original, kernel.module->handle, name.c_str()),
          "find a kernel that it launches");
    check(driver().cuModuleGetFunction(&copy, twin.module, name.c_str()), "find a kernel that it launches");
  }
  copy_attributes_to_children(twin);
}

void copy_attributes_to_children(const Twin& twin) {
  for (const auto& [original, copy] : twin.children) {
    for (const CUfunction_attribute attribute : kSettableAttributes) copy_attribute(original, copy, attribute);
  }
}

}  // namespace nanscope::runtime
