#include "runtime/memory/memory_watch.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "host_stack/loaded_modules.h"
#include "host_stack/torch/allocator.h"
#include "runtime/hooks/api_hooks.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/memory_hooks.h"
#include "support/error.h"
#include "support/guest.h"

namespace nanscope::runtime {
namespace {

using tracking::Look;
using Direction = Transfer::Direction;

// Looking at a copy takes about as long as making it, so only this much is looked at without a reason.
constexpr uint64_t kFirstScannedBytes = uint64_t{256} << 20U;
constexpr uint64_t kScannedBytesPerSecond = uint64_t{32} << 20U;
constexpr uint64_t kAlwaysScannedBytes = 4096;
constexpr size_t kMostAwaitedCopies = 1024;

// The parameters of PyTorch's amp_update_scale kernel.
constexpr size_t kScaleParameter = 0;
constexpr size_t kFoundOverflowParameter = 2;

// Null in a forked child, where our locks may be stuck.
std::atomic<MemoryWatch*> watch_for_blocks = nullptr;

// The copying call that this thread is in.
struct CopyCall {
  bool is_open = false;
  host_stack::HostStackId stack = host_stack::HostStackId::Unknown;
  OpenCopy* copy = nullptr;  // Owned. Set once the driver has announced it.
};

constinit thread_local CopyCall copy_call;

void note_torch_block(uint64_t address, int64_t size, int device) noexcept {
  note_block(address, size,
             {[device] { return host_stack::current_torch_stream(device); }, host_stack::capture_python_line});
}

// XLA and TensorFlow divide their allocations up where we cannot see.
bool has_arenas() {
  static std::atomic<uint64_t> modules_seen = 0;
  static std::atomic<bool> is_found = false;
  const uint64_t loaded = host_stack::modules_loaded();
  if (is_found || modules_seen.exchange(loaded) == loaded) return is_found;
  host_stack::for_each_module([](const host_stack::LoadedModule& module) {
    for (const std::string_view name : {"xla_cuda_plugin", "libtensorflow_framework"}) {
      if (module.path().find(name) != std::string_view::npos) is_found = true;
    }
  });
  return is_found;
}

// Whether the program may be about to stop for what it has read.
bool is_alarming(const Look& look) {
  const auto is_infinite = [&](arithmetic::Format format) {
    return look.scan.in(format)->positive_infinities.has_value();
  };
  return look.scan.format_of_nans() ||
         (look.scan.size() <= sizeof(double) && std::ranges::any_of(tracking::ByteScan::kFormats, is_infinite));
}

enum class HostMemory : uint8_t { Pageable, Pinned, Unreadable };

// Of a copy's side on the host. It calls the driver.
HostMemory kind_of_memory(uint64_t address) {
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  unsigned type = 0;
  unsigned is_managed = 0;
  std::array<void*, 2> answers{&type, &is_managed};
  const CUresult result =
      driver().cuPointerGetAttributes(attributes.size(), attributes.data(), answers.data(), address);
  if (result != CUDA_SUCCESS || is_managed != 0) return HostMemory::Unreadable;
  if (type == 0) return HostMemory::Pageable;
  return type == CU_MEMORYTYPE_HOST ? HostMemory::Pinned : HostMemory::Unreadable;
}

}  // namespace

void note_block(uint64_t address, int64_t size, const BlockSource& source) noexcept try {
  if (MemoryWatch* watch = watch_for_blocks) watch->note_block(address, size, source);
} catch (const std::exception&) {  // The block stays part of its neighbour.
}

MemoryWatch::MemoryWatch(Session& session)
    : session_(session),
      journal_(
          session.writer, {session.settings.memory, session.settings.poison},
          [&session](const std::string& message) { session.collector.report(records::Problem::Notice, message); }) {
  session.memory = this;
  session.collector.add(journal_);
  session.launcher.report_to(journal_);
  session.failures.report_to(journal_);
  watch_for_blocks = this;
  pthread_atfork(nullptr, nullptr, [] { watch_for_blocks = nullptr; });
  host_stack::observe_torch_blocks(note_torch_block);
}

void MemoryWatch::note_block(uint64_t address, int64_t size, const BlockSource& source) {
  const tracking::Range range{address, static_cast<uint64_t>(std::abs(size))};
  if (size < 0) {
    for (MemoryObserver* observer : observers_) observer->freed({range, true});
    return journal_.add(tracking::Freed{range, true});
  }
  const tracking::Allocated block{range, tracking::Allocated::Kind::Pooled, {source.stack()}};
  journal_.add(tracking::Allocated(block));
  if (observers_.empty()) return;
  const GuestScope guest;
  const OwnCalls own;
  try {
    for (MemoryObserver* observer : observers_) {
      observer->allocated(block);
      observer->handed_out(block, named(static_cast<CUstream>(source.stream()), DefaultStream::Legacy));
    }
  } catch (const Error& error) {
    session_.collector.report(records::Problem::Other, error.what());
  }
}

void MemoryWatch::note_filling_node(tracking::Range range, host_stack::HostStackId made_at) {
  const std::scoped_lock lock(mutex_);
  filling_nodes_[{range.address, range.size}] = made_at;
}

std::optional<host_stack::HostStackId> MemoryWatch::allocation_filled_by(const Transfer& fill) {
  const std::scoped_lock lock(mutex_);
  const auto found = filling_nodes_.find({fill.to.address, fill.width});
  return found != filling_nodes_.end() ? std::optional(found->second) : std::nullopt;
}

void MemoryWatch::note_allocation(tracking::Range range, bool is_host_visible) {
  using enum tracking::Allocated::Kind;
  const auto kind = is_host_visible ? HostVisible : (has_arenas() ? Arena : Whole);
  tracking::Allocated allocation{range, kind, {host_stack::capture_bare_stack()}};
  for (MemoryObserver* observer : observers_) observer->allocated(allocation);
  journal_.add(allocation);
}

void MemoryWatch::note_free(tracking::Range range, bool is_host_memory) {
  for (MemoryObserver* observer : observers_) observer->freed({range});
  journal_.add(tracking::Freed{range});
  if (!is_host_memory) return;
  const std::scoped_lock lock(mutex_);
  for (const OpenCopy& open : std::exchange(awaited_, {})) open.look->state = Look::State::Missed;
}

void MemoryWatch::note_fill(const Transfer& fill, uint32_t pattern, uint32_t pattern_bytes) {
  static const auto& kZeros = *new std::shared_ptr<const Look>(new Look{.state = Look::State::Taken});
  tracking::Uploaded upload{fill.range(fill.to), fill.is_dense(fill.to), {}, kZeros};
  for (MemoryObserver* observer : observers_) observer->filled(fill, pattern);
  const bool may_be_poison = session_.settings.poison && pattern == tracking::kPoisonByte;
  if (const auto made_at = may_be_poison ? allocation_filled_by(fill) : std::nullopt) {
    upload.caller.stack = *made_at;
    upload.is_poison = true;
  } else if (pattern != 0 && pattern_bytes != 0 && pattern_bytes <= sizeof pattern) {
    std::array<std::byte, sizeof(double)> bytes{};
    for (size_t at = 0; at + pattern_bytes <= bytes.size(); at += pattern_bytes)
      std::memcpy(&bytes.at(at), &pattern, pattern_bytes);
    const auto look = std::make_shared<Look>();
    take_look(*look, bytes);
    upload.look = look;
    upload.caller.stack = host_stack::capture_bare_stack();
  }
  journal_.add(std::move(upload));
}

void MemoryWatch::note_copy(const Transfer& copy) {
  CopyCall& now = copy_call;
  host_stack::Caller caller{.stack = now.stack, .regions = host_stack::regions().stamp()};
  if (!now.is_open && copy.direction != Direction::OnDevice) caller.stack = host_stack::capture_bare_stack();
  for (MemoryObserver* observer : observers_) observer->copied(copy, caller);
  if (copy.direction == Direction::OnDevice) {
    return journal_.add(tracking::Copied{copy.range(copy.from), copy.range(copy.to),
                                         copy.is_dense(copy.from) && copy.is_dense(copy.to), caller});
  }
  const bool can_look = now.is_open && now.copy == nullptr && copy.layers == 1;
  const auto look = can_look ? std::make_shared<Look>() : nullptr;
  if (copy.direction == Direction::ToDevice) {
    journal_.add(tracking::Uploaded{copy.range(copy.to), copy.is_dense(copy.to), caller, look, copy.from.address});
  } else {
    journal_.add(tracking::Downloaded{copy.range(copy.from), caller, look, copy.to.address});
  }
  if (can_look) now.copy = new OpenCopy{copy, look, journal_.position(), std::this_thread::get_id(), now.stack};
}

void MemoryWatch::on_copy_call(const ApiCall& call) {
  const std::unique_ptr<OpenCopy> open(std::exchange(copy_call, {}).copy);
  if (call.entering()) copy_call = {.is_open = true, .stack = host_stack::capture_host_stack()};
  if (open && !call.succeeded()) open->look->state = Look::State::Missed;
  if (!open || !call.succeeded()) return;
  end_copy(std::move(*open), call.data.context);
  name_tensors();
}

void MemoryWatch::end_copy(OpenCopy open, CUcontext context) {
  const Transfer& copy = open.copy;
  const bool is_upload = copy.direction == Direction::ToDevice;
  const HostMemory memory = !is_upload || is_within_budget(copy)
                                ? kind_of_memory(is_upload ? copy.from.address : copy.to.address)
                                : HostMemory::Unreadable;
  if (memory == HostMemory::Unreadable) {
    open.look->state = Look::State::Missed;
    return;
  }
  // A copy to pageable memory has ended when its call returns.
  if (is_upload || !copy.is_async || memory == HostMemory::Pageable) return look_at_host_bytes(open);

  // Programs mostly give a copy a stream of its own in order not to wait for it, and then reuse its buffer at once.
  const std::shared_ptr<Context> owner = copy.stream != nullptr ? session_.registry.context(context) : nullptr;
  if (owner && copy.rows == 1 && copy.width <= Snapshots::kLargest) {
    return snapshots_.begin(owner, copy.stream, copy.range(copy.from), open.look, open.position);
  }
  const std::scoped_lock lock(mutex_);
  if (awaited_.size() == kMostAwaitedCopies) {
    awaited_.front().look->state = Look::State::Missed;
    awaited_.erase(awaited_.begin());
  }
  awaited_.push_back(std::move(open));
}

bool MemoryWatch::is_within_budget(const Transfer& copy) {
  const uint64_t size = copy.width * copy.rows;
  if (size <= kAlwaysScannedBytes || (session_.settings.poison && copy.direction == Direction::ToHost)) return true;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
  const uint64_t budget = kFirstScannedBytes + kScannedBytesPerSecond * static_cast<uint64_t>(seconds.count());
  if (scanned_bytes_ + size > budget) return false;
  scanned_bytes_ += size;
  return true;
}

void MemoryWatch::look_at_host_bytes(const OpenCopy& open) {
  const Transfer& copy = open.copy;
  const bool is_upload = copy.direction == Direction::ToDevice;
  const auto& [host, device] = is_upload ? std::pair(copy.from, copy.to) : std::pair(copy.to, copy.from);
  const auto row = [&](uint64_t n) {
    return std::span(reinterpret_cast<const std::byte*>(host.address + n * host.pitch), copy.width);
  };
  if (!is_upload && !is_within_budget(copy)) {
    session_.collector.collect();
    // Asking the tracker takes for granted that other streams have ended too, so it is the last resort.
    if (!journal_.may_hold_values(copy.range(device), open.position - 1)) {
      open.look->state = Look::State::Missed;
      return;
    }
  }
  for (uint64_t n = 0; n < copy.rows; ++n) open.look->scan.add(row(n), n * device.pitch);
  if (session_.settings.poison && !is_upload && copy.is_dense(host) && copy.is_dense(device)) {
    const std::span bytes(row(0).data(), copy.width * copy.rows);
    open.look->poison = {tracking::find_poison(bytes, sizeof(uint16_t)), tracking::find_poison(bytes, sizeof(float))};
  }
  open.look->state = Look::State::Taken;
  if (is_upload && open.look->scan.format_of_nans()) listings_.note_nans_from(open.stack);
  if (is_upload || !is_alarming(*open.look)) return;
  session_.collector.collect();
  journal_.catch_up(open.position);
}

void MemoryWatch::note_wait(const void* stream_identity) {
  std::vector<OpenCopy> ended;
  std::unique_lock lock(mutex_);
  std::erase_if(awaited_, [&](const OpenCopy& open) {
    const bool has_ended = open.thread == std::this_thread::get_id() &&
                           (stream_identity == nullptr || open.copy.stream_identity == stream_identity);
    if (has_ended) ended.push_back(open);
    return has_ended;
  });
  lock.unlock();
  for (const OpenCopy& open : ended) look_at_host_bytes(open);
}

void MemoryWatch::name_tensors() {
  if (session_.settings.poison) journal_.locate_poison([this](tracking::Range range) { return read_device(range); });
  if (listings_.answer_tracker()) journal_.catch_up(0);
}

void MemoryWatch::enter_launch(Kernel* /*kernel*/, CUstream /*stream*/) { listings_.list_if_due(); }

void MemoryWatch::exit_launch(Kernel* kernel, CUstream stream, bool started) {
  const Twin* twin = kernel != nullptr && started ? kernel->ready_twin() : nullptr;
  if (twin == nullptr || twin->facts->purpose() != tracking::Purpose::UpdatesScale) return;
  const tracking::Arguments words = read_arguments(*kernel, twin, Launcher::arguments_of_call()).words;
  const auto snapshot = [&](size_t parameter) -> std::shared_ptr<const Look> {
    const tracking::Range range{twin->facts->parameter(words, parameter), sizeof(float)};
    if (range.address == 0) return nullptr;
    const auto look = std::make_shared<Look>();
    snapshots_.begin(kernel->module->context, stream, range, look, 0);
    return look;
  };
  journal_.add(tracking::ScaleUpdated{snapshot(kScaleParameter), snapshot(kFoundOverflowParameter)});
}

bool MemoryWatch::collect() {
  // Only this round is sure to have had the events that came before the snapshot.
  if (const auto position = std::exchange(alarm_, std::nullopt)) journal_.catch_up_soon(*position);
  for (const auto& [look, position] : snapshots_.collect()) {
    if (is_alarming(*look)) alarm_ = std::max(alarm_.value_or(0), position);
  }
  return alarm_.has_value();
}

std::optional<std::vector<std::byte>> MemoryWatch::read_device(tracking::Range range) const {
  for (const std::shared_ptr<Context>& context : session_.registry.contexts()) {
    std::vector<std::byte> bytes(range.size);
    if (context->has_channel() && context->read(range.address, bytes)) return bytes;
  }
  return std::nullopt;
}

void MemoryWatch::review(uint64_t position) {
  const OwnCalls own;
  session_.collector.collect();
  journal_.review(position, [this](tracking::Range range) { return read_device(range); });
  name_tensors();
}

void MemoryWatch::finish() { journal_.finish(); }

std::vector<ApiHook> MemoryWatch::hooks() {
  std::vector<ApiHook> all;
  for (const CopyingCall& copying : copy_calls()) {
    all.push_back({SANITIZER_CB_DOMAIN_DRIVER_API, copying.id, [this](const ApiCall& call) { on_copy_call(call); }});
  }
  return all;
}

std::unique_ptr<Extension> make_memory_watch(Session& session) {
  const Settings& settings = session.settings;
  return settings.add_ons_only || settings.probe_none ? nullptr : std::make_unique<MemoryWatch>(session);
}

}  // namespace nanscope::runtime
