#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "records/reader.h"
#include "records/records.h"
#include "records/site_table.h"
#include "settings/rank.h"
#include "settings/settings.h"

namespace nanscope::records {

// Appends to this process's record file. Any thread may call it.
//
// Nothing is buffered: a record is with the kernel when `write` returns, and survives whatever then kills the process.
// So pass events in batches. After a failed write nothing more is written, and `failure` says why.
class Writer {
 public:
  // Creates HOST-PID.nsr, or HOST-rankN-PID.nsr, in settings.directory, and writes the ProcessRecord.
  // Throws Error if it cannot. With add_ons_only and no directory it makes no file, and drops every record.
  explicit Writer(const Settings& settings);
  // For a process other than this one.
  Writer(const std::string& directory, const ProcessRecord& process);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  void write(const DeviceRecord& device);
  // Says where a Reader will find it.
  KernelEntry write(const KernelRecord& kernel);
  void write(const LaunchRecord& launch);
  void write(std::span<const EventRecord> events);
  void write(const CoverageRecord& coverage);
  void write(const ProblemRecord& problem);
  void write(const ExtraRecord& extra);
  void write(const ExitRecord& exit);
  void write(WayRecord way);
  void write(const ProgressRecord& progress);
  void write(const StepsRecord& steps);
  void write(ElementRecord element);

  // For a process that learns its rank after it started CUDA. Does nothing if the rank is the same.
  void write(const LauncherRank& place);

  // These two change the file's Status. They wait for no other write, so a launch may call them.
  void mark_working();
  void mark_settled(uint64_t launches, uint64_t launches_checked);

  const std::string& path() const { return path_; }
  // The latest that has events in the file.
  uint64_t newest_launch() const { return newest_launch_; }
  // Empty while every write has worked.
  std::string failure() const;

 private:
  void create(const std::string& directory, const ProcessRecord& process);
  void append(std::string_view bytes);
  void append_locked(std::string_view bytes);
  // Adds the context's record to `bytes` if it is new.
  uint32_t number_locked(const LaunchContext* context, std::string& bytes);
  void set_status(const Status& status);

  std::string path_;
  int descriptor_ = -1;
  ProcessRecord process_;
  std::atomic<uint64_t> size_ = 0;
  std::atomic<uint64_t> newest_launch_ = 0;
  mutable std::mutex mutex_;
  std::string failure_;
  std::unordered_map<std::string, uint32_t> context_numbers_;  // By their encoding.

  std::mutex status_mutex_;
  uint64_t status_position_ = 0;  // 0 if there is no status to keep, or it is final.
  std::atomic<int> status_error_ = 0;
};

}  // namespace nanscope::records
