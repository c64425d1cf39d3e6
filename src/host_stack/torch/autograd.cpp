// Backward runs on a thread with no frames of the user's. But every autograd node has a sequence number, counted on the
// thread that made it. So we note where each number is drawn, and look that up when the node runs. Watching launches
// alone would not do: `expand` launches nothing, and its gradient is a sum that can overflow.
//
// PyTorch's own way to observe, a RecordFunction callback, slows every nested operator: 17% of a training step that is
// bound by the host. Instead we stand between its libraries and the one function that draws a number.
#include "host_stack/torch/autograd.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <typeinfo>

#include <boost/core/demangle.hpp>

#include "host_stack/fingerprint.h"
#include "host_stack/foreign_symbols.h"
#include "host_stack/torch/reference_count.h"

namespace nanscope::host_stack {
namespace {

constexpr const char* kDrawNumber = "_ZN2at15sequence_number17get_and_incrementEv";

// Where each of the last million nodes was made. Lock-free.
class NodeOrigins {
 public:
  HostStackId find(uint64_t thread, uint64_t number) {
    const uint64_t entry = slot(thread, number).load(std::memory_order_relaxed);
    return entry >> 32U == tag(thread, number) ? static_cast<HostStackId>(entry) : HostStackId::Unknown;
  }

  void set(uint64_t thread, uint64_t number, HostStackId place) {
    slot(thread, number).store(tag(thread, number) << 32U | static_cast<uint32_t>(place), std::memory_order_relaxed);
  }

 private:
  static uint64_t tag(uint64_t thread, uint64_t number) { return Fingerprint().add(thread).add(number).value() >> 32U; }

  std::atomic<uint64_t>& slot(uint64_t thread, uint64_t number) {
    return slots_[(Fingerprint().add(thread).value() + number) % slots_.size()];
  }

  std::array<std::atomic<uint64_t>, 1U << 20U> slots_;
};

// What get_current_node returns: a std::shared_ptr, or in newer versions a c10::intrusive_ptr, which is one word.
// Having a destructor, this travels by hidden pointer as they do.
struct NodeReference {
  std::array<void*, 2> words;
  ~NodeReference() {}
};

// torch::autograd::Node has a vtable pointer, the base class of its kind of reference, and then these.
struct NodeFields {
  int64_t sequence_number;  // -1 for AccumulateGrad.
  uint64_t topological_number;
  bool has_parent;
  uint64_t thread;
};
constexpr size_t kFieldsAfterSharedBase = 24;
constexpr size_t kFieldsAfterIntrusiveBase = 16;

struct Torch {
  uint64_t (*draw_number)();
  uint64_t (*thread_id)();
  NodeReference (*current_node)();
  bool has_shared_nodes;
};

Torch torch;
HostStackId (*locate_thread)() noexcept;
std::atomic<bool> following = false;
NodeOrigins origins;  // Untouched pages cost nothing.

uint64_t draw_number() noexcept {
  const uint64_t number = torch.draw_number();
  origins.set(torch.thread_id(), number, locate_thread());
  return number;
}

bool nodes_are_intrusive(void* library) {
  const std::type_info* node = nullptr;
  if (!bind_symbol(node, "_ZTIN5torch8autograd4NodeE", library) || typeid(*node) != typeid(abi::__si_class_type_info)) {
    return false;
  }
  const std::string_view base = static_cast<const abi::__si_class_type_info*>(node)->__base_type->name();
  return base == "N3c1020intrusive_ptr_targetE";
}

// The engine holds two references to a running node, so ours is never the last, nor one that concerns Python.
// Returns false if the reference cannot be given back. The node then lives on, which is all the harm done.
bool release(NodeReference& reference) {
  if (torch.has_shared_nodes) {  // Its layout is the standard library's, and the class's own symbols have said so.
    std::destroy_at(reinterpret_cast<std::shared_ptr<void>*>(reference.words.data()));
    return true;
  }
  static IntrusiveCount count;
  return count.release(reference.words[0], [] { torch.current_node(); });
}

}  // namespace

std::string AutogradNode::name() const {
  // Node::name() may take the GIL. The class is called the same.
  const std::string demangled = boost::core::demangle(type);
  std::string_view name = demangled;
  for (const std::string_view prefix : {"torch::autograd::", "generated::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name);
}

void start_following_autograd(void* library, HostStackId (*locate)() noexcept) {
  if (!bind_symbol(torch.draw_number, kDrawNumber, library) ||
      !bind_symbol(torch.thread_id, "_ZN2at14RecordFunction15currentThreadIdEv", library) ||
      !bind_symbol(torch.current_node, "_ZN5torch8autograd16get_current_nodeEv", library)) {
    return;
  }
  torch.has_shared_nodes = dlsym(library, "_ZTSSt23enable_shared_from_thisIN5torch8autograd4NodeEE") != nullptr;
  if (!torch.has_shared_nodes && !nodes_are_intrusive(library)) return;
  locate_thread = locate;
  following = true;
}

void follow_autograd_in(const LoadedModule& library) {
  if (following) library.redirect(kDrawNumber, reinterpret_cast<void*>(draw_number));
}

std::optional<AutogradNode> current_autograd_node() {
  if (!following.load(std::memory_order_acquire)) return std::nullopt;
  NodeReference reference = torch.current_node();
  const void* node = reference.words[0];
  if (node == nullptr) return std::nullopt;
  const auto fields =
      field_at<NodeFields>(node, torch.has_shared_nodes ? kFieldsAfterSharedBase : kFieldsAfterIntrusiveBase);
  const char* type = field_at<const std::type_info* const*>(node, 0)[-1]->name();
  if (!release(reference)) {
    following = false;
    return std::nullopt;
  }

  // AccumulateGrad has no forward of its own. It runs as soon as its gradient has been computed.
  constinit thread_local HostStackId latest = HostStackId::Unknown;
  if (fields.sequence_number >= 0) latest = origins.find(fields.thread, fields.sequence_number);
  return AutogradNode{.type = type, .forward = latest};
}

}  // namespace nanscope::host_stack
