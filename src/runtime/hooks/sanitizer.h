// The entry points of NVIDIA's Sanitizer API. Its library must suit the driver, so it is chosen at run time.
#pragma once

#include <sanitizer.h>

namespace nanscope::runtime {

struct Sanitizer {
  decltype(&sanitizerSubscribe) subscribe = nullptr;
  decltype(&sanitizerUnsubscribe) unsubscribe = nullptr;
  decltype(&sanitizerEnableCallback) enable_callback = nullptr;
  decltype(&sanitizerGetResultString) result_string = nullptr;
  decltype(&sanitizerGetFunctionPcAndSize) function_address_and_size = nullptr;
};

// The first call throws Error if the driver is unusable, or the library for it is missing.
const Sanitizer& sanitizer();

}  // namespace nanscope::runtime
