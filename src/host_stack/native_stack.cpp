// Unwinding costs about a microsecond a frame, and a whole launch costs four. So each stack is unwound once, noting
// where its return addresses lie. From then on it is recognised by reading those few words: with the same stack
// pointer, each return address fixes the size of a frame, and so the place of the next one.
#include "host_stack/native_stack.h"

#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <filesystem>
#include <span>
#include <utility>

#include "host_stack/fingerprint.h"
#include "host_stack/loaded_modules.h"

namespace nanscope::host_stack {
namespace {

constexpr size_t kMostFrames = 128;
constexpr size_t kMostCachedFrames = 1U << 17U;
constexpr size_t kRecentPaths = 1U << 12U;

struct ReturnAddress {
  const uintptr_t* slot;
  uintptr_t value;

  bool is_on_stack() const { return *slot == value; }
  bool operator==(const ReturnAddress&) const = default;
};

// One way through the tree below. Its words lie together, and never change, so it is read quickly and with no lock.
struct Path {
  uint64_t root;
  StackId stack;
  std::vector<ReturnAddress> addresses;

  bool is_current(uint64_t current_root) const {
    return root == current_root && std::ranges::all_of(addresses, &ReturnAddress::is_on_stack);
  }
};

// Stacks as a tree, innermost frame first. A root stands for a thread, its stack pointer, and where its stacks end.
class KnownStacks {
 public:
  std::optional<StackId> find(uint64_t root, uint64_t hint) {
    std::atomic<const Path*>& recent = recent_.at(Fingerprint().add(root).add(hint).value() % recent_.size());
    if (const Path* path = recent.load(std::memory_order_acquire); path != nullptr && path->is_current(root))
      return path->stack;

    const std::lock_guard lock(mutex_);
    const auto found = roots_.find(root);
    if (found == roots_.end()) return std::nullopt;
    const Node* node = &nodes_[found->second];
    while (!node->stack) {
      const auto edge = std::ranges::find_if(node->callers, [](const Edge& e) { return e.address.is_on_stack(); });
      if (edge == node->callers.end()) return std::nullopt;
      node = &nodes_[edge->node];
    }
    recent.store(node->path, std::memory_order_release);
    return node->stack;
  }

  void add(uint64_t root, std::vector<ReturnAddress> addresses, StackId stack) {
    const std::lock_guard lock(mutex_);
    if (nodes_.size() > kMostCachedFrames) {
      roots_.clear();
      nodes_.clear();
    }
    if (!roots_.contains(root)) roots_.emplace(root, new_node());
    size_t node = roots_.at(root);
    for (const ReturnAddress& address : addresses) node = caller(node, address);
    nodes_[node].stack = stack;
    frames_in_paths_ += addresses.size();
    if (frames_in_paths_ <= kMostCachedFrames)
      nodes_[node].path = &paths_.emplace_back(Path{root, stack, std::move(addresses)});
  }

 private:
  struct Edge {
    ReturnAddress address;
    size_t node;
  };
  struct Node {
    std::vector<Edge> callers;
    std::optional<StackId> stack;  // These two are set at the outermost frame.
    const Path* path = nullptr;
  };

  size_t new_node() {
    nodes_.emplace_back();
    return nodes_.size() - 1;
  }

  size_t caller(size_t node, const ReturnAddress& address) {
    for (const Edge& edge : nodes_[node].callers) {
      if (edge.address == address) return edge.node;
    }
    const size_t added = new_node();
    nodes_[node].callers.push_back({address, added});
    return added;
  }

  std::array<std::atomic<const Path*>, kRecentPaths> recent_{};
  std::mutex mutex_;
  std::unordered_map<uint64_t, size_t> roots_;
  std::vector<Node> nodes_;
  std::deque<Path> paths_;  // Never freed, since any thread may be reading one.
  size_t frames_in_paths_ = 0;
};

struct UnwoundFrame {
  uintptr_t address;
  std::optional<ReturnAddress> saved;  // Where the callee keeps that address, if it is in the usual place.
};

#if defined(__aarch64__)
// A frame with no record could hide a different caller.
constexpr size_t kMostUnsavedFrames = 0;

// A callee saves the link register in its frame record, wherever in its frame x29 points.
class ReturnSlots {
 public:
  std::optional<ReturnAddress> next(_Unwind_Context* caller) {
    const uintptr_t record = std::exchange(frame_pointer_, _Unwind_GetGR(caller, kFramePointer));
    const uintptr_t bottom = std::exchange(stack_pointer_, _Unwind_GetCFA(caller));
    // Code built without frame pointers has anything in x29, and a signal's frame may span two stacks.
    if (record < bottom || record >= stack_pointer_ || stack_pointer_ - bottom > kLargestFrame) return std::nullopt;
    const uintptr_t* const slot = reinterpret_cast<const uintptr_t*>(record) + 1;
    if ((*slot & kAddressBits) != _Unwind_GetIP(caller)) return std::nullopt;
    return ReturnAddress{slot, *slot};
  }

