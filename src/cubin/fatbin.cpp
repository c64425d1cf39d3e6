// Libraries keep fatbins wherever they like (.nv_fatbin, __nv_relfatbin, .cask_resource, .rodata, .ldata), so the whole
// file is searched for their eight-byte signature. The search skips each fatbin that it finds, which is most of a file.
#include "cubin/fatbin.h"

#include <fcntl.h>
#include <lz4.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "cubin/bytes.h"
#include "cubin/elf.h"
#include "cubin/limits.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

struct Signature {
  uint32_t magic = 0xba55ed50;
  uint16_t version = 1;
  uint16_t header_bytes = 16;
};

struct FatbinHeader {
  Signature signature;
  uint64_t entries_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t sm;
  uint32_t name_offset;
  uint32_t name_bytes;
  uint64_t flags;
  uint64_t obfuscation_key;
  uint64_t unpacked_bytes;
};

// Follows the header of a joined entry. Then come the headers of its parts, each with its offset in `header_bytes`.
struct JoinedHeader {
  uint32_t parts;
  uint32_t bytes;  // With the parts' headers.
};

constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint16_t kLtoEntry = 8;
constexpr uint16_t kRelocatableEntry = 0x40;
constexpr uint16_t kJoinedEntry = 0x100;
constexpr uint16_t kEntryVersion = 0x101;
constexpr size_t kHeaderAlignment = 8;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kOtherCompressionFlags = 0x5000;
constexpr uint64_t kBestLz4Ratio = 256;
constexpr uint64_t kLikelyZstdRatio = 64;  // Few cubins shrink more.
static_assert(kLargestCubin <= LZ4_MAX_INPUT_SIZE);

Compression compression_of(const EntryHeader& entry) {
  if ((entry.flags & kOtherCompressionFlags) != 0) return Compression::Unknown;
  if ((entry.flags & kZstdFlag) != 0) return Compression::Zstd;
  return (entry.flags & kLz4Flag) != 0 ? Compression::Lz4 : Compression::None;
}

// Host code that makes or checks fatbins holds the signature too, as a constant with no entry after it.
bool starts_fatbin(Bytes file, size_t offset) {
  if (offset == 0) return true;
  const size_t version_offset = offset + sizeof(FatbinHeader) + offsetof(EntryHeader, version);
  return version_offset + sizeof(uint16_t) <= file.size() &&
         load<uint16_t>(file, version_offset, "a fatbin") == kEntryVersion;
}

struct Fatbin {
  std::vector<PackedCubin> cubins;
  std::vector<PackedCubin> ptx;
  bool has_linker_input = false;
  std::vector<UnknownEntry> unknown;

  void add(const EntryHeader& entry, PackedCubin packed) {
    packed.sm = sass::Sm{static_cast<int>(entry.sm)};
    if (entry.kind == kCubinEntry) {
      cubins.push_back(packed);
    } else if (entry.kind == kPtxEntry) {
      ptx.push_back(packed);
    } else if (entry.kind == kLtoEntry || entry.kind == kRelocatableEntry) {
      has_linker_input = true;
    } else {
      unknown.push_back({entry.kind, packed.file_offset});
    }
  }
};

// A part's header has a name and options after it, but no length. So the next is known by taking up where it left off.
void add_parts(Bytes header, PackedCubin whole, Fatbin& fatbin) {
  const auto joined = load<JoinedHeader>(header, sizeof(EntryHeader), "a joined fatbin entry");
  if (joined.parts > kMostJoinedEntries) {
    throw Error("the fatbin entry at offset {:#x} joins {} entries, and we read at most {}", whole.file_offset,
                joined.parts, kMostJoinedEntries);
  }
  uint32_t found = 0;
  uint64_t offset = 0;
  for (size_t at = sizeof(EntryHeader) + sizeof(JoinedHeader); at + sizeof(EntryHeader) <= header.size();) {
    const auto entry = load<EntryHeader>(header, at, "a joined fatbin entry");
    const bool is_next = found < joined.parts && entry.version == kEntryVersion && entry.header_bytes == offset &&
                         entry.padded_bytes <= whole.unpacked_bytes - offset;
    at += is_next ? sizeof(EntryHeader) : kHeaderAlignment;
    if (!is_next) continue;
    whole.part = {offset, entry.padded_bytes};
    fatbin.add(entry, whole);
    offset += entry.padded_bytes;
    ++found;
  }
  if (found != joined.parts || offset != whole.unpacked_bytes) {
    throw Error("the {} entries that are joined at offset {:#x} do not add up to its {} bytes", joined.parts,
                whole.file_offset, whole.unpacked_bytes);
  }
}

// Returns the offset at which the fatbin ends.
size_t read_fatbin(Bytes file, size_t offset, Fatbin& fatbin) {
  const auto header = load<FatbinHeader>(file, offset, "a fatbin's header");
  const size_t first = offset + sizeof(FatbinHeader);
  const Bytes entries = slice(file, first, header.entries_bytes, "a fatbin");
  for (size_t at = 0; at < entries.size();) {
    const auto entry = load<EntryHeader>(entries, at, "a fatbin entry");
    if (entry.header_bytes < sizeof(EntryHeader)) {
      throw Error("the fatbin entry at offset {:#x} has a header of only {} bytes", first + at, entry.header_bytes);
    }
    const Bytes whole_header = slice(entries, at, entry.header_bytes, "a fatbin entry");
    at += entry.header_bytes;
    const Bytes padded = slice(entries, at, entry.padded_bytes, "a fatbin entry");
    const Compression compression = compression_of(entry);
    const bool plain = compression == Compression::None;
    const PackedCubin packed{.file_offset = first + at,
                             .compression = compression,
                             .payload = plain ? padded : slice(padded, 0, entry.compressed_bytes, "a compressed cubin"),
                             .unpacked_bytes = plain ? padded.size() : entry.unpacked_bytes};
    if (entry.kind == kJoinedEntry) {
      add_parts(whole_header, packed, fatbin);
    } else {
      fatbin.add(entry, packed);
    }
    at += padded.size();
  }
  return first + entries.size();
}

