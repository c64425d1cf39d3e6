// In a traced process: sorts the rings' records by launch and warp, and writes them to the spool.
//
// It never waits for the device, so kernels run as they would untraced: side by side, or waiting for the host. A launch
// has ended when all its threads have reported their exit.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tools/trace/file.h"
#include "tools/trace/spool/ring_reader.h"
#include "tools/trace/spool/spool.h"

namespace nanscope::trace {

struct RecorderOptions {
  bool counts_only = false;
  size_t memory_bytes = size_t{32} << 20U;  // What may wait to be sorted.
};

// Any thread may call it. After a failed write it drops all that follows, so that kernels can still end.
class Recorder {
 public:
  // Makes a new file in the folder, named after the process. Throws Error.
  Recorder(const std::string& folder, RecorderOptions options);

  // Gives the kernel's number, which is also that of its first site. Throws Error if there are too many sites.
  uint32_t add_kernel(const Listing& listing);
  // Before the grid starts. One that is not wanted is followed to its end, and leaves nothing in the spool.
  void start(const Launch& launch, uint32_t grid_id, bool wanted);
  void note(const Copy& copy);
  // Takes all that was in the ring, and returns whether there was anything. One thread at a time for each ring.
  bool drain(RingReader& ring);
  // Writes what it has of the launches that have not ended.
  void finish();

  // Why the spool lacks something, beyond the ends of launches.
  std::vector<std::string> problems() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Kernel {
    std::string name;
    std::vector<TraceSite> sites;
    std::string listing;  // Encoded. Empty once it is in the spool.
    bool had_strays = false;
  };
  struct Chunk {
    ChunkHeader header;
    records::Encoder steps;
  };
  struct OpenLaunch {
    Launch launch;
    const Kernel* kernel = nullptr;
    bool wanted = false;
    uint64_t threads_left = 0;
    Progress progress;
    std::unordered_map<uint64_t, Chunk> chunks;  // By warp.
    std::vector<SiteCount> counts;               // By site.
    size_t waiting_bytes = 0;
    Clock::time_point first_seen;
    Clock::time_point due;
  };
  // By kernel and grid id. A node's id is unique only in its graph: launches that share both are taken in order.
  using OpenLaunches = std::multimap<std::pair<uint32_t, uint32_t>, OpenLaunch>;

  OpenLaunches::iterator launch_of(const TraceHeader& header);
  void take(const TraceHeader& header, Step& step);
  void keep(OpenLaunch& open, const TraceHeader& header, const Step& step);
  void write_segment(OpenLaunch& open);
  void write_overdue_segments();
  void write_frame(Frame frame, const std::string& fields, std::span<const Chunk* const> chunks = {});

  const RecorderOptions options_;
  mutable std::mutex mutex_;
  OutputFile spool_;
  std::string failure_;
  std::map<uint32_t, Kernel> kernels_;
  uint32_t next_site_ = 0;
  OpenLaunches open_;
  OpenLaunches::iterator latest_ = open_.end();
  size_t waiting_bytes_ = 0;
  std::set<std::string> doubts_;
};

}  // namespace nanscope::trace
