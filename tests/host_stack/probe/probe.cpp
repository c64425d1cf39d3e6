// Stands where the injected library would, so that tests can "launch" from C++ or Python with no GPU.
#include "host_stack/probe/probe.h"

#include <chrono>
#include <cstdlib>
#include <semaphore>
#include <string>

#include "host_stack/host_stack.h"
#include "host_stack/loaded_modules.h"

using nanscope::host_stack::HostStackId;

namespace {

std::binary_semaphore launcher_ready{0};
std::binary_semaphore launch_awaited{0};
std::binary_semaphore launch_ended{0};

thread_local uint32_t latest_allocation = 0;

int launch_and_allocate(void** memory, size_t alignment, size_t size) {
  latest_allocation = probe_launch();
  return posix_memalign(memory, alignment, size);
}

}  // namespace

void probe_start() { nanscope::host_stack::start_host_stacks(); }

uint32_t probe_launch(const char* kernel, uint64_t key) {
  return static_cast<uint32_t>(nanscope::host_stack::capture_host_stack({.key = key, .name = kernel}));
}

const char* probe_describe(uint32_t launch) {
  thread_local std::string text;
  text.clear();
  const auto context = nanscope::host_stack::launch_context(static_cast<HostStackId>(launch));
  if (!context) return text.c_str();
  const auto add = [](const std::string& label, const auto& frames) {
    for (const auto& frame : frames) {
      text += label + '\t' + frame.module + frame.file + '\t' + std::to_string(frame.offset + frame.line) + '\t' +
              frame.function + '\n';
    }
  };
  text = context->framework_operator + '\n' + context->module_path + '\n';
  add("stack", context->stack);
  add("forward", context->forward_stack);
  for (const auto& operation : context->fused) add(operation.name, operation.stack);
  return text.c_str();
}

void probe_launch_on_allocation() {
  nanscope::host_stack::for_each_module([](const nanscope::host_stack::LoadedModule& module) {
    if (module.path().ends_with("/libc10.so")) {
      module.redirect("posix_memalign", reinterpret_cast<void*>(launch_and_allocate));
    }
  });
}

uint32_t probe_latest_allocation() { return latest_allocation; }

uint32_t probe_launch_when_awaited() {
  launcher_ready.release();
  launch_awaited.acquire();
  const uint32_t launch = probe_launch();
  launch_ended.release();
  return launch;
}

void probe_wait_for_launcher() { launcher_ready.acquire(); }

int probe_wait_for_launch() {
  launch_awaited.release();
  return launch_ended.try_acquire_for(std::chrono::seconds(10)) ? 1 : 0;
}
