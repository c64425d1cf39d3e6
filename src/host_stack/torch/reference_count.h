// Gives back a reference to a c10::intrusive_ptr_target, for which PyTorch exports no function.
//
// That takes a write into its object, and a wrong one would corrupt the program. So nothing is written until PyTorch's
// own code has been seen to count there: each new reference must raise that word by exactly one.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace nanscope::host_stack {

class IntrusiveCount {
 public:
  // `retain` takes one more reference to `object`, through PyTorch. Returns false, having written nothing, if the count
  // is not where we expect it.
  bool release(void* object, void (*retain)()) {
    const std::atomic_ref count(*reinterpret_cast<uint32_t*>(static_cast<char*>(object) + kOffset));
    uint32_t held = 1;
    for (uint32_t in_a_row = 0; !is_confirmed_; ++held) {
      if (held > kMostProbes) return false;
      const uint32_t before = count;
      retain();
      // Another thread may take a reference meanwhile, so one miss proves nothing.
      in_a_row = before > held && count == before + 1 ? in_a_row + 1 : 0;
      if (in_a_row == kProbesToConfirm) is_confirmed_ = true;
    }
    count -= held;
    return true;
  }

 private:
  static constexpr size_t kOffset = sizeof(void*);  // After the vtable pointer.
  static constexpr uint32_t kProbesToConfirm = 3;
  static constexpr uint32_t kMostProbes = 16;

  std::atomic<bool> is_confirmed_ = false;
};

}  // namespace nanscope::host_stack
