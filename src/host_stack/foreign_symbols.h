// Finds Python's and PyTorch's functions in the process, so that we link to neither.
#pragma once

#include <dlfcn.h>

#include <cstring>

namespace nanscope::host_stack {

template <class T>
bool bind_symbol(T*& pointer, const char* name, void* library = RTLD_DEFAULT) {
  pointer = reinterpret_cast<T*>(dlsym(library, name));
  return pointer != nullptr;
}

// A field of a structure whose header we cannot include.
template <class T>
T field_at(const void* base, size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(base) + offset, sizeof(T));
  return value;
}

}  // namespace nanscope::host_stack
