// Each kind of bulk copy, for the interpreter alone: its copies are done at once, so nothing here waits for them.
#include <cstdint>

extern "C" __global__ void bulk(char* data, uint64_t size) {
  __shared__ alignas(16) char tile[256];
  if (threadIdx.x != 0) return;
  const auto bytes = static_cast<uint32_t>(size);
  const auto shared = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  const uint32_t barrier = shared + 0xf0;
#define LOAD "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], 16;" ::"l"(data));
  asm volatile(LOAD " [%0], [%1], %2, [%3];" ::"r"(shared), "l"(data + 0x100), "r"(bytes), "r"(barrier));
  asm volatile(LOAD ".multicast::cluster [%0], [%1], 16, [%2], %3;" ::"r"(shared), "l"(data + 0x200), "r"(barrier),
               "h"(uint16_t{1}));
  asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 32, [%2];" ::"r"(
                   shared + 0x80),
               "r"(shared), "r"(barrier));
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 32;" ::"l"(data + 0x300), "r"(shared + 0x80));
}
