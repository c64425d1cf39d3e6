#include "tools/trace/spool/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "support/error.h"

namespace nanscope::trace {
namespace {

using Kind = TraceSite::Kind;

// A running launch is written out now and then, so that a crash costs at most a fifth of it.
constexpr std::chrono::milliseconds kFirstSegmentAfter{20};
constexpr int kAgeFraction = 4;
constexpr size_t kChunkOverhead = 128;  // A node of the hash table.

// A process that calls exec keeps its id.
std::string new_spool_path(const std::string& folder) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  std::string path = fmt::format("{}/{}-{}", folder, host.data(), getpid());
  while (access(path.c_str(), F_OK) == 0) path += '+';
  return path;
}

std::string encoded(const auto&... values) {
  records::Encoder encoder;
  encoder(values...);
  return std::move(encoder.bytes);
}

std::string_view bytes_of(const auto& value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

uint64_t warp_of(const TraceHeader& header, const Launch& launch) {
  const uint32_t x = header.thread % (1U << kThreadYShift);
  const uint32_t y = header.thread % (1U << kThreadZShift) >> kThreadYShift;
  const uint32_t z = header.thread >> kThreadZShift;
  const uint32_t thread = (z * launch.threads[1] + y) * launch.threads[0] + x;
  const uint64_t block =
      (uint64_t{header.block_z} * launch.blocks[1] + header.block_y) * launch.blocks[0] + header.block_x;
  return block * launch.warps_in_block() + thread / kWarpLanes;
}

}  // namespace

Recorder::Recorder(const std::string& folder, RecorderOptions options)
    : options_(options), spool_(new_spool_path(folder)) {}

uint32_t Recorder::add_kernel(const Listing& listing) {
  const std::scoped_lock lock(mutex_);
  // One more than it has, so that a kernel with none still gets a number of its own.
  const size_t sites = listing.sites.size() + 1;
  if (sites > kMostTraceSites - next_site_) {
    throw Error("the process has used up its {} trace sites", kMostTraceSites);
  }
  const uint32_t number = std::exchange(next_site_, next_site_ + static_cast<uint32_t>(sites));
  kernels_[number] = {.name = listing.name(), .sites = listing.sites, .listing = encoded(number, listing)};
  return number;
}

void Recorder::start(const Launch& launch, uint32_t grid_id, bool wanted) {
  const std::scoped_lock lock(mutex_);
  Kernel& kernel = kernels_.at(launch.kernel);
  const auto [first, end] = open_.equal_range({launch.kernel, grid_id});
  if (first != end && std::prev(end)->second.launch.stream != launch.stream) {
    doubts_.insert(
        fmt::format("graphs in different streams run {} under one grid id: if they overlapped, their traces are mixed",
                    kernel.name));
  }
  open_.emplace(std::pair(launch.kernel, grid_id),
                OpenLaunch{.launch = launch,
                           .kernel = &kernel,
                           .wanted = wanted,
                           .threads_left = launch.block_count() * launch.threads_in_block()});
  if (!wanted) return;
  if (!kernel.listing.empty()) write_frame(Frame::Kernel, std::exchange(kernel.listing, {}));
  write_frame(Frame::Launch, encoded(launch));
}

void Recorder::note(const Copy& copy) {
  const std::scoped_lock lock(mutex_);
  write_frame(Frame::Copy, encoded(copy));
}

bool Recorder::drain(RingReader& ring) {
  const std::scoped_lock lock(mutex_);
  const uint32_t start = ring.position();
  TraceHeader header{};
  Step step{};
  while (ring.position() - start <= ring.words() && ring.take(header, step)) take(header, step);
  if (waiting_bytes_ != 0) write_overdue_segments();
  return ring.position() != start;
}

Recorder::OpenLaunches::iterator Recorder::launch_of(const TraceHeader& header) {
  const auto holds_site = [&](uint32_t number, const Kernel& kernel) {
    return header.site - number < kernel.sites.size();
  };
  if (latest_ != open_.end() && latest_->first.second == header.grid_id &&
      holds_site(latest_->first.first, *latest_->second.kernel)) {
    return latest_;
  }
  const auto after = kernels_.upper_bound(header.site);
  if (after == kernels_.begin() || !holds_site(std::prev(after)->first, std::prev(after)->second)) {
    failure_ = "the program overwrote the memory that carries its trace";
    return open_.end();
  }
  auto& [number, kernel] = *std::prev(after);
  const auto found = open_.lower_bound({number, header.grid_id});
  if (found != open_.end() && found->first == std::pair(number, header.grid_id)) return found;
  if (!std::exchange(kernel.had_strays, true)) {
    doubts_.insert(fmt::format("the trace lacks launches of {} that the device made by itself", kernel.name));
  }
  return open_.end();
}

void Recorder::take(const TraceHeader& header, Step& step) {
  latest_ = launch_of(header);
  if (latest_ == open_.end()) return;
  OpenLaunch& open = latest_->second;
  step.site = header.site - open.launch.kernel;
  const Kind kind = open.kernel->sites[step.site].kind;
  if (kind == Kind::SharedWindow) {
    open.progress.shared_window = step.room.front();
  } else if (kind == Kind::LocalWindow) {
    open.progress.local_window = step.room.front();
  } else if (kind == Kind::DynamicSharedBytes) {
    open.progress.dynamic_shared_bytes = step.room.front();
  } else if (open.wanted) {
    keep(open, header, step);
  }

  if (kind == Kind::Exit && (open.threads_left -= std::popcount(step.guarded)) == 0) {
    open.progress.ended = true;
    write_segment(open);
    open_.erase(std::exchange(latest_, open_.end()));
  } else if (waiting_bytes_ > options_.memory_bytes) {
    for (auto& [key, other] : open_) {
      if (other.waiting_bytes != 0) write_segment(other);
    }
  }
}

void Recorder::keep(OpenLaunch& open, const TraceHeader& header, const Step& step) {
  const TraceSite& site = open.kernel->sites[step.site];
  open.progress.instructions += site.end - site.first;
  size_t growth = 0;
  if (options_.counts_only) {
    if (open.counts.empty()) {
      open.counts.resize(open.kernel->sites.size());
      growth = open.counts.size() * sizeof(SiteCount);
    }
    SiteCount& count = open.counts[step.site];
    count.site = step.site;
    ++count.executions;
    count.active_lanes += std::popcount(step.active);
    count.guarded_lanes += std::popcount(step.guarded);
  } else {
    const uint64_t warp = warp_of(header, open.launch);
    const auto [found, is_new] = open.chunks.try_emplace(warp);
    Chunk& chunk = found->second;
    if (is_new) chunk.header = {.warp = warp, .core = header.core};
    encode_step(step, chunk.steps);
    growth = chunk.steps.bytes.size() - chunk.header.bytes + (is_new ? kChunkOverhead : 0);
    chunk.header.bytes = chunk.steps.bytes.size();
    chunk.header.instructions += site.end - site.first;
    ++chunk.header.steps;
  }
  open.waiting_bytes += growth;
  waiting_bytes_ += growth;
}

void Recorder::write_overdue_segments() {
  const Clock::time_point now = Clock::now();
  for (auto& [key, open] : open_) {
    if (open.waiting_bytes == 0 || now < open.due) continue;
    if (open.first_seen == Clock::time_point()) {
      open.first_seen = now;
    } else {
      write_segment(open);
    }
    open.due = now + std::max<Clock::duration>(kFirstSegmentAfter, (now - open.first_seen) / kAgeFraction);
  }
}

void Recorder::write_segment(OpenLaunch& open) {
  if (!open.wanted) return;
  Segment segment{.launch = open.launch.number, .progress = open.progress, .counts = std::exchange(open.counts, {})};
  std::erase_if(segment.counts, [](const SiteCount& count) { return count.executions == 0; });
  const auto chunks = std::exchange(open.chunks, {});
  std::vector<const Chunk*> in_order;
  in_order.reserve(chunks.size());
  for (const auto& [warp, chunk] : chunks) in_order.push_back(&chunk);
  std::ranges::sort(in_order, {}, [](const Chunk* chunk) { return chunk->header.warp; });
  write_frame(Frame::Segment, encoded(segment), in_order);
  waiting_bytes_ -= std::exchange(open.waiting_bytes, 0);
}

void Recorder::write_frame(Frame frame, const std::string& fields, std::span<const Chunk* const> chunks) {
  if (!failure_.empty()) return;
  FrameHeader header{.frame = frame, .field_bytes = static_cast<uint32_t>(fields.size())};
  for (const Chunk* chunk : chunks) header.body_bytes += sizeof(ChunkHeader) + chunk->header.bytes;
  try {
    spool_.write(bytes_of(header));
    spool_.write(fields);
    for (const Chunk* chunk : chunks) {
      spool_.write(bytes_of(chunk->header));
      spool_.write(chunk->steps.bytes);
    }
    spool_.flush();
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

void Recorder::finish() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, open] : open_) write_segment(open);
}

std::vector<std::string> Recorder::problems() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> problems(doubts_.begin(), doubts_.end());
  if (!failure_.empty()) problems.push_back("the trace stops early: " + failure_);
  return problems;
}

}  // namespace nanscope::trace
