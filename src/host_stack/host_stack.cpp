#include "host_stack/host_stack.h"

#include <pthread.h>

#include <atomic>

#include "host_stack/fingerprint.h"
#include "host_stack/ignoring.h"
#include "host_stack/loaded_modules.h"
#include "host_stack/native_stack.h"
#include "host_stack/python/frames.h"
#include "host_stack/python/fusions.h"
#include "host_stack/table.h"
#include "host_stack/torch/allocator.h"
#include "host_stack/torch/autograd.h"
#include "host_stack/torch/module_names.h"
#include "host_stack/torch/operators.h"

namespace nanscope::host_stack {
namespace {

// A forked child, such as a data loader's worker, runs operators but cannot use CUDA. Our locks may be stuck there.
bool is_forked_child = false;

HostStackId locate_forward_operator() noexcept;

void look_for_frameworks() {
  static std::atomic<uint64_t> seen = 0;
  const uint64_t loaded = modules_loaded();
  if (seen.exchange(loaded) == loaded) return;
  Python::look_again();
  follow_torch(locate_forward_operator);
  follow_torch_allocator();
}

std::string join(const ModulePath& path) {
  std::string text(path.known);
  if (!text.empty() && !path.unlisted.empty()) text += '.';
  return text.append(path.unlisted);
}

// Where a thread is, as far as can be told cheaply.
struct Position {
  const PythonFrame* frame = nullptr;
  StackId native_stack = StackId::None;
  ModulePath module;
  std::optional<AutogradNode> node;
  bool ignored = false;
  Fingerprint key;
};

Position position(uint64_t kernel = 0) {
  Position at{.node = current_autograd_node()};
  const Python* python = Python::get();
  at.frame = python != nullptr ? python->current_frame() : nullptr;
  at.ignored = is_ignoring(at.node || (python != nullptr && at.frame == nullptr));
  if (at.ignored) at.key.add(std::string_view("ignored"));
  if (at.frame != nullptr) {
    const PythonStackSummary summary = python->summarise(at.frame);
    at.module = module_path({summary.modules.data(), summary.modules.size()});
    at.key.add(summary.key).add(static_cast<const void*>(at.module.known.data())).add(at.module.unlisted);
    // A module that is called during backward is a checkpoint running its forward again.
    if (!summary.modules.empty()) at.node.reset();
  } else if (!at.node || at.node->forward == HostStackId::Unknown) {
    at.native_stack = capture_native_stack(kernel);
    at.key.add(static_cast<uint64_t>(at.native_stack));
  }
  if (at.node) at.key.add(static_cast<const void*>(at.node->type)).add(static_cast<uint64_t>(at.node->forward));
  return at;
}

HostStackId add_place(const Position& at, FusionId fusion, std::string_view framework_operator) {
  look_for_frameworks();  // One that was imported after CUDA started launches from new places.
  HostTable& table = host_table();
  Place place{.stack = at.native_stack,
              .forward = at.node ? at.node->forward : HostStackId::Unknown,
              .fusion = fusion,
              .framework_operator = table.keep(framework_operator),
              .module_path = table.keep(join(at.module)),
              .ignored = at.ignored};
  if (at.frame != nullptr) {
    const std::vector<records::HostFrame> frames = Python::get()->describe(at.frame);
    place.stack = table.add_stack(frames);
    if (fusion == FusionId::None) place.fusion = fusion_launched_from(frames);
  }
  return table.add_place(at.key.value(), place);
}

HostStackId locate_launch(const LaunchedKernel& kernel) {
  Position at = position(kernel.key);
  const FusionId fusion = fusion_of(kernel);
  at.key.add(static_cast<uint64_t>(fusion));
  // One line may call several operators. They may share a kernel, and even the depth of their C++ frames.
  const bool is_named_by_node = at.node && at.node->has_name();
  if (!is_named_by_node) at.key.add(static_cast<uint64_t>(stack_of_torch_operator(at.key.value() + kernel.key)));
  if (const std::optional<HostStackId> known = host_table().find_place(at.key.value())) return *known;
  return add_place(at, fusion, is_named_by_node ? at.node->name() : current_torch_operator());
}

HostStackId locate_forward_operator() noexcept try {
  if (is_forked_child) return HostStackId::Unknown;
  const Position at = position();
  // A gradient of a gradient goes back to the same forward line.
  if (at.node && at.node->forward != HostStackId::Unknown) return at.node->forward;
  const std::optional<HostStackId> known = host_table().find_place(at.key.value());
  return known ? *known : add_place(at, FusionId::None, {});
} catch (const std::exception&) {
  return HostStackId::Unknown;
}

std::optional<HostStackId> locate_in_python(size_t most_frames) {
  const Python* python = Python::get();
  const PythonFrame* frame = python != nullptr ? python->current_frame() : nullptr;
  if (frame == nullptr) return std::nullopt;
  HostTable& table = host_table();
  const uint64_t key = Fingerprint().add(most_frames).add(python->summarise(frame, most_frames).key).value();
  if (const std::optional<HostStackId> known = table.find_place(key)) return known;
  return table.add_place(key, {.stack = table.add_stack(python->describe(frame, most_frames))});
}

HostStackId locate_in_native_code() {
  const StackId stack = capture_native_stack(0);
  const uint64_t key = Fingerprint().add(std::string_view("bare")).add(static_cast<uint64_t>(stack)).value();
  const std::optional<HostStackId> known = host_table().find_place(key);
  return known ? *known : host_table().add_place(key, {.stack = stack});
}

}  // namespace

void start_host_stacks() noexcept try {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  look_for_frameworks();
} catch (const std::exception&) {  // Launches will have C++ stacks only.
}

HostStackId capture_host_stack(const LaunchedKernel& kernel) noexcept try {
  return is_forked_child ? HostStackId::Unknown : locate_launch(kernel);
} catch (const std::exception&) {
  return HostStackId::Unknown;
}

HostStackId capture_bare_stack() noexcept try {
  const std::optional<HostStackId> in_python = locate_in_python(Python::kMostFrames);
  return in_python ? *in_python : locate_in_native_code();
} catch (const std::exception&) {
  return HostStackId::Unknown;
}

HostStackId capture_python_line() noexcept try {
  return locate_in_python(1).value_or(HostStackId::Unknown);
} catch (const std::exception&) {
  return HostStackId::Unknown;
}

std::shared_ptr<const records::LaunchContext> launch_context(HostStackId launch) noexcept try {
  return host_table().context(launch, std::nullopt);
} catch (const std::exception&) {
  return nullptr;
}

std::shared_ptr<const records::LaunchContext> launch_context(HostStackId replay, HostStackId node) noexcept try {
  return host_table().context(replay, node);
} catch (const std::exception&) {
  return nullptr;
}

}  // namespace nanscope::host_stack
