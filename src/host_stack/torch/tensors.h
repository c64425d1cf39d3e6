// Asks the program which tensors it has on the device, and what its models and optimisers call them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nanscope::host_stack {

// It has at least one element.
struct Tensor {
  std::string name;  // May be empty.
  uint64_t address = 0;
  uint64_t element_bytes = 1;
  std::vector<uint64_t> shape;
  std::vector<uint64_t> strides;  // In elements.
};

// Whether this thread could wait for a list: PyTorch is running, and the thread does not hold the GIL.
bool can_list_tensors();
// Python makes the list on a helper thread, which takes a tenth of a second or so. Empty if it is not done in time.
std::vector<Tensor> list_tensors();

}  // namespace nanscope::host_stack
