// Leads from an autograd node that is running to the place where it was made.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host_stack/host_stack.h"
#include "host_stack/loaded_modules.h"

namespace nanscope::host_stack {

struct AutogradNode {
  const char* type = nullptr;  // Its mangled C++ class.
  HostStackId forward = HostStackId::Unknown;

  // Not if its backward is written in Python.
  bool has_name() const { return std::string_view(type) != "N5torch8autograd6PyNodeE"; }
  // Such as "SqrtBackward0".
  std::string name() const;
};

// `torch` is a handle of libtorch_cpu.so. `locate` says where a thread is, and is called whenever one makes a node.
// Does nothing if PyTorch's nodes are of a kind that we do not know.
void start_following_autograd(void* torch, HostStackId (*locate)() noexcept);
// Call for each library that may make nodes, once following has started.
void follow_autograd_in(const LoadedModule& library);

// The node that this thread is running.
std::optional<AutogradNode> current_autograd_node();

}  // namespace nanscope::host_stack
