// Allocations, copies, fills and waits, as the Sanitizer API announces them.
#pragma once

#include <sanitizer.h>

#include <span>
#include <utility>

namespace nanscope::runtime {

class MemoryWatch;

std::span<const std::pair<Sanitizer_CallbackDomain, Sanitizer_CallbackId>> memory_callbacks();
// The driver calls that copy between host and device.
std::span<const Sanitizer_CallbackId> copy_calls();
// What a null stream means to one of those.
CUstream default_stream_of_copy(Sanitizer_CallbackId call);

// It passes over callbacks that are not about memory.
void on_memory_callback(MemoryWatch& memory, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                        const void* data);

bool is_memory_node(const Sanitizer_GraphNodeLaunchData& node);

}  // namespace nanscope::runtime
