// One context's table of sums, and the words of the one kernel whose stores are hashed apart.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/twins/context.h"

namespace nanscope::repeat {

class Sums {
 public:
  // With the context's build mutex held, and the context current.
  explicit Sums(const std::shared_ptr<runtime::Context>& context);

  uint64_t table() const { return table_; }

  // These two wait for the context's work, and clear what they read. They give nothing once that has failed.
  std::vector<uint32_t> take(std::span<const uint32_t> grid_ids);
  std::vector<uint32_t> take_words(uint64_t address, size_t count);

 private:
  std::weak_ptr<runtime::Context> context_;
  uint64_t table_;
  CUstream stream_ = nullptr;
  bool is_spoilt_ = false;  // A kernel that was not waited for may add to any later launch's slot.
};

}  // namespace nanscope::repeat