 private:
  static constexpr int kFramePointer = 29;
  static constexpr uintptr_t kLargestFrame = 1U << 20U;
  static constexpr uintptr_t kAddressBits = (uintptr_t{1} << 48U) - 1;  // Pointer authentication signs the rest.

  uintptr_t frame_pointer_ = 0;  // Both are the callee's.
  uintptr_t stack_pointer_ = 0;
};
#else
// A signal's frame keeps its address elsewhere, and is known by its neighbours.
constexpr size_t kMostUnsavedFrames = 1;

// On x86-64 a call pushes its return address just below the caller's stack pointer.
struct ReturnSlots {
  static std::optional<ReturnAddress> next(_Unwind_Context* caller) {
    const ReturnAddress saved{reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(caller)) - 1, _Unwind_GetIP(caller)};
    return saved.is_on_stack() ? std::optional(saved) : std::nullopt;
  }
};
#endif

// The frames that lie above `floor`.
std::vector<UnwoundFrame> unwind(const void* floor) {
  struct Walk {
    uintptr_t floor;
    ReturnSlots slots;
    std::vector<UnwoundFrame> frames;
  } walk{.floor = reinterpret_cast<uintptr_t>(floor)};
  walk.frames.reserve(kMostFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        Walk& state = *static_cast<Walk*>(argument);
        const uintptr_t address = _Unwind_GetIP(context);
        if (address == 0) return _URC_END_OF_STACK;
        // NOLINTNEXTLINE(readability-static-accessed-through-instance): it has state on Arm.
        const std::optional<ReturnAddress> saved = state.slots.next(context);
        if (_Unwind_GetCFA(context) > state.floor) state.frames.push_back({address, saved});
        return state.frames.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return std::move(walk.frames);
}

std::optional<LoadedModule> module_at(uintptr_t address) {
  std::optional<LoadedModule> found;
  for_each_module([&](const LoadedModule& module) {
    if (!found && module.contains(address)) found = module;
  });
  return found;
}

// Gives no module for code that was generated at run time.
records::HostFrame locate(uintptr_t address) {
  static const auto* const program = [] {
    std::error_code ignored;
    return new std::filesystem::path(std::filesystem::read_symlink("/proc/self/exe", ignored));
  }();
  const std::optional<LoadedModule> module = module_at(address);
  if (!module) return {};
  std::error_code ignored;
  const auto path = module->path().empty() ? *program : std::filesystem::absolute(module->path(), ignored);
  return {.module = path.string(), .offset = address - module->bias()};
}

bool is_launch_machinery(const records::HostFrame& frame) {
  static const auto* const own_module = new std::string(locate(reinterpret_cast<uintptr_t>(&locate)).module);
  const std::string name = std::filesystem::path(frame.module).filename().string();
  return frame.module == *own_module || name.starts_with("libcuda.so") || name.starts_with("libsanitizer-public");
}

std::vector<records::HostFrame> describe(std::span<const UnwoundFrame> unwound) {
  std::vector<records::HostFrame> frames;
  for (const UnwoundFrame& caller : unwound) {
    records::HostFrame frame = locate(caller.address);
    if (frame.module.empty() || (frames.empty() && is_launch_machinery(frame))) continue;
    frames.push_back(std::move(frame));
  }
  return frames;
}

}  // namespace

[[gnu::noinline]] StackId capture_native_stack(uint64_t hint, const void* boundary) {
  static auto* const known = new KnownStacks;
  const void* const floor = __builtin_frame_address(0);
  const uint64_t root = Fingerprint().add(floor).add(pthread_self()).add(boundary).value();
  if (const std::optional<StackId> stack = known->find(root, hint)) return *stack;

  std::vector<UnwoundFrame> frames = unwind(floor);
  if (const std::optional<LoadedModule> module = module_at(reinterpret_cast<uintptr_t>(boundary))) {
    const auto last = std::ranges::find_if(frames, [&](const UnwoundFrame& f) { return module->contains(f.address); });
    if (last != frames.end()) frames.erase(std::next(last), frames.end());
  }
  Fingerprint key;
  std::vector<ReturnAddress> addresses;
  for (const UnwoundFrame& frame : frames) {
    key.add(frame.address);
    if (frame.saved) addresses.push_back(*frame.saved);
  }
  std::optional<StackId> stack = host_table().find_stack(key.value());
  if (!stack) stack = host_table().add_stack(key.value(), describe(frames));
  if (frames.size() - addresses.size() <= kMostUnsavedFrames && !addresses.empty())
    known->add(root, std::move(addresses), *stack);
  return *stack;
}

std::vector<std::vector<uintptr_t>> return_addresses_between(const void* boundary) {
  const std::optional<LoadedModule> module = module_at(reinterpret_cast<uintptr_t>(boundary));
  std::vector<std::vector<uintptr_t>> stretches(1);
  for (const UnwoundFrame& frame : unwind(nullptr)) {
    if (!module || !module->contains(frame.address)) {
      stretches.back().push_back(frame.address);
    } else if (!stretches.back().empty()) {
      stretches.emplace_back();
    }
  }
  return stretches;
}

}  // namespace nanscope::host_stack
