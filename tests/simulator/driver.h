// What the driver API's functions share.
#pragma once

#include <sanitizer.h>

#include "simulator/machine.h"

// The body of a driver call whose arguments a callback can read. Calls with none to show pass nullptr.
#define SIMULATOR_CALL(name, arguments, ...)                                            \
  static_cast<CUresult>(::nanscope::simulator::call_api(SANITIZER_CB_DOMAIN_DRIVER_API, \
                                                        SANITIZER_CBID_DRIVER_API_##name, arguments, __VA_ARGS__))

namespace nanscope::simulator {

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <class T, class Value>
CUresult answer(T* place, Value value) {
  if (place != nullptr) *place = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace nanscope::simulator
