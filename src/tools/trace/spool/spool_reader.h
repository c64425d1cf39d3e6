// Reads a spool back: a process's launches in order, and each launch warp by warp.
#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <queue>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tools/trace/spool/spool.h"

namespace nanscope::trace {

// A range of the file.
struct Extent {
  uint64_t first = 0;
  uint64_t size = 0;
};

struct SpooledLaunch {
  Launch launch;
  Progress progress;
  std::vector<std::pair<Extent, Extent>> segments;  // The fields and the body of each.
};

// It keeps only an index in memory. A last frame that is cut short is left out. Throws Error.
class SpoolReader {
 public:
  explicit SpoolReader(std::string path);

  const std::string& path() const { return path_; }
  // In program order.
  const std::vector<std::variant<SpooledLaunch, Copy>>& events() const { return events_; }
  bool has_launches() const { return !kernels_.empty(); }

  Listing listing(uint32_t kernel);
  std::vector<SiteCount> counts(const SpooledLaunch& launch);
  // The bytes last until the next call.
  std::string_view read(Extent extent);

 private:
  std::string path_;
  std::ifstream file_;
  std::string buffer_;
  std::map<uint32_t, Extent> kernels_;
  std::vector<std::variant<SpooledLaunch, Copy>> events_;
};

// Merges the segments of a launch.
class WarpReader {
 public:
  struct Warp {
    uint64_t number = 0;
    uint64_t instructions = 0;
    uint32_t core = 0;
    std::vector<std::pair<Extent, uint32_t>> chunks;  // With the number of steps in each.
  };

  WarpReader(SpoolReader& spool, const SpooledLaunch& launch);

  // The next warp that reported anything.
  std::optional<Warp> next();

 private:
  struct Cursor {
    ChunkHeader chunk;
    Extent rest;  // From the chunk's steps to the end of its segment.
    // Reversed, for the heap. Of one warp's chunks, the earliest in the file comes first.
    bool operator<(const Cursor& other) const {
      return std::pair(chunk.warp, rest.first) > std::pair(other.chunk.warp, other.rest.first);
    }
  };

  void advance_to(Extent rest);

  SpoolReader& spool_;
  std::priority_queue<Cursor> cursors_;
};

}  // namespace nanscope::trace
