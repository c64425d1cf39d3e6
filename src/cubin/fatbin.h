// Finds the cubins in a cubin, fatbin, executable, object, archive or shared library.
//
//   const MappedFile file(path);
//   for (const PackedCubin& packed : find_cubins(file.bytes())) {
//     if (packed.sm != sass::Sm{90}) continue;
//     const std::vector<std::byte> image = unpack(packed);
//     const Cubin cubin(image);
//   }
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sass/word.h"

namespace nanscope::cubin {

// A whole file, read-only. Throws Error if it cannot be opened.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

enum class Compression : uint8_t { None, Lz4, Zstd, Unknown };

// `nvcc --concat` compresses several entries as one.
struct JoinedPart {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

// A cubin that has not been decompressed yet: a view into its container.
struct PackedCubin {
  sass::Sm sm;
  uint64_t file_offset = 0;
  Compression compression = Compression::None;
  std::span<const std::byte> payload;
  uint64_t unpacked_bytes = 0;
  std::optional<JoinedPart> part;  // Of the unpacked payload, unless it is the whole.
};

struct UnknownEntry {
  uint16_t kind = 0;
  uint64_t file_offset = 0;
};

// In file order.
struct DeviceCode {
  std::vector<PackedCubin> cubins;
  // From each fatbin that has PTX and no cubin, the PTX for the newest target. `unpack` gives its text.
  std::vector<PackedCubin> lone_ptx;
  size_t unlinked_modules = 0;  // Fatbins with nothing but a linker's input, such as LTO code.
  std::vector<UnknownEntry> unknown;
};

// Throws Error for a fatbin that is damaged.
DeviceCode find_device_code(std::span<const std::byte> file);

// Only the cubins. An unknown entry may hold more, and so is an Error too.
std::vector<PackedCubin> find_cubins(std::span<const std::byte> file);

// Safe to call from several threads. Throws Error.
std::vector<std::byte> unpack(const PackedCubin& packed);

}  // namespace nanscope::cubin
