// A feature beside the exception checks, such as exponent ranges or a trace: how it takes part in a process's life.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/twins/kernel.h"
#include "tracking/activities.h"

namespace nanscope::runtime {

struct ApiHook;
struct Grid;
struct Session;

// Any of the program's threads may call these, several at once. Those that may not call the driver say so.
class Extension {
 public:
  virtual ~Extension() = default;

  // More calls to follow. They run after the runtime's own hooks for the same call.
  virtual std::vector<ApiHook> hooks();

  // How long a first launch may wait for running kernels, if the extension makes kernels slow.
  virtual std::chrono::seconds first_launch_timeout() const { return {}; }

  // The next six run under the context's build mutex, with the context current. An Error leaves the kernel unchecked.
  // At the first launch of any kernel of a module whose image is known.
  virtual void first_launch_in_module(const Kernel& /*kernel*/) {}
  virtual std::optional<std::string_view> reason_to_skip_kernel(const Kernel& /*kernel*/) { return std::nullopt; }
  // Whether a kernel may be rewritten again, to take in more of the functions that it calls through pointers.
  virtual bool allows_more_twins() const { return true; }
  // A new one for each twin, or null.
  virtual std::shared_ptr<probes::AddOn> make_add_on(Kernel& /*kernel*/) { return nullptr; }
  // Just before the twin is written, if the add-on found something to observe. The kernel's module has its line table.
  virtual void bind(Kernel& /*kernel*/, const probes::TwinPlan& /*plan*/, probes::AddOn& /*add_on*/) {}
  // Before a kernel's first launch, whether or not it has a twin. Its module has its cubin.
  virtual void first_launch(Kernel& /*kernel*/) {}

  // `launch` counts from 1 in the process. It is asked before a launch, and as a graph's node starts: no driver calls.
  virtual std::optional<std::string_view> reason_to_skip_launch(const Kernel& /*kernel*/, uint64_t /*launch*/) {
    return std::nullopt;
  }
  // Around a launch call, whose stream may be under capture, and around a graph's replay, for which `kernel` is null.
  virtual void enter_launch(Kernel* /*kernel*/, CUstream /*stream*/) {}
  virtual void exit_launch(Kernel* /*kernel*/, CUstream /*stream*/, bool /*started*/) {}
  // Between those two, for each grid. `kernel` is null if it is unknown. No driver calls.
  virtual void start(const Grid& /*grid*/, uint64_t /*launch*/, Kernel* /*kernel*/, bool /*runs_twin*/) {}
  // After `start`, for a known kernel of a run that follows memory: its caller and its pointers. No driver calls.
  virtual void launched(const Grid& /*grid*/, const Kernel& /*kernel*/, tracking::Launched& /*launch*/,
                        bool /*runs_twin*/) {}
  // If not, `start` may come for only one node of a replay, and `reason_to_skip_launch` for none.
  virtual bool needs_each_node() const { return true; }

  // Every few milliseconds, and after the program has waited for the device. One call at a time, and no driver calls.
  // Returns whether there was work.
  virtual bool collect() { return false; }
  // Among the exit handlers, after the last kernels, while the driver still works.
  virtual void before_exit() {}
  // After the last `collect`, and before the last records. No driver calls.
  virtual void finish() {}
};

using Extensions = std::vector<std::unique_ptr<Extension>>;

// Gives null if the settings do not ask for the feature. An Error leaves the process unchecked.
using ExtensionMaker = std::function<std::unique_ptr<Extension>(Session&)>;
}  // namespace nanscope::runtime
