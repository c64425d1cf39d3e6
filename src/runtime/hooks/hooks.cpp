#include "runtime/hooks/hooks.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ranges>
#include <string>
#include <utility>

#include "runtime/hooks/api_hooks.h"
#include "runtime/hooks/memory_hooks.h"
#include "runtime/hooks/sanitizer.h"
#include "support/error.h"
#include "support/guest.h"

namespace nanscope::runtime {
namespace {

constinit thread_local bool in_own_calls = false;
// A forked child cannot use CUDA, but may try to. The channels and the record file are still its parent's.
bool in_forked_child = false;

using Handlers = std::vector<std::function<void(const ApiCall&)>>;
// Never destroyed, like the session.
auto& driver_handlers = *new std::array<Handlers, std::max<size_t>(SANITIZER_CBID_DRIVER_API_SIZE, later_calls::kEnd)>;
auto& runtime_handlers = *new std::array<Handlers, SANITIZER_CBID_RUNTIME_API_SIZE>;

Handlers& handlers_for(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id) {
  return domain == SANITIZER_CB_DOMAIN_DRIVER_API ? driver_handlers.at(id) : runtime_handlers.at(id);
}

// These come under the driver's lock, also from inside our own calls. So do others, which we did not ask for.
void on_resource(Session& session, Sanitizer_CallbackId id, const void* data) {
  if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const Sanitizer_ResourceModuleData*>(data);
    if (loading_twin() || module.pCubin == nullptr) return;
    session.registry.add_module(module.context, module.module, module.library,
                                std::as_bytes(std::span(module.pCubin, module.cubinSize)));
  } else if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    session.registry.remove_module(static_cast<const Sanitizer_ResourceModuleData*>(data)->module);
  } else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_FINISHED) {
    const auto context =
        session.registry.remove_context(static_cast<const Sanitizer_ResourceContextData*>(data)->context);
    if (context && context->has_channel()) session.collector.remove(context->feed());
  }
}

Grid grid_of(const Sanitizer_LaunchData& launch, CUgraphNode node) {
  return {.function = launch.function,
          .name = launch.functionName,
          .id = static_cast<uint32_t>(launch.gridId),
          .node = node,
          .blocks = {launch.gridDim_x, launch.gridDim_y, launch.gridDim_z},
          .threads = {launch.blockDim_x, launch.blockDim_y, launch.blockDim_z}};
}

void dispatch(Session& session, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void* data) {
  if (domain == SANITIZER_CB_DOMAIN_GRAPHS && Launcher::knows_nodes()) return;
  // A module that we load lazily on the program's behalf brings the program's variables.
  const bool is_programs = !in_own_calls || (domain == SANITIZER_CB_DOMAIN_RESOURCE && !loading_twin());
  if (session.memory != nullptr && is_programs) on_memory_callback(*session.memory, domain, id, data);
  if (domain == SANITIZER_CB_DOMAIN_RESOURCE) {
    on_resource(session, id, data);
  } else if (in_own_calls) {
    return;
  } else if (domain == SANITIZER_CB_DOMAIN_LAUNCH && id == SANITIZER_CBID_LAUNCH_BEGIN) {
    session.launcher.start(grid_of(*static_cast<const Sanitizer_LaunchData*>(data), nullptr));
  } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS && id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN) {
    const auto& node = *static_cast<const Sanitizer_GraphNodeLaunchData*>(data);
    if (node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL && node.isGraphUpload == 0) {
      session.launcher.start(grid_of(node.launchData, node.node));
    } else if (session.memory != nullptr && is_memory_node(node)) {
      Launcher::note_memory_node(
          [&session, domain, id, node] { on_memory_callback(*session.memory, domain, id, &node); });
    }
  } else if (domain == SANITIZER_CB_DOMAIN_DRIVER_API || domain == SANITIZER_CB_DOMAIN_RUNTIME_API) {
    const OwnCalls own;
    const ApiCall call{session, *static_cast<const Sanitizer_CallbackData*>(data)};
    const Handlers& handlers = handlers_for(domain, id);
    for (const auto& handle : handlers) handle(call);
    if (!handlers.empty() && call.failed()) session.failures.note_result(call.data.context, call.result());
  }
}

void on_callback(void* user_data, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void* data) noexcept {
  if (in_forked_child) return;
  const GuestScope guest;
  Session& session = *static_cast<Session*>(user_data);
  const int program_errno = errno;
  try {
    try {
      dispatch(session, domain, id, data);
    } catch (const std::exception& error) {
      session.collector.report(records::Problem::Other, error.what());
    }
  } catch (...) {  // There is not even memory for a message.
  }
  errno = program_errno;
}

void check_sanitizer(SanitizerResult result) {
  if (result == SANITIZER_SUCCESS) return;
  if (result == SANITIZER_ERROR_MAX_LIMIT_REACHED) throw Error("another CUDA tool is attached, and only one can be");
  const char* text = nullptr;
  sanitizer().result_string(result, &text);
  throw Error("NVIDIA's Sanitizer API refused to attach: {}", text != nullptr ? text : "unknown error");
}

}  // namespace

std::vector<ApiHook> Extension::hooks() { return {}; }

OwnCalls::OwnCalls() : nested_(std::exchange(in_own_calls, true)) {}

OwnCalls::~OwnCalls() { in_own_calls = nested_; }

void set_own_calls(bool are_own) { in_own_calls = are_own; }

void install_hooks(Session& session) {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  check_sanitizer(sanitizer().subscribe(&subscriber, on_callback, &session));
  pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
  const auto enable = [&](Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id) {
    return sanitizer().enable_callback(1, subscriber, domain, id);
  };
  session.launcher.node_announcements().use([subscriber](bool is_wanted) {
    sanitizer().enable_callback(is_wanted ? 1 : 0, subscriber, SANITIZER_CB_DOMAIN_GRAPHS,
                                SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN);
  });
  try {
    check_sanitizer(enable(SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED));
    check_sanitizer(enable(SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING));
    check_sanitizer(enable(SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_FINISHED));
    check_sanitizer(enable(SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN));
    check_sanitizer(enable(SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN));
    for (const auto& [domain, id] : memory_callbacks()) {
      if (session.memory != nullptr) check_sanitizer(enable(domain, id));
    }
    std::vector<std::vector<ApiHook>> lists{launch_hooks(), graph_hooks(), symbol_hooks()};
    for (const auto& extension : session.extensions) lists.push_back(extension->hooks());
    for (const ApiHook& hook : lists | std::views::join) handlers_for(hook.domain, hook.id).push_back(hook.handle);
    // An older driver lacks some of these calls.
    for (const ApiHook& hook : lists | std::views::join) enable(hook.domain, hook.id);
  } catch (...) {
    sanitizer().unsubscribe(subscriber);
    throw;
  }
}

std::optional<uint64_t> function_address(CUmodule module, std::string_view name) {
  uint64_t address = 0;
  uint64_t size = 0;
  const auto result = sanitizer().function_address_and_size(module, std::string(name).c_str(), &address, &size);
  if (result != SANITIZER_SUCCESS) return {};
  return address;
}

}  // namespace nanscope::runtime
