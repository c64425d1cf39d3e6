// The bytes of a record file. Each record's fields are listed once, in `fields`, for the encoder and the decoder alike.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "records/records.h"
#include "records/site_table.h"
#include "records/ways.h"
#include "support/error.h"

namespace nanscope::records {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::string_view kMagic = "NANSCOPE";
inline constexpr uint32_t kVersion = 1;
inline constexpr uint32_t kLargestRecord = 1U << 28U;

enum class RecordType : uint32_t {
  Process = 1,
  Device,
  Kernel,
  Context,
  Launch,
  Events,
  Coverage,
  Problem,
  Exit,
  Extra,
  Way,
  Progress,
  Steps,
  Element
};

struct RecordHeader {
  RecordType type;
  uint32_t size;  // Of the payload that follows.
};

// Opens a kernel's payload, so that a reader can index it without decoding it.
struct KernelHeader {
  uint32_t first_site;
  uint32_t site_count;
};

// A LaunchRecord on disk. Contexts are numbered from 1 in the order of their records, and 0 is none.
struct StoredLaunch {
  uint64_t launch = 0;
  uint64_t time_ns = 0;
  uint32_t context = 0;
};

static_assert(sizeof(Status) == 32 && std::is_trivially_copyable_v<Status>);
static_assert(sizeof(EventRecord) == 80 && std::is_trivially_copyable_v<EventRecord>);

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

void fields(auto& io, Is<ProcessRecord> auto& r) {
  io(r.host, r.pid, r.start_ns, r.tool_version, r.arguments, r.settings);
  io.added(r.rank);
  io.added(r.world_size);
  io.added(r.node);
  io.added_raw(r.status);
}
void fields(auto& io, Is<DeviceRecord> auto& r) { io(r.ordinal, r.name, r.sm, r.driver_version); }
void fields(auto& io, Is<HostFrame> auto& r) { io(r.module, r.offset, r.file, r.line, r.function); }
void fields(auto& io, Is<FusedOperation> auto& r) { io(r.name, r.stack); }
void fields(auto& io, Is<LaunchContext> auto& r) {
  io(r.stack, r.forward_stack, r.capture_stack, r.framework_operator, r.module_path, r.fused);
  io.added(r.regions);
  io.added(r.ignored);
}
void fields(auto& io, Is<StoredLaunch> auto& r) { io(r.launch, r.time_ns, r.context); }
void fields(auto& io, Is<UncheckedKernel> auto& r) { io(r.kernel, r.reason, r.launches); }
void fields(auto& io, Is<CoverageRecord> auto& r) {
  io(r.launches, r.launches_checked, r.sites, r.sites_checked, r.unchecked);
}
void fields(auto& io, Is<ProblemRecord> auto& r) { io(r.problem, r.message); }
void fields(auto& io, Is<ExtraRecord> auto& r) { io(r.kind, r.payload); }
void fields(auto& io, Is<ExitRecord> auto& r) { io(r.time_ns); }
void fields(auto& io, Is<cubin::SourceFrame> auto& r) { io(r.file, r.line, r.function); }
void fields(auto& io, Is<ArgumentRecord> auto& r) { io(r.format, r.element, r.negated, r.absolute, r.literal); }
void fields(auto& io, Is<SiteRecord> auto& r) {
  io(r.role, r.operation, r.checked_on, r.format, r.element, r.arguments, r.flushes, r.saturates, r.source, r.space);
  io.raw(r.word);
  io(r.function, r.offset, r.stack);
}
void fields(auto& io, Is<KernelRecord> auto& r) {
  io(r.name, r.sm.number, r.sites, r.flow.successors, r.flow.unwatched_stores, r.functions, r.stacks);
  io.added(r.chain_ends);
  io.added(r.flow.crossings);
  io.added(r.flow.guessed_stores);
  io.added(r.flow.trail_bits);
  io.added(r.flooded_starts);
}
void fields(auto& io, Is<Hop> auto& r) {
  io(r.what, r.basis, r.launch, r.counter, r.left_out, r.kernel, r.stack, r.context_number);
}
void fields(auto& io, Is<WayRecord> auto& r) {
  io(r.number, r.value, r.outcome, r.source, r.source_place, r.hops, r.end);
  io(r.unseen_class, r.unseen_format, r.sm.number, r.store_offset);
  io.raw(r.store_word);
}
void fields(auto& io, Is<ProgressRecord> auto& r) { io(r.through, r.open_ways, r.first_late, r.last_late); }
void fields(auto& io, Is<StepsRecord::Entry> auto& r) { io(r.launch, r.counter, r.step, r.last_step); }
void fields(auto& io, Is<StepsRecord> auto& r) { io(r.entries); }
void fields(auto& io, Is<ElementRecord> auto& r) {
  io(r.value, r.allocation, r.allocation_bytes, r.offset, r.tensor, r.shape, r.index);
  io.added(r.is_shared);
}

// Numbers are unsigned LEB128: seven bits a byte, the lowest first.
inline constexpr unsigned kDigitBits = 7;
inline constexpr uint64_t kMoreDigits = 1U << kDigitBits;

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

class Encoder {
 public:
  void operator()(const auto&... values) { (put(values), ...); }
  void added(const auto& value) { put(value); }
  void added_raw(const auto& value) { raw(value); }
  void raw(const auto& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  std::string bytes;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Number<T>) {
      auto rest = static_cast<uint64_t>(value);
      for (; rest >= kMoreDigits; rest >>= kDigitBits) bytes.push_back(static_cast<char>(rest | kMoreDigits));
      bytes.push_back(static_cast<char>(rest));
    } else if constexpr (std::same_as<T, std::string>) {
      put(value.size());
      bytes += value;
    } else if constexpr (requires { value.size(); }) {
      put(value.size());
      for (const auto& element : value) put(element);
    } else if constexpr (requires { value.has_value(); }) {
      put(value.has_value());
      if (value) put(*value);
    } else {
      fields(*this, value);
    }
  }
};

