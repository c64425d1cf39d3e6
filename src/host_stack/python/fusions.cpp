#include "host_stack/python/fusions.h"

#include <atomic>
#include <span>

#include "host_stack/fingerprint.h"

namespace nanscope::host_stack {

// python/nanscope/_runtime.py mirrors these three.
struct DescribedFrame {
  const char* file;
  const char* function;
  uint32_t line;
};
struct DescribedStack {
  const DescribedFrame* frames;
  size_t size;
};
struct DescribedOperation {
  const char* name;
  DescribedStack stack;
};

namespace {

constexpr size_t kMostKernels = 1U << 18U;

struct Fusions {
  std::mutex mutex;
  std::unordered_map<uint64_t, FusionId> by_line;
  // Names repeat between XLA's programs. A kernel takes the newest description of its name at its first launch.
  std::unordered_map<uint64_t, std::vector<FusionId>> unclaimed_by_name;
  std::unordered_map<uint64_t, FusionId> by_kernel;
};

std::atomic<bool> any_named = false;

Fusions& fusions() {
  static auto* const instance = new Fusions;
  return *instance;
}

uint64_t line_key(std::string_view file, uint32_t line) { return Fingerprint().add(file).add(line).value(); }
uint64_t name_key(std::string_view name) { return Fingerprint().add(name).value(); }

StackId add_stack(const DescribedStack& stack) {
  std::vector<records::HostFrame> frames;
  for (const DescribedFrame& frame : std::span(stack.frames, stack.size)) {
    frames.push_back({.file = frame.file, .line = frame.line, .function = frame.function});
  }
  return host_table().add_stack(frames);
}

FusionId add_fusion(std::string_view name, std::span<const DescribedOperation> operations, StackId caller) {
  Fusion fusion{.name = host_table().keep(name), .caller = caller};
  for (const DescribedOperation& operation : operations) {
    fusion.operations.push_back({host_table().keep(operation.name), add_stack(operation.stack)});
  }
  return host_table().add_fusion(std::move(fusion));
}

}  // namespace

FusionId fusion_launched_from(const std::vector<records::HostFrame>& stack) {
  Fusions& all = fusions();
  const std::lock_guard lock(all.mutex);
  for (const records::HostFrame& frame : stack) {
    const auto found = all.by_line.find(line_key(frame.file, frame.line));
    if (found != all.by_line.end()) return found->second;
  }
  return FusionId::None;
}

FusionId fusion_of(const LaunchedKernel& kernel) {
  if (!any_named.load(std::memory_order_relaxed) || kernel.name.empty()) return FusionId::None;
  Fusions& all = fusions();
  const std::lock_guard lock(all.mutex);
  if (const auto found = all.by_kernel.find(kernel.key); found != all.by_kernel.end()) return found->second;
  const auto unclaimed = all.unclaimed_by_name.find(name_key(kernel.name));
  if (unclaimed == all.unclaimed_by_name.end() || all.by_kernel.size() >= kMostKernels) return FusionId::None;
  FusionId fusion = FusionId::None;
  if (!unclaimed->second.empty()) {
    fusion = unclaimed->second.back();
    unclaimed->second.pop_back();
  }
  return all.by_kernel[kernel.key] = fusion;
}

// These two return whether the description was kept.
extern "C" [[gnu::visibility("default")]] bool nanscope_describe_line(const char* file, uint32_t line,
                                                                      const DescribedOperation* operations,
                                                                      size_t size) noexcept try {
  const FusionId fusion = add_fusion({}, {operations, size}, StackId::None);
  if (fusion == FusionId::None) return false;
  const std::lock_guard lock(fusions().mutex);
  fusions().by_line[line_key(file, line)] = fusion;
  return true;
} catch (const std::exception&) {
  return false;
}

extern "C" [[gnu::visibility("default")]] bool nanscope_describe_kernel(const char* kernel, const char* fusion_name,
                                                                        const DescribedOperation* operations,
                                                                        size_t size,
                                                                        const DescribedStack* caller) noexcept try {
  const FusionId fusion = add_fusion(fusion_name, {operations, size}, add_stack(*caller));
  if (fusion == FusionId::None) return false;
  const std::lock_guard lock(fusions().mutex);
  fusions().unclaimed_by_name[name_key(kernel)].push_back(fusion);
  any_named = true;
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace nanscope::host_stack
