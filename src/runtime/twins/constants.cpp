#include "runtime/twins/constants.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace nanscope::runtime {
namespace {

constexpr size_t kMostCurrentStreams = 64;

// One handle names every thread's default stream.
const void* identity_of(CUstream stream) {
  static thread_local const char this_thread = 0;
  return stream == CU_STREAM_PER_THREAD ? static_cast<const void*>(&this_thread) : stream;
}

}  // namespace

void SymbolWatch::note_exposed(CUdeviceptr address) {
  const std::scoped_lock lock(mutex_);
  if (exposed_.insert(address).second) ++version_;
}

void SymbolWatch::note_all_exposed() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(all_exposed_, true)) ++version_;
}

bool SymbolWatch::any_exposed(std::span<const CUdeviceptr> addresses) const {
  const std::scoped_lock lock(mutex_);
  return all_exposed_ ||
         std::ranges::any_of(addresses, [&](CUdeviceptr address) { return exposed_.contains(address); });
}

ConstantMirror::ConstantMirror(std::span<const cubin::ConstantSymbol> symbols, CUmodule original, CUmodule twin,
                               Context& context, const SymbolWatch& watch)
    : context_(context), watch_(watch) {
  for (const cubin::ConstantSymbol& symbol : symbols) {
    // What the driver will not name, the program cannot change.
    const std::optional<CUdeviceptr> from = variable_address(original, symbol.name);
    if (!from) continue;
    const std::optional<CUdeviceptr> to = variable_address(twin, symbol.name);
    if (!to) throw Error("its twin lacks the __constant__ variable {}", symbol.name);
    const Copy copy{.to = *to, .from = *from, .size = symbol.size};
    addresses_.push_back(copy.from);
    copies_.push_back(copy);
    copy_as_one_ &= copy.to - copy.from == copies_.front().to - copies_.front().from;
  }
}

void ConstantMirror::refresh(CUstream stream) {
  const std::scoped_lock lock(mutex_);
  if (const uint64_t version = watch_.version(); version != version_) {
    version_ = version;
    exposed_ = exposed();
    current_streams_.clear();
  }
  const void* identity = identity_of(stream);
  if (std::ranges::find(current_streams_, identity) != current_streams_.end() || is_capturing(stream)) return;
  // While a write is still on its way in another stream, this copy may miss it.
  const bool is_final = !exposed_ && context_.symbol_writes().all_reached();
  copy(stream);
  if (current_streams_.size() == kMostCurrentStreams) current_streams_.clear();
  if (is_final) current_streams_.push_back(identity);
}

void ConstantMirror::copy(CUstream stream) {
  if (copy_as_one_ && copies_.size() > 1) {
    const Copy& first = copies_.front();
    const size_t size = copies_.back().from + copies_.back().size - first.from;
    copy_as_one_ = driver().cuMemcpyDtoDAsync(first.to, first.from, size, stream) == CUDA_SUCCESS;
    if (copy_as_one_) return;
  }
  for (const Copy& copy : copies_) {
    check(driver().cuMemcpyDtoDAsync(copy.to, copy.from, copy.size, stream), "copy its __constant__ data");
  }
}

}  // namespace nanscope::runtime