std::vector<Fatbin> find_fatbins(Bytes file) {
  std::vector<Fatbin> fatbins;
  const Signature signature;
  for (size_t at = 0; at < file.size();) {
    const void* found = memmem(file.data() + at, file.size() - at, &signature, sizeof(signature));
    if (found == nullptr) break;
    at = static_cast<const std::byte*>(found) - file.data();
    at = starts_fatbin(file, at) ? read_fatbin(file, at, fatbins.emplace_back()) : at + sizeof(signature);
  }
  return fatbins;
}

// Neither of these takes memory on the header's word alone.
std::vector<std::byte> from_zstd(const PackedCubin& packed) {
  for (uint64_t room = (packed.payload.size() + 1) * kLikelyZstdRatio;; room *= 2) {
    std::vector<std::byte> image(std::min(room, packed.unpacked_bytes));
    const size_t size = ZSTD_decompress(image.data(), image.size(), packed.payload.data(), packed.payload.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall && room < packed.unpacked_bytes) continue;
    if (ZSTD_isError(size) != 0) {
      throw Error("the cubin at offset {:#x} has damaged zstd data: {}", packed.file_offset, ZSTD_getErrorName(size));
    }
    image.resize(size);
    return image;
  }
}

std::vector<std::byte> from_lz4(const PackedCubin& packed) {
  std::vector<std::byte> image(std::min(packed.payload.size() * kBestLz4Ratio, packed.unpacked_bytes));
  const int size =
      LZ4_decompress_safe(reinterpret_cast<const char*>(packed.payload.data()), reinterpret_cast<char*>(image.data()),
                          static_cast<int>(packed.payload.size()), static_cast<int>(image.size()));
  if (size < 0) throw Error("the cubin at offset {:#x} has damaged LZ4 data", packed.file_offset);
  image.resize(size);
  return image;
}

std::vector<std::byte> unpack_whole(const PackedCubin& packed) {
  if (packed.compression == Compression::None) return {packed.payload.begin(), packed.payload.end()};
  if (packed.compression == Compression::Unknown) {
    throw Error("the cubin at offset {:#x} is compressed with neither zstd nor LZ4", packed.file_offset);
  }
  return packed.compression == Compression::Zstd ? from_zstd(packed) : from_lz4(packed);
}

[[noreturn]] void fail_to_read(const std::string& path, int error) {
  throw Error("cannot read '{}': {}", path, std::generic_category().message(error));
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail_to_read(path, errno);
  if (!S_ISREG(status.st_mode)) throw Error("cannot read '{}': it is not a regular file", path);
  if (status.st_size == 0) return;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_to_read(path, errno);
  const auto size = static_cast<size_t>(status.st_size);
  const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  close(file);
  if (data == MAP_FAILED) fail_to_read(path, error);
  bytes_ = {static_cast<const std::byte*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

DeviceCode find_device_code(Bytes file) {
  if (is_cubin(file)) return {.cubins = {{.sm = sm_of(file), .payload = file, .unpacked_bytes = file.size()}}};
  DeviceCode code;
  for (const Fatbin& fatbin : find_fatbins(file)) {
    code.cubins.insert(code.cubins.end(), fatbin.cubins.begin(), fatbin.cubins.end());
    code.unknown.insert(code.unknown.end(), fatbin.unknown.begin(), fatbin.unknown.end());
    if (!fatbin.cubins.empty()) continue;
    if (!fatbin.ptx.empty()) {
      code.lone_ptx.push_back(std::ranges::max(fatbin.ptx, {}, [](const PackedCubin& ptx) { return ptx.sm.number; }));
    } else if (fatbin.has_linker_input) {
      ++code.unlinked_modules;
    }
  }
  return code;
}

std::vector<PackedCubin> find_cubins(Bytes file) {
  DeviceCode code = find_device_code(file);
  if (code.unknown.empty()) return std::move(code.cubins);
  throw Error("the fatbin entry at offset {:#x} is of the unknown kind {:#x}", code.unknown.front().file_offset,
              code.unknown.front().kind);
}

std::vector<std::byte> unpack(const PackedCubin& packed) {
  if (const uint64_t size = std::max<uint64_t>(packed.unpacked_bytes, packed.payload.size()); size > kLargestCubin) {
    throw Error("the cubin at offset {:#x} claims to be {} bytes long, and we read at most {}", packed.file_offset,
                size, kLargestCubin);
  }
  std::vector<std::byte> image = unpack_whole(packed);
  if (!packed.part) return image;
  const Bytes part = slice(image, packed.part->offset, packed.part->bytes, "a joined fatbin entry");
  return {part.begin(), part.end()};
}

}  // namespace nanscope::cubin
