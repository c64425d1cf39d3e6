#include "host_stack/table.h"

#include <utility>

#include "host_stack/fingerprint.h"

namespace nanscope::host_stack {
namespace {

constexpr size_t kEntryOverhead = 64;  // A hash node, its bucket and the allocator's headers.
constexpr size_t kRecentContexts = 256;
constexpr uint64_t kPlaceMask = (1U << 20U) - 1;
static_assert(HostTable::kDefaultBytes / (sizeof(Place) + kEntryOverhead) < kPlaceMask);

template <class Id>
size_t index(Id id) {
  return static_cast<size_t>(id);
}

uint64_t key_of(const records::HostFrame& frame) {
  return Fingerprint().add(frame.module).add(frame.offset).add(frame.file).add(frame.line).add(frame.function).value();
}

}  // namespace

bool HostTable::spend(size_t bytes) {
  bytes += kEntryOverhead;
  bytes_left_ = bytes < bytes_left_ ? bytes_left_ - bytes : 0;
  return bytes_left_ != 0;
}

std::string_view HostTable::keep(std::string_view text) {
  if (text.empty()) return {};
  std::string owned(text);
  const std::lock_guard lock(mutex_);
  if (const auto found = texts_.find(owned); found != texts_.end()) return *found;
  if (!spend(text.size())) return {};
  return *texts_.insert(std::move(owned)).first;
}

std::optional<StackId> HostTable::find_stack(uint64_t key) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = stack_ids_.find(key); found != stack_ids_.end()) return found->second;
  return bytes_left_ == 0 ? std::optional(StackId::None) : std::nullopt;
}

std::optional<HostStackId> HostTable::find_place(uint64_t key) const {
  std::atomic<uint64_t>& recent = recent_places_[key % recent_places_.size()];
  if (const uint64_t word = recent.load(std::memory_order_relaxed); word != 0 && (word ^ key) <= kPlaceMask) {
    return static_cast<HostStackId>(word & kPlaceMask);
  }
  const std::lock_guard lock(mutex_);
  if (const auto found = place_ids_.find(key); found != place_ids_.end()) {
    recent.store((key & ~kPlaceMask) | index(found->second), std::memory_order_relaxed);
    return found->second;
  }
  return bytes_left_ == 0 ? std::optional(HostStackId::Unknown) : std::nullopt;
}

StackId HostTable::add_stack(uint64_t key, const std::vector<records::HostFrame>& frames) {
  if (frames.empty()) return StackId::None;
  const std::lock_guard lock(mutex_);
  if (const auto found = stack_ids_.find(key); found != stack_ids_.end()) return found->second;
  if (!spend(frames.size() * sizeof(uint32_t) + kEntryOverhead)) return StackId::None;

  std::vector<uint32_t> stack;
  stack.reserve(frames.size());
  for (const records::HostFrame& frame : frames) {
    const uint64_t frame_key = key_of(frame);
    if (!frame_ids_.contains(frame_key)) {
      if (!spend(sizeof frame + frame.module.size() + frame.file.size() + frame.function.size())) return StackId::None;
      frames_.push_back(frame);
      frame_ids_.emplace(frame_key, frames_.size() - 1);
    }
    stack.push_back(frame_ids_.at(frame_key));
  }
  stacks_.push_back(std::move(stack));
  return stack_ids_[key] = static_cast<StackId>(stacks_.size() - 1);
}

StackId HostTable::add_stack(const std::vector<records::HostFrame>& frames) {
  Fingerprint key;
  for (const records::HostFrame& frame : frames) key.add(key_of(frame));
  return add_stack(key.value(), frames);
}

FusionId HostTable::add_fusion(Fusion fusion) {
  const std::lock_guard lock(mutex_);
  if (!spend(sizeof fusion + fusion.operations.size() * sizeof(Fusion::Operation))) return FusionId::None;
  fusions_.push_back(std::move(fusion));
  return static_cast<FusionId>(fusions_.size() - 1);
}

HostStackId HostTable::add_place(uint64_t key, const Place& place) {
  const std::lock_guard lock(mutex_);
  if (const auto found = place_ids_.find(key); found != place_ids_.end()) return found->second;
  if (!spend(sizeof place)) return HostStackId::Unknown;
  places_.push_back(place);
  return place_ids_[key] = static_cast<HostStackId>(places_.size() - 1);
}

std::vector<records::HostFrame> HostTable::frames(StackId stack) const {
  std::vector<records::HostFrame> result;
  for (const uint32_t frame : stacks_.at(index(stack))) result.push_back(frames_[frame]);
  return result;
}

records::LaunchContext HostTable::describe(HostStackId id) const {
  const Place& place = places_.at(index(id));
  const Place& forward = places_.at(index(place.forward));
  const Fusion& fusion = fusions_.at(index(place.fusion));

  records::LaunchContext context;
  context.stack = frames(place.stack);
  context.forward_stack = frames(forward.stack);
  context.framework_operator = fusion.name.empty() ? place.framework_operator : fusion.name;
  context.module_path = place.forward == HostStackId::Unknown ? place.module_path : forward.module_path;
  if (fusion.caller != StackId::None && (context.stack.empty() || context.stack.front().file.empty())) {
    context.stack = frames(fusion.caller);
  }
  for (const Fusion::Operation& operation : fusion.operations) {
    context.fused.push_back({.name = std::string(operation.name), .stack = frames(operation.stack)});
  }
  return context;
}

std::shared_ptr<const records::LaunchContext> HostTable::context(HostStackId launch,
                                                                 std::optional<HostStackId> graph_node) {
  if (launch == HostStackId::Unknown && graph_node.value_or(launch) == HostStackId::Unknown) return nullptr;
  const std::lock_guard lock(mutex_);
  if (const auto found = recent_contexts_.find({launch, graph_node}); found != recent_contexts_.end())
    return found->second;

  records::LaunchContext context = describe(graph_node.value_or(launch));
  if (graph_node) context.capture_stack = std::exchange(context.stack, frames(places_.at(index(launch)).stack));
  // A graph that was captured during an ignored warm-up must not stay ignored, so only its replay counts.
  context.ignored = places_.at(index(launch)).ignored;
  if (recent_contexts_.size() == kRecentContexts) recent_contexts_.clear();
  return recent_contexts_[{launch, graph_node}] = std::make_shared<const records::LaunchContext>(std::move(context));
}

HostTable& host_table() {
  static auto* const table = new HostTable;
  return *table;
}

}  // namespace nanscope::host_stack
