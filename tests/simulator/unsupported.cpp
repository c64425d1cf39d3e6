// The injected library wants every function of its table. Those that no other file defines say "not supported".
#include "runtime/cuda/driver.h"

#define SIMULATOR_QUOTE(name) #name
#define SIMULATOR_UNSUPPORTED(name)                                       \
  [[gnu::weak]] CUresult unsupported_##name() asm(SIMULATOR_QUOTE(name)); \
  CUresult unsupported_##name() { return CUDA_ERROR_NOT_SUPPORTED; }
NANSCOPE_DRIVER_FUNCTIONS(SIMULATOR_UNSUPPORTED)
