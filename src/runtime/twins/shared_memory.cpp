#include "runtime/twins/shared_memory.h"

#include <algorithm>
#include <utility>

#include "sass/launch_constants.h"
#include "support/error.h"

namespace nanscope::runtime {
namespace {

constexpr std::string_view kFindSize = "find the size of its shared memory";
constexpr int kMostStaticBytes = 48 << 10;

int bytes_of(CUfunction function, CUfunction_attribute attribute) {
  int bytes = 0;
  check(driver().cuFuncGetAttribute(&bytes, attribute, function), kFindSize);
  return bytes;
}

}  // namespace

uint32_t static_shared_bytes(CUfunction function) { return bytes_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES); }

uint32_t spare_shared_bytes(CUfunction function) {
  CUdevice device = 0;
  int most = 0;
  check(driver().cuCtxGetDevice(&device), kFindSize);
  check(driver().cuDeviceGetAttribute(&most, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device), kFindSize);
  most -= bytes_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  // A twin may be charged for the driver's share too.
  const auto taken = static_cast<int>(static_shared_bytes(function) + sass::kReservedSharedBytes);
  return std::max(std::min(most, kMostStaticBytes) - taken, 0);
}

bool fits_roomy_variant(const Kernel& kernel, const Twin& twin, BlockShape block) {
  const ContextScope scope(kernel.context().handle());
  const auto blocks_at_once = [&](CUfunction function) {
    int blocks = 0;
    driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, static_cast<int>(block.threads),
                                                         block.dynamic_shared_bytes);
    return blocks;
  };
  // The driver's count need not mind this limit.
  int most_dynamic = 0;
  driver().cuFuncGetAttribute(&most_dynamic, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, twin.roomy_function);
  return block.threads != 0 && std::cmp_less_equal(block.dynamic_shared_bytes, most_dynamic) &&
         blocks_at_once(twin.roomy_function) >= std::max(blocks_at_once(kernel.function), 1);
}

}  // namespace nanscope::runtime
