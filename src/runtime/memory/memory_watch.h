// Tells the tracker what the program does with memory, and looks at the bytes that pass between host and device.
#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/extension.h"
#include "runtime/memory/kernel_arguments.h"
#include "runtime/memory/memory_observer.h"
#include "runtime/memory/snapshots.h"
#include "runtime/memory/tensor_listings.h"
#include "tracking/journal.h"

namespace nanscope::runtime {

struct ApiCall;

// A copy between host and device whose bytes have yet to be looked at.
struct OpenCopy {
  Transfer copy;
  std::shared_ptr<tracking::Look> look;
  uint64_t position = 0;  // In the journal, just after it.
  std::thread::id thread;
  host_stack::HostStackId stack = host_stack::HostStackId::Unknown;
};

// Refers to a function that gives a stream, and must not outlive it. One is made for each of a pool's blocks.
class StreamFinder {
 public:
  template <std::invocable Find>
  StreamFinder(const Find& find)
      : find_(&find), call_([](const void* function) -> void* { return (*static_cast<const Find*>(function))(); }) {}

  void* operator()() const { return call_(find_); }

 private:
  const void* find_;
  void* (*call_)(const void*);
};

// Of a pool's block. Each is asked only if it is needed.
struct BlockSource {
  StreamFinder stream;
  host_stack::HostStackId (*stack)() noexcept = nullptr;
};

// The functions that start with `note_` call no driver function.
class MemoryWatch final : public Extension {
 public:
  explicit MemoryWatch(Session& session);

  tracking::Journal& journal() { return journal_; }

  // Only while the extensions are made.
  void add(MemoryObserver& observer) { observers_.push_back(&observer); }

  // The size is negative for a block that is given back. This one does call the driver.
  void note_block(uint64_t address, int64_t size, const BlockSource& source);
  // A graph now has a node that fills the new memory for a tool.
  void note_filling_node(tracking::Range range, host_stack::HostStackId made_at);
  void note_allocation(tracking::Range range, bool is_host_visible);
  void note_free(tracking::Range range, bool is_host_memory);
  void note_copy(const Transfer& copy);
  void note_fill(const Transfer& fill, uint32_t pattern, uint32_t pattern_bytes);
  // This thread has waited for a stream, or with null for all.
  void note_wait(const void* stream_identity);

  // Every kernel before the position has ended. What is in memory and unread now counts, unless the program goes on.
  void review(uint64_t position);

  // The tracker has caught up, and may need names. No lock may be held.
  void name_tensors();

  std::vector<ApiHook> hooks() override;
  void enter_launch(Kernel* kernel, CUstream stream) override;
  void exit_launch(Kernel* kernel, CUstream stream, bool started) override;
  bool needs_each_node() const override { return false; }
  bool collect() override;
  void finish() override;

 private:
  void on_copy_call(const ApiCall& call);
  void end_copy(OpenCopy open, CUcontext context);
  void look_at_host_bytes(const OpenCopy& open);
  bool is_within_budget(const Transfer& copy);
  std::optional<std::vector<std::byte>> read_device(tracking::Range range) const;
  std::optional<host_stack::HostStackId> allocation_filled_by(const Transfer& fill);

  Session& session_;
  tracking::Journal journal_;
  std::vector<MemoryObserver*> observers_;
  Snapshots snapshots_;
  TensorListings listings_{journal_};
  std::optional<uint64_t> alarm_;  // A position before which a snapshot showed a NaN. Only `collect` uses it.
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> scanned_bytes_ = 0;

  std::mutex mutex_;
  std::vector<OpenCopy> awaited_;  // Copies to pinned memory, which have ended once their streams are waited for.
  std::map<std::pair<uint64_t, uint64_t>, host_stack::HostStackId> filling_nodes_;  // By address and size.
};

// For a pool's hook. It does nothing before the runtime has attached.
void note_block(uint64_t address, int64_t size, const BlockSource& source) noexcept;

// Null if nothing is checked for exceptions.
std::unique_ptr<Extension> make_memory_watch(Session& session);

}  // namespace nanscope::runtime
