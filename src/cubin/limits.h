// The most that the readers of this layer take. docs/limits.md compares these with what real libraries need.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nanscope::cubin {

inline constexpr uint64_t kLargestCubin = uint64_t{1} << 30U;  // Also for PTX, once unpacked.
inline constexpr uint32_t kMostJoinedEntries = 256;            // Each is unpacked with all the others.
inline constexpr uint64_t kMostSections = uint64_t{1} << 20U;
inline constexpr size_t kLongestString = size_t{1} << 20U;
inline constexpr size_t kLargestInfoSection = size_t{16} << 20U;
inline constexpr size_t kMostExternalCallees = 4096;  // Of one function.
inline constexpr size_t kMostLineRows = size_t{1} << 23U;
inline constexpr size_t kMostPathBytes = size_t{64} << 20U;  // Of all the files in a line table.
inline constexpr uint16_t kDeepestInlining = 1024;

}  // namespace nanscope::cubin