// Bytes left over at the end are fields that a later release added.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }
  // A last field, which keeps its default in a record that lacks it.
  void added(auto& value) {
    if (!rest_.empty()) get(value);
  }
  void added_raw(auto& value) {
    if (!rest_.empty()) raw(value);
  }
  void raw(auto& value) { std::memcpy(&value, take(sizeof value).data(), sizeof value); }

 private:
  std::string_view take(uint64_t size) {
    if (size > rest_.size()) throw Error("a field runs past the end of its record");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += kDigitBits) {
      const uint64_t digit = static_cast<uint8_t>(take(1)[0]);
      value |= (digit % kMoreDigits) << shift;
      if (digit < kMoreDigits) return value;
    }
    throw Error("a number has more than 64 bits");
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(static_cast<std::underlying_type_t<T>>(number()));
    } else if constexpr (Number<T>) {
      value = static_cast<T>(number());
    } else if constexpr (std::same_as<T, std::string>) {
      value = take(number());
    } else if constexpr (requires { value.size(); }) {
      const uint64_t size = number();
      if (size > rest_.size() || size > value.max_size()) throw Error("a list claims {} elements", size);
      // Grown as it is read, so that a false size cannot claim memory.
      for (uint64_t i = 0; i < size; ++i) get(value.emplace_back());
    } else if constexpr (requires { value.has_value(); }) {
      if (number() != 0) get(value.emplace());
    } else {
      fields(*this, value);
    }
  }

  std::string_view rest_;
};

// Where the status lies in a file that opens with this record. It is the record's last field so far.
inline uint64_t status_position(const ProcessRecord& process) {
  Encoder encoder;
  encoder(process);
  return kMagic.size() + sizeof kVersion + sizeof(RecordHeader) + encoder.bytes.size() - sizeof(Status);
}

template <class Record>
ExtraRecord pack(const Record& record) {
  Encoder encoder;
  encoder(record);
  return {Record::kKind, std::move(encoder.bytes)};
}

// Throws Error if the record is damaged.
template <class Record>
Record unpack(const ExtraRecord& extra) {
  Record record;
  Decoder{extra.payload}(record);
  return record;
}

}  // namespace nanscope::records
