#include "records/writer.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <system_error>
#include <tuple>

#include "records/command.h"
#include "records/encoding.h"
#include "records/lost_records.h"
#include "records/reader.h"
#include "support/files.h"

namespace nanscope::records {
namespace {

constexpr size_t kEventsInRecord = 4096;

std::string last_error() { return std::generic_category().message(errno); }

std::string framed(RecordType type, std::string_view payload) {
  Encoder record;
  record.bytes.reserve(sizeof(RecordHeader) + payload.size());
  record.raw(RecordHeader{type, static_cast<uint32_t>(payload.size())});
  record.bytes += payload;
  return std::move(record.bytes);
}

std::string encoded(const auto& record) {
  Encoder encoder;
  encoder(record);
  return std::move(encoder.bytes);
}

void set_rank(ProcessRecord& process, const LauncherRank& place) {
  process.rank = std::to_string(place.rank);
  process.world_size = place.world_size;
  process.node = place.node;
}

// Returns the errno of a failure, or 0.
int write_at(int descriptor, std::string_view bytes, uint64_t position) {
  // A write past the limit raises SIGXFSZ, which would kill the program.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && position + bytes.size() > limit.rlim_cur) return EFBIG;
  return write_all(descriptor, bytes, position);
}

ProcessRecord this_process(const Settings& settings) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  ProcessRecord process{.host = host.data(),
                        .pid = static_cast<uint32_t>(getpid()),
                        .start_ns = now_ns(),
                        .tool_version = NANSCOPE_VERSION,
                        .settings = to_environment(settings)};
  if (const auto place = launcher_rank()) set_rank(process, *place);
  process.arguments = program_and_script(strings_in("/proc/self/cmdline"));
  return process;
}

}  // namespace

uint64_t now_ns() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

Writer::Writer(const Settings& settings) {
  if (!settings.add_ons_only || !settings.directory.empty()) create(settings.directory, this_process(settings));
}

Writer::Writer(const std::string& directory, const ProcessRecord& process) { create(directory, process); }

void Writer::create(const std::string& directory, const ProcessRecord& process) {
  if (directory.empty()) throw Error("NANSCOPE_OUT does not name a folder for the record files");
  const std::string rank = process.rank.empty() || process.node != 0 ? "" : "-rank" + process.rank;
  // A pid comes twice after exec, and in a folder that several runs share.
  for (int attempt = 1; descriptor_ < 0; ++attempt) {
    path_ = fmt::format("{}/{}{}-{}{}{}", directory, process.host, rank, process.pid,
                        attempt == 1 ? "" : fmt::format("-{}", attempt), kFileExtension);
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor_ < 0 && errno != EEXIST) throw Error("cannot create '{}': {}", path_, last_error());
  }
  process_ = process;
  process_.status = {.state = Status::State::Started};
  Encoder header;
  header.bytes = kMagic;
  header.raw(kVersion);
  append(header.bytes + framed(RecordType::Process, encoded(process_)));
  if (failure_.empty()) {
    status_position_ = status_position(process_);
  } else {
    announce_lost_records(settings_from(process.settings).run, failure_);
  }
}

Writer::~Writer() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Writer::write(const DeviceRecord& device) { append(framed(RecordType::Device, encoded(device))); }
void Writer::write(const CoverageRecord& coverage) { append(framed(RecordType::Coverage, encoded(coverage))); }
void Writer::write(const ProblemRecord& problem) { append(framed(RecordType::Problem, encoded(problem))); }
void Writer::write(const ExtraRecord& extra) { append(framed(RecordType::Extra, encoded(extra))); }

void Writer::write(const ExitRecord& exit) {
  append(framed(RecordType::Exit, encoded(exit)));
  mark_working();  // So a copy that lacks its end cannot pass for the file of an idle process.
}

void Writer::write(const LauncherRank& place) {
  const std::scoped_lock lock(mutex_);
  const std::string before = encoded(process_);
  set_rank(process_, place);
  if (const std::string now = encoded(process_); now != before) append_locked(framed(RecordType::Process, now));
}

void Writer::mark_working() { set_status({.state = Status::State::Working}); }

