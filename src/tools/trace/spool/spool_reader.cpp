#include "tools/trace/spool/spool_reader.h"

#include <filesystem>

#include "support/error.h"

namespace nanscope::trace {
namespace {

template <class T>
T decoded(std::string_view bytes) {
  T value{};
  records::Decoder{bytes}(value);
  return value;
}

template <class T>
T copied(std::string_view bytes) {
  T value{};
  records::Decoder(bytes).raw(value);
  return value;
}

}  // namespace

SpoolReader::SpoolReader(std::string path) : path_(std::move(path)) {
  file_.rdbuf()->pubsetbuf(nullptr, 0);  // Nearly every read follows a seek.
  file_.open(path_, std::ios::binary);
  const uint64_t size = std::filesystem::file_size(path_);
  std::map<uint64_t, size_t> launches;
  for (uint64_t next = 0; size - next >= sizeof(FrameHeader);) {
    const auto header = copied<FrameHeader>(read({next, sizeof(FrameHeader)}));
    const Extent fields{next + sizeof(FrameHeader), header.field_bytes};
    const Extent body{fields.first + fields.size, header.body_bytes};
    if (body.first > size || body.size > size - body.first) break;
    next = body.first + body.size;

    if (header.frame == Frame::Kernel) {
      kernels_[decoded<uint32_t>(read(fields))] = fields;
    } else if (header.frame == Frame::Launch) {
      const auto launch = decoded<Launch>(read(fields));
      launches[launch.number] = events_.size();
      events_.emplace_back(SpooledLaunch{.launch = launch});
    } else if (header.frame == Frame::Segment) {
      const auto segment = decoded<Segment>(read(fields));
      auto& launch = std::get<SpooledLaunch>(events_[launches.at(segment.launch)]);
      launch.progress = segment.progress;
      launch.segments.emplace_back(fields, body);
    } else if (header.frame == Frame::Copy) {
      events_.emplace_back(decoded<Copy>(read(fields)));
    } else {
      throw Error("'{}' is damaged before byte {}", path_, fields.first);
    }
  }
}

std::string_view SpoolReader::read(Extent extent) {
  buffer_.resize(extent.size);
  if (!file_.seekg(static_cast<std::streamoff>(extent.first)).read(buffer_.data(), std::ssize(buffer_))) {
    throw Error("cannot read {} bytes at {} of '{}'", extent.size, extent.first, path_);
  }
  return buffer_;
}

Listing SpoolReader::listing(uint32_t kernel) {
  Listing listing;
  records::Decoder{read(kernels_.at(kernel))}(kernel, listing);
  return listing;
}

std::vector<SiteCount> SpoolReader::counts(const SpooledLaunch& launch) {
  std::vector<SiteCount> counts;
  for (const auto& [fields, body] : launch.segments) {
    const auto segment = decoded<Segment>(read(fields));
    counts.insert(counts.end(), segment.counts.begin(), segment.counts.end());
  }
  return counts;
}

WarpReader::WarpReader(SpoolReader& spool, const SpooledLaunch& launch) : spool_(spool) {
  for (const auto& [fields, body] : launch.segments) advance_to(body);
}

void WarpReader::advance_to(Extent rest) {
  if (rest.size == 0) return;
  const auto chunk = copied<ChunkHeader>(spool_.read({rest.first, sizeof(ChunkHeader)}));
  if (rest.size < sizeof(ChunkHeader) || chunk.bytes > rest.size - sizeof(ChunkHeader)) {
    throw Error("'{}' is damaged at byte {}", spool_.path(), rest.first);
  }
  cursors_.push({chunk, {rest.first + sizeof(ChunkHeader), rest.size - sizeof(ChunkHeader)}});
}

std::optional<WarpReader::Warp> WarpReader::next() {
  if (cursors_.empty()) return std::nullopt;
  Warp warp{.number = cursors_.top().chunk.warp, .core = cursors_.top().chunk.core};
  while (!cursors_.empty() && cursors_.top().chunk.warp == warp.number) {
    const auto [chunk, rest] = cursors_.top();
    cursors_.pop();
    warp.instructions += chunk.instructions;
    warp.chunks.emplace_back(Extent{rest.first, chunk.bytes}, chunk.steps);
    advance_to({rest.first + chunk.bytes, rest.size - chunk.bytes});
  }
  return warp;
}

}  // namespace nanscope::trace
