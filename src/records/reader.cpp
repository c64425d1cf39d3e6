#include "records/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "records/encoding.h"

namespace nanscope::records {
namespace {

constexpr size_t kWindowBytes = 1U << 16U;

class InputFile {
 public:
  // Without O_NONBLOCK, opening a pipe would hang.
  explicit InputFile(const std::string& path)
      : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail();
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { close(descriptor_); }

  uint64_t size() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) fail();
    if (!S_ISREG(status.st_mode)) throw Error("'{}' is not a regular file", path_);
    return status.st_size;
  }

  std::string read(uint64_t position, size_t size) const {
    std::string bytes(size, '\0');
    for (size_t done = 0; done < size;) {
      const ssize_t got = pread(descriptor_, bytes.data() + done, size - done, static_cast<off_t>(position + done));
      if (got == 0) throw Error("'{}' shrank while it was read", path_);
      if (got < 0 && errno != EINTR) fail();
      done += std::max<ssize_t>(got, 0);
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail() const { throw Error("cannot read '{}': {}", path_, std::generic_category().message(errno)); }

  std::string path_;
  int descriptor_;
};

template <class T>
T decoded(std::string_view payload) {
  T record;
  Decoder{payload}(record);
  return record;
}

template <class T>
T raw(std::string_view bytes) {
  T value{};
  Decoder(bytes).raw(value);
  return value;
}

// Establishes what the report relies on, so that it can index without checking.
void validate(const KernelRecord& kernel, const KernelEntry& entry) {
  if (kernel.sites.size() != entry.site_count) throw Error("a kernel's two site counts differ");
  const auto fits = [](arithmetic::Format format) { return format <= arithmetic::kLastFormat; };
  for (const SiteRecord& site : kernel.sites) {
    if (!fits(site.format) || !std::ranges::all_of(site.arguments, fits, &ArgumentRecord::format)) {
      throw Error("a site has an unknown format");
    }
  }
  const auto is_node = [&](uint32_t node) { return node < kernel.flow.successors.size(); };
  const auto are_nodes = [&](const std::vector<uint32_t>& nodes) { return std::ranges::all_of(nodes, is_node); };
  if (!std::ranges::all_of(kernel.flow.successors, are_nodes) || !are_nodes(kernel.flow.unwatched_stores) ||
      !are_nodes(kernel.flow.crossings)) {
    throw Error("a kernel's flow graph names a node that it does not have");
  }
}

struct PlacedStatus {
  Status status;
  uint64_t position = 0;
};

// The file must have a whole first record.
PlacedStatus find_status(const std::string& path) {
  constexpr uint64_t kFirstRecord = kMagic.size() + sizeof kVersion;
  const InputFile file(path);
  const auto header = raw<RecordHeader>(file.read(kFirstRecord, sizeof(RecordHeader)));
  if (header.type != RecordType::Process) return {};
  const auto process = decoded<ProcessRecord>(file.read(kFirstRecord + sizeof header, header.size));
  return {process.status, status_position(process)};
}

}  // namespace

Status Reader::status() const { return find_status(path_).status; }

void unsettle(const std::string& path) {
  const auto [status, position] = find_status(path);
  if (status.state != Status::State::Settled) return;
  const Status working{.state = Status::State::Working};
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  file.seekp(static_cast<std::streamoff>(position)).write(reinterpret_cast<const char*>(&working), sizeof working);
  if (!file.flush()) throw Error("cannot write '{}': {}", path, std::generic_category().message(errno));
}

std::optional<std::string_view> Reader::bytes_at(uint64_t position, size_t size) {
  if (position < window_position_ || position + size > window_position_ + window_.size()) {
    const InputFile file(path_);
    file_size_ = file.size();
    if (position + size > file_size_) return std::nullopt;
    window_ = file.read(position, std::min<uint64_t>(std::max(size, kWindowBytes), file_size_ - position));
    window_position_ = position;
  }
  return std::string_view(window_).substr(position - window_position_, size);
}

bool Reader::read_header() {
  const auto header = bytes_at(0, kMagic.size() + sizeof kVersion);
  const std::string_view start = header ? *header : bytes_at(0, file_size_).value_or("");
  if (!kMagic.starts_with(start.substr(0, kMagic.size()))) throw Error("'{}' is not a nanscope record file", path_);
  if (!header) return false;
  if (const auto version = raw<uint32_t>(header->substr(kMagic.size())); version > kVersion) {
    throw Error("'{}' has format version {}, and this nanscope reads up to version {}: use a newer nanscope", path_,
                version, kVersion);
  }
  position_ = header->size();
  return true;
}

std::optional<Record> Reader::next() {
  is_cut_ = position_ == 0 && !read_header();
  while (!is_cut_) {
    const auto header_bytes = bytes_at(position_, sizeof(RecordHeader));
    if (!header_bytes) {
      is_cut_ = file_size_ > position_;
      break;
    }
    const auto header = raw<RecordHeader>(*header_bytes);
    const uint64_t start = position_ + sizeof header;
    const auto damaged = [&](std::string_view why) {
      return Error("'{}' is damaged at byte {}: {}", path_, start - sizeof header, why);
    };
    if (header.size > kLargestRecord) throw damaged(fmt::format("a record claims {} bytes", header.size));

    if (start + header.size > file_size_) file_size_ = InputFile(path_).size();
    const bool is_kernel = header.type == RecordType::Kernel;
    const size_t wanted = is_kernel ? std::min<size_t>(header.size, sizeof(KernelHeader)) : header.size;
    const auto payload = start + header.size <= file_size_ ? bytes_at(start, wanted) : std::nullopt;
    if (!payload) {
      is_cut_ = true;
      break;
    }
    position_ = start + header.size;
    try {
      if (is_kernel) {
        const auto kernel = raw<KernelHeader>(*payload);
        return KernelEntry{kernel.first_site, kernel.site_count, start, header.size};
      }
      if (auto record = decode(static_cast<uint32_t>(header.type), *payload)) return record;
    } catch (const Error& error) {
      throw damaged(error.what());
    }
  }
  std::string().swap(window_);
  return std::nullopt;
}

std::shared_ptr<const LaunchContext> Reader::context_numbered(uint32_t number) const {
  if (number > contexts_.size()) throw Error("a launch names a context that was not written");
  return number == 0 ? nullptr : contexts_[number - 1];
}

WayRecord Reader::decode_way(std::string_view payload) const {
  auto way = decoded<WayRecord>(payload);
  const auto resolve = [this](Hop& hop) {
    if (hop.what > Hop::What::Copied || hop.basis > Basis::Order) throw Error("a way has an unknown kind of hop");
    hop.context = context_numbered(hop.context_number);
  };
  if (way.hops.empty()) throw Error("a way has no start");
  if (way.outcome > Outcome::ReachedHost || way.source > Source::Unknown ||
      way.unseen_class > ExceptionClass::Infinity || way.unseen_format > arithmetic::kLastFormat) {
    throw Error("a way has an unknown outcome, source or format");
  }
  std::ranges::for_each(way.hops, resolve);
  resolve(way.source_place);
  resolve(way.end);
  return way;
}

std::optional<Record> Reader::decode(uint32_t type, std::string_view payload) {
  switch (static_cast<RecordType>(type)) {
    case RecordType::Process:
      return decoded<ProcessRecord>(payload);
    case RecordType::Device:
      return decoded<DeviceRecord>(payload);
    case RecordType::Context:
      contexts_.push_back(std::make_shared<LaunchContext>(decoded<LaunchContext>(payload)));
      return std::nullopt;
    case RecordType::Launch: {
      const auto stored = decoded<StoredLaunch>(payload);
      return LaunchRecord{stored.launch, stored.time_ns, context_numbered(stored.context)};
    }
    case RecordType::Events: {
      if (payload.size() % sizeof(EventRecord) != 0) throw Error("a record holds part of an event");
      std::vector<EventRecord> events(payload.size() / sizeof(EventRecord));
      std::ranges::copy(payload, reinterpret_cast<char*>(events.data()));
      return events;
    }
    case RecordType::Coverage:
      return decoded<CoverageRecord>(payload);
    case RecordType::Problem:
      return decoded<ProblemRecord>(payload);
    case RecordType::Extra:
      return decoded<ExtraRecord>(payload);
    case RecordType::Exit:
      return decoded<ExitRecord>(payload);
    case RecordType::Way:
      return decode_way(payload);
    case RecordType::Progress:
      return decoded<ProgressRecord>(payload);
    case RecordType::Steps:
      return decoded<StepsRecord>(payload);
    case RecordType::Element: {
      auto element = decoded<ElementRecord>(payload);
      element.allocation.context = context_numbered(element.allocation.context_number);
      return element;
    }
    default:
      return std::nullopt;
  }
}

KernelRecord Reader::load(const KernelEntry& entry) const {
  const std::string payload = InputFile(path_).read(entry.position, entry.size);
  try {
    auto kernel = decoded<KernelRecord>(std::string_view(payload).substr(sizeof(KernelHeader)));
    kernel.first_site = entry.first_site;
    validate(kernel, entry);
    return kernel;
  } catch (const Error& error) {
    throw Error("'{}' is damaged at byte {}: {}", path_, entry.position - sizeof(RecordHeader), error.what());
  }
}

}  // namespace nanscope::records
