#include "tools/ranges/runtime/counter_readback.h"

#include <algorithm>
#include <array>
#include <utility>

namespace nanscope::ranges {
namespace {

// Room for a stream's whole queue of launches, even with the 2,050 cells of F64.
constexpr size_t kRingBytes = size_t{16} << 20U;
constexpr unsigned kWarpsInBlock = 4;
constexpr unsigned kLanes = 32;
constexpr unsigned kCellsInWarp = 4;

// A warp takes four cells, which fill a sector of the cache, and reads eight stripes at a time. It stores each sum plus
// 1, so a word that is not 0 has arrived, and no fence is needed. The last block reads into the stripes' padding.
constexpr const char* kSumStripesName = "nanscope_sum_stripes";
constexpr const char* kSumStripes = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry nanscope_sum_stripes(.param .u64 stripes, .param .u64 sums, .param .u32 stripe_count,
                                     .param .u32 stripe_bytes, .param .u32 cell_count) {
  .reg .pred p;
  .reg .b32 thread, threads, lane, cell, cells, stripe, count, bytes, distance, low, high;
  .reg .b64 first, address, sum, part;
  mov.u32 thread, %tid.x; mov.u32 threads, %ntid.x; mov.u32 cell, %ctaid.x;
  mad.lo.u32 thread, cell, threads, thread;
  and.b32 lane, thread, 31;
  shr.u32 stripe, lane, 2;
  shr.u32 cell, thread, 5; and.b32 thread, thread, 3; mad.lo.u32 cell, cell, 4, thread;
  ld.param.u32 cells, [cell_count]; ld.param.u32 count, [stripe_count]; ld.param.u32 bytes, [stripe_bytes];
  ld.param.u64 first, [stripes];
  mad.wide.u32 first, cell, 8, first;
  mov.u64 sum, 0;
next_stripe:
  mad.wide.u32 address, stripe, bytes, first;
  ld.global.u64 part, [address];
  add.u64 sum, sum, part;
  add.u32 stripe, stripe, 8;
  setp.lt.u32 p, stripe, count;
  @p bra next_stripe;
  mov.u32 distance, 16;
next_distance:
  mov.b64 {low, high}, sum;
  shfl.sync.bfly.b32 low, low, distance, 31, -1;
  shfl.sync.bfly.b32 high, high, distance, 31, -1;
  mov.b64 part, {low, high};
  add.u64 sum, sum, part;
  shr.u32 distance, distance, 1;
  setp.ge.u32 p, distance, 4;
  @p bra next_distance;
  ld.param.u64 address, [sums];
  mad.wide.u32 address, cell, 8, address;
  add.u64 sum, sum, 1;
  setp.lt.u32 p, lane, 4;
  setp.lt.and.u32 p, cell, cells, p;
  @p st.volatile.global.u64 [address], sum;
  ret;
}
)";

bool has_arrived(std::span<uint64_t> sums) {
  return std::ranges::all_of(sums, [](uint64_t& sum) { return std::atomic_ref(sum).load() != 0; });
}

}  // namespace

CounterReadback::CounterReadback(CUcontext context)
    : context_(context),
      pages_(runtime::Pages::zeroed(kRingBytes)),
      ring_(reinterpret_cast<uint64_t*>(pages_.bytes().data()), kRingBytes / sizeof(uint64_t)) {
  constexpr std::string_view kLoad = "load the kernel that collects exponent counts";
  CUmodule module = nullptr;
  runtime::check(runtime::driver().cuModuleLoadData(&module, kSumStripes), kLoad);
  runtime::check(runtime::driver().cuModuleGetFunction(&sum_stripes_, module, kSumStripesName), kLoad);
  runtime::check(runtime::driver().cuFuncLoad(sum_stripes_), kLoad);
  runtime::check(runtime::driver().cuStreamCreate(&own_stream_, CU_STREAM_NON_BLOCKING), "create a stream");
  ring_address_ = runtime::share_with_device(pages_.bytes());
}

std::optional<size_t> CounterReadback::find_room(size_t words) const {
  if (requests_.empty()) return 0;
  const auto oldest = static_cast<size_t>(requests_.front().sums.data() - ring_.data());
  const auto end = static_cast<size_t>(requests_.back().sums.data() - ring_.data()) + requests_.back().sums.size();
  if (end <= oldest) return end + words <= oldest ? std::optional(end) : std::nullopt;
  if (end + words <= ring_.size()) return end;
  return words <= oldest ? std::optional<size_t>(0) : std::nullopt;
}

bool CounterReadback::request(const std::shared_ptr<ExponentCounters>& counters, uint64_t launch, CUstream stream) {
  auto cells = static_cast<uint32_t>(counters->read_back.size());
  std::unique_lock lock(mutex_);
  const std::optional<size_t> place = find_room(cells);
  counters->owed = !place;
  if (!place) return false;
  // It stays in the queue until it has arrived or is withdrawn.
  Request& request = requests_.emplace_back(Request{counters, launch, stream, ring_.subspan(*place, cells)});
  lock.unlock();

  Stripes stripes = counters->stripes;
  CUdeviceptr sums = ring_address_ + *place * sizeof(uint64_t);
  std::array<void*, 5> parameters{&stripes.address, &sums, &stripes.count, &stripes.bytes, &cells};
  const runtime::ContextScope scope(context_);
  const unsigned blocks = (cells - 1) / (kWarpsInBlock * kCellsInWarp) + 1;
  if (runtime::driver().cuLaunchKernel(sum_stripes_, blocks, 1, 1, kWarpsInBlock * kLanes, 1, 1, 0, stream,
                                       parameters.data(), nullptr) == CUDA_SUCCESS) {
    return true;
  }
  counters->owed = true;
  const std::scoped_lock again(mutex_);
  request.counters = nullptr;
  return false;
}

std::vector<Snapshot> CounterReadback::take() {
  std::vector<Snapshot> snapshots;
  std::vector<CUstream> held_up;
  const std::scoped_lock lock(mutex_);
  for (Request& request : requests_) {
    if (!request.counters || std::ranges::count(held_up, request.stream) != 0) continue;
    if (!has_arrived(request.sums)) {
      held_up.push_back(request.stream);
      continue;
    }
    Snapshot& snapshot = snapshots.emplace_back(Snapshot{std::move(request.counters), request.launch, {}});
    snapshot.cells.resize(request.sums.size());
    for (size_t cell = 0; cell < request.sums.size(); ++cell) {
      uint64_t& known = snapshot.counters->read_back[cell];
      snapshot.cells[cell] = std::max(std::exchange(request.sums[cell], 0) - 1, known) - known;
      known += snapshot.cells[cell];
    }
  }
  while (!requests_.empty() && !requests_.front().counters) requests_.pop_front();
  return snapshots;
}

bool CounterReadback::is_waiting() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(requests_, [](const Request& request) { return request.counters != nullptr; });
}

}  // namespace nanscope::ranges
