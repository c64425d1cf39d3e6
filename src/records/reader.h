#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "records/records.h"
#include "records/site_table.h"
#include "records/ways.h"

namespace nanscope::records {

inline constexpr std::string_view kFileExtension = ".nsr";

// Stands for a KernelRecord, which is large and seldom needed: Reader::load reads it.
struct KernelEntry {
  uint32_t first_site = 0;
  uint32_t site_count = 0;
  uint64_t position = 0;
  uint32_t size = 0;
};

using Record =
    std::variant<ProcessRecord, DeviceRecord, KernelEntry, LaunchRecord, std::vector<EventRecord>, CoverageRecord,
                 ProblemRecord, ExtraRecord, ExitRecord, WayRecord, ProgressRecord, StepsRecord, ElementRecord>;

// Reads a record file, which may still be growing. It holds no descriptor between bursts, so thousands can be open.
// Throws Error for a file that is unreadable, foreign, damaged or of a newer version.
class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  // The next whole record of a known type, or nothing if there is none yet.
  std::optional<Record> next();
  KernelRecord load(const KernelEntry& entry) const;

  // As it is now. Ask before reading on, so that the records which it vouches for are there.
  Status status() const;
  // How many bytes have been read.
  uint64_t position() const { return position_; }
  // Whether the file ended inside its header or a record when `next` last gave nothing.
  bool is_cut() const { return is_cut_; }
  const std::string& path() const { return path_; }

 private:
  std::optional<std::string_view> bytes_at(uint64_t position, size_t size);
  bool read_header();
  std::optional<Record> decode(uint32_t type, std::string_view payload);
  std::shared_ptr<const LaunchContext> context_numbered(uint32_t number) const;
  WayRecord decode_way(std::string_view payload) const;

  std::string path_;
  uint64_t position_ = 0;
  uint64_t file_size_ = 0;
  bool is_cut_ = false;
  std::string window_;
  uint64_t window_position_ = 0;
  std::vector<std::shared_ptr<const LaunchContext>> contexts_;
};

// For a process that was idle when its run died: its file then reads as one that was cut short. Throws Error.
void unsettle(const std::string& path);

}  // namespace nanscope::records
