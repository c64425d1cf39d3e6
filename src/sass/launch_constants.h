// What the driver puts in constant bank 0 for each launch, as byte offsets.
#pragma once

#include <optional>

#include "sass/word.h"

namespace nanscope::sass {

int block_size_offset(Sm sm);       // %ntid: x, y and z.
int grid_size_offset(Sm sm);        // %nctaid, likewise.
int grid_id_offset(Sm sm);          // %gridid, 64 bits.
int stack_top_offset(Sm sm);        // What a kernel loads into R1.
int constant_base_offset(Sm sm);    // The generic address of bank 3, 64 bits.
int first_parameter_offset(Sm sm);  // The kernel's arguments start here.
int local_window_offset(Sm sm);     // The generic address of local memory, 64 bits.
// The generic addresses of the kernel's arguments and of bank 0 itself, 64 bits each, where the target has tensor maps.
std::optional<int> parameters_address_offset(Sm sm);
std::optional<int> bank_address_offset(Sm sm);
// The generic address of shared memory, 64 bits. From sm_90, code reads SR_SWINHI instead.
inline constexpr int kSharedWindowOffset = 0x18;
// %dynamic_smem_size. From sm_100, it lies kClusterConstantsStride lower for each unit of SR_CgaSize.
int dynamic_shared_offset(Sm sm);
inline constexpr int kClusterConstantsStride = 0xa0;
// From sm_90 a block's own shared memory starts past the driver's, in a window that SR_CgaCtaId picks.
inline constexpr uint32_t kReservedSharedBytes = 0x400;
inline constexpr uint32_t kSharedBytesOfBlockInCluster = 1U << 24U;

}  // namespace nanscope::sass
