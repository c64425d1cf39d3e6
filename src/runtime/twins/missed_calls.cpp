#include "runtime/twins/missed_calls.h"

#include <algorithm>
#include <atomic>

#include "records/missed_calls.h"

namespace nanscope::runtime {
namespace {

records::MissedCalls& contents_of(const Pages& page) {
  return *reinterpret_cast<records::MissedCalls*>(page.bytes().data());
}

uint32_t launches_in(const Pages& page) { return std::atomic_ref(contents_of(page).launches).load(); }

}  // namespace

uint32_t launches_with_missed_calls(const Twin& twin) {
  return twin.missed_calls ? launches_in(*twin.missed_calls) : 0;
}

std::set<uint64_t> missed_pointers(const Twin& twin) {
  std::set<uint64_t> pointers;
  for (uint64_t& pointer : contents_of(*twin.missed_calls).pointers) pointers.insert(std::atomic_ref(pointer).load());
  pointers.erase(0);
  return pointers;
}

void MissedCallWatch::watch(const Kernel& kernel, const Twin& twin) {
  std::call_once(joined_, [&] { collector_.add(*this); });
  const std::scoped_lock lock(mutex_);
  watched_.push_back({.kernel = kernel.name, .page = twin.missed_calls});
}

bool MissedCallWatch::collect() {
  const std::scoped_lock lock(mutex_);
  for (Watched& watched : watched_) {
    const uint32_t launches = launches_in(*watched.page);
    if (launches <= watched.counted) continue;
    // Launches that overlap can be counted more than once. Nothing else takes from this tally.
    const uint64_t moved = std::min<uint64_t>(launches - watched.counted, coverage_.checked());
    coverage_.unchecked(watched.kernel, "it called a function through a pointer, and that function ran unchecked") +=
        moved;
    coverage_.checked() -= moved;
    watched.counted = launches;
  }
  return false;
}

}  // namespace nanscope::runtime