void Writer::mark_settled(uint64_t launches, uint64_t launches_checked) {
  set_status(
      {.state = Status::State::Settled, .bytes = size_, .launches = launches, .launches_checked = launches_checked});
}

void Writer::set_status(const Status& status) {
  const std::scoped_lock lock(status_mutex_);
  if (status_position_ == 0) return;
  const int error = write_at(descriptor_, {reinterpret_cast<const char*>(&status), sizeof status}, status_position_);
  if (error != 0 || status.state == Status::State::Failed) status_position_ = 0;
  if (error == 0) return;
  // A full disk that copies on write refuses even this, and the old status may say Settled. Cutting the file needs no
  // room, and no reader trusts a file that is cut.
  status_error_ = error;
  announce_lost_records(settings_from(process_.settings).run, write_failure(path_, error));
  std::ignore = ftruncate(descriptor_, static_cast<off_t>(size_ - 1));
}

KernelEntry Writer::write(const KernelRecord& kernel) {
  const KernelHeader header{kernel.first_site, static_cast<uint32_t>(kernel.sites.size())};
  Encoder payload;
  payload.raw(header);
  payload(kernel);
  const std::string bytes = framed(RecordType::Kernel, payload.bytes);
  const std::scoped_lock lock(mutex_);
  const uint64_t position = size_ + sizeof(RecordHeader);
  append_locked(bytes);
  return {header.first_site, header.site_count, position, static_cast<uint32_t>(payload.bytes.size())};
}

uint32_t Writer::number_locked(const LaunchContext* context, std::string& bytes) {
  if (context == nullptr) return 0;
  const auto [entry, is_new] = context_numbers_.try_emplace(encoded(*context), context_numbers_.size() + 1);
  if (is_new) bytes += framed(RecordType::Context, entry->first);
  return entry->second;
}

void Writer::write(const LaunchRecord& launch) {
  std::string bytes;
  const std::scoped_lock lock(mutex_);
  const StoredLaunch stored{launch.launch, launch.time_ns, number_locked(launch.context.get(), bytes)};
  append_locked(bytes + framed(RecordType::Launch, encoded(stored)));
}

void Writer::write(WayRecord way) {
  std::string bytes;
  const std::scoped_lock lock(mutex_);
  const auto number = [&](Hop& hop) { hop.context_number = number_locked(hop.context.get(), bytes); };
  number(way.source_place);
  std::ranges::for_each(way.hops, number);
  number(way.end);
  append_locked(bytes + framed(RecordType::Way, encoded(way)));
}

void Writer::write(const ProgressRecord& progress) { append(framed(RecordType::Progress, encoded(progress))); }

void Writer::write(const StepsRecord& steps) { append(framed(RecordType::Steps, encoded(steps))); }

void Writer::write(ElementRecord element) {
  std::string bytes;
  const std::scoped_lock lock(mutex_);
  element.allocation.context_number = number_locked(element.allocation.context.get(), bytes);
  append_locked(bytes + framed(RecordType::Element, encoded(element)));
}

void Writer::write(std::span<const EventRecord> events) {
  while (!events.empty()) {
    const auto batch = events.first(std::min(events.size(), kEventsInRecord));
    const std::string bytes =
        framed(RecordType::Events, {reinterpret_cast<const char*>(batch.data()), batch.size_bytes()});
    const std::scoped_lock lock(mutex_);
    newest_launch_ = std::max(newest_launch_.load(), std::ranges::max(batch, {}, &EventRecord::launch).launch);
    append_locked(bytes);
    events = events.subspan(batch.size());
  }
}

std::string Writer::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void Writer::append(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  append_locked(bytes);
}

void Writer::append_locked(std::string_view bytes) {
  if (status_error_ != 0 && failure_.empty()) failure_ = write_failure(path_, status_error_);
  if (descriptor_ < 0 || !failure_.empty()) return;
  const int error = write_at(descriptor_, bytes, size_);
  if (error == 0) {
    size_ += bytes.size();
    return;
  }
  failure_ = write_failure(path_, error);
  set_status({.state = Status::State::Failed, .error = error});
}

}  // namespace nanscope::records
