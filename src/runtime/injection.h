// The runtime's life in a process.
#pragma once

#include <chrono>
#include <functional>
#include <string_view>

#include "runtime/extension.h"
#include "settings/settings.h"

namespace nanscope::runtime {

// Starts the session, once, with the extensions that the tools make.
// After any failure the program runs unchecked, and the user is told.
void attach(const std::function<Settings()>& read_settings, const std::vector<ExtensionMaker>& tools) noexcept;

// Null before `attach`, and in a forked child.
Session* attached_session();

// At exit, a kernel that hangs must not keep the process alive.
constexpr std::chrono::seconds kTimeoutAtExit{2};

// Then it judges what they have left in memory. Records a gap for each context that is still busy afterwards.
// `occasion` ends its message: "the program ended".
void wait_for_kernels(Session& own, std::chrono::seconds timeout, std::string_view occasion);

// For a process that is about to end without its exit handlers. Nothing is recorded afterwards.
void finish_suddenly() noexcept;

}  // namespace nanscope::runtime
