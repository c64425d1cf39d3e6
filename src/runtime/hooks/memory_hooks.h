// Allocations, copies, fills and waits, as the Sanitizer API announces them.
#pragma once

#include <sanitizer.h>

#include <span>
#include <utility>

namespace nanscope::runtime {

class MemoryWatch;

std::span<const std::pair<Sanitizer_CallbackDomain, Sanitizer_CallbackId>> memory_callbacks();

// A driver call that copies between host and device.
struct CopyingCall {
  Sanitizer_CallbackId id = 0;
  CUstream default_stream = nullptr;  // What a null stream means to it.
};

std::span<const CopyingCall> copy_calls();

// It passes over callbacks that are not about memory.
void on_memory_callback(MemoryWatch& memory, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                        const void* data);

bool is_memory_node(const Sanitizer_GraphNodeLaunchData& node);

}  // namespace nanscope::runtime
