// Every place on the host that has launched a kernel, each stored once and in bounded memory.
//
// A model's layers share their stacks and differ only in name, so a place is a few numbers that refer to shared parts.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "host_stack/host_stack.h"
#include "records/records.h"

namespace nanscope::host_stack {

enum class StackId : uint32_t { None = 0 };
enum class FusionId : uint32_t { None = 0 };

// A kernel that a compiler made from several of the user's operations.
struct Fusion {
  struct Operation {
    std::string_view name;
    StackId stack = StackId::None;
  };
  std::string_view name;
  std::vector<Operation> operations;
  StackId caller = StackId::None;  // Stands in when the launching thread has no Python frames.
};

// Its strings come from HostTable::keep.
struct Place {
  StackId stack = StackId::None;
  HostStackId forward = HostStackId::Unknown;
  FusionId fusion = FusionId::None;
  std::string_view framework_operator;
  std::string_view module_path;
  bool ignored = false;
};

// Thread-safe. Whatever no longer fits comes back as None, Unknown or empty.
class HostTable {
 public:
  static constexpr size_t kDefaultBytes = 64U << 20U;
  explicit HostTable(size_t bytes = kDefaultBytes) : bytes_left_(bytes) {}

  std::string_view keep(std::string_view text);

  // These give nothing when it is worth building the thing and adding it.
  std::optional<StackId> find_stack(uint64_t key) const;
  std::optional<HostStackId> find_place(uint64_t key) const;

  StackId add_stack(uint64_t key, const std::vector<records::HostFrame>& frames);
  StackId add_stack(const std::vector<records::HostFrame>& frames);
  FusionId add_fusion(Fusion fusion);
  HostStackId add_place(uint64_t key, const Place& place);

  std::shared_ptr<const records::LaunchContext> context(HostStackId launch, std::optional<HostStackId> graph_node);

 private:
  bool spend(size_t bytes);
  std::vector<records::HostFrame> frames(StackId stack) const;
  records::LaunchContext describe(HostStackId id) const;

  // Saves most launches the lock. Each word is a key whose low bits, which gave its index, hold its place instead.
  mutable std::array<std::atomic<uint64_t>, 1U << 14U> recent_places_{};

  mutable std::mutex mutex_;
  size_t bytes_left_;
  std::unordered_set<std::string> texts_;
  std::unordered_map<uint64_t, uint32_t> frame_ids_;
  std::vector<records::HostFrame> frames_;
  std::unordered_map<uint64_t, StackId> stack_ids_;
  std::vector<std::vector<uint32_t>> stacks_{1};
  std::vector<Fusion> fusions_{1};
  std::unordered_map<uint64_t, HostStackId> place_ids_;
  std::vector<Place> places_{1};
  // A flood has findings in every launch.
  std::map<std::pair<HostStackId, std::optional<HostStackId>>, std::shared_ptr<const records::LaunchContext>>
      recent_contexts_;
};

// The process's table. It is never destroyed, since kernels may be launched during exit.
HostTable& host_table();

}  // namespace nanscope::host_stack
