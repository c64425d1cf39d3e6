// The part of Tracker that judges poison which no arithmetic met: in a copy to the host, or before a kernel's death.
#include <boost/container_hash/hash.hpp>

#include "arithmetic/semantics.h"
#include "tracking/tracker.h"

namespace nanscope::tracking {
namespace {

using records::UnwrittenRecord;

constexpr size_t kMostUnwritten = 64;

records::LaunchContext context_or_none(const std::shared_ptr<const records::LaunchContext>& context) {
  return context ? *context : records::LaunchContext{};
}

}  // namespace

void Tracker::write_once(UnwrittenRecord record, const Stamp& reader, const Home& home) {
  const uint64_t key = boost::hash_value(std::tuple(record.what, reader.caller.place(), home.made_at));
  if (unwritten_.size() >= kMostUnwritten || !unwritten_.insert(key).second) return;
  record.kernel = reader.kernel ? reader.kernel->name() : "";
  record.launch = reader.launch;
  record.time_ns = records::now_ns();
  record.reader = context_or_none(reader.caller.context());
  record.allocation = context_or_none(host_stack::launch_context(home.made_at));
  record.allocation_bytes = home.allocation.size;
  writer_.write(records::pack(record));
}

// An integer -1 has the same bits. So it takes a buffer that nothing wrote, or one that holds floating-point results.
void Tracker::judge_poison(const Buffer& buffer, const Downloaded& download) {
  if (buffer.gaps.empty() || !download.look || !download.look->is_taken()) return;
  const Gap& gap = buffer.gaps.likeliest();
  const std::optional<arithmetic::Format> stored = buffer.format;
  const arithmetic::Format format = stored.value_or(arithmetic::Format::F32);
  const auto element_bytes = static_cast<uint64_t>(arithmetic::bits_of(format) / 8);
  const std::optional<PoisonRuns>& runs = download.look->poison.at(element_bytes >= sizeof(float) ? 1 : 0);
  if (!runs || element_bytes < 2 || !buffer.range.contains(download.range.address + runs->first)) return;
  const bool is_untouched = gap.cover == Gap::Cover::Not && memory_.last_blind_store < gap.home.made;
  if (!stored && !is_untouched) return;

  UnwrittenRecord record{.what = runs->is_regular ? UnwrittenRecord::What::Padding : UnwrittenRecord::What::ReachedHost,
                         .elements = runs->bytes / element_bytes,
                         .format = format};
  const auto is_own = [&](const Gap& one) { return one.home.made == buffer.made; };
  const auto own = std::ranges::find_if(buffer.gaps, is_own);
  const Gap& blamed = own != buffer.gaps.end() && own->cover == gap.cover ? *own : gap;
  if (is_own(blamed)) record.offset = (download.range.address + runs->first - buffer.range.address) / element_bytes;
  write_once(std::move(record), {.caller = download.caller}, blamed.home);
}

void Tracker::take_layout(const Activity& activity) {
  memory_.tick();
  const auto cover = [&](Range range) {
    for (Buffer* buffer : memory_.overlapping(range)) buffer->cover(range);
  };
  if (const auto* allocation = std::get_if<Allocated>(&activity)) memory_.allocate(*allocation);
  if (const auto* upload = std::get_if<Uploaded>(&activity)) cover(upload->range);
  if (const auto* copy = std::get_if<Copied>(&activity)) cover(copy->to);
  if (const auto* launch = std::get_if<Launched>(&activity)) {
    LaunchPointers pointers;
    pointers.resolve(*launch, memory_);
    pointers.pass_on_gaps();
  }
}

void Tracker::suspect_of_death(const Launched& launch, bool is_the_only_one) {
  const arithmetic::Footprint& footprint = launch.stamp.kernel->footprint();
  LaunchPointers pointers;
  pointers.resolve(launch, memory_);
  for (size_t load = 0; load < footprint.loads.size(); ++load) {
    for (const Pointed& pointed : pointers.of_load(load)) {
      const Gaps& gaps = pointed.buffer->gaps;
      if (!gaps.empty() && (gaps.likeliest().cover != Gap::Cover::ByKernel || is_the_only_one))
        write_once({.what = UnwrittenRecord::What::AtDeath}, launch.stamp, gaps.likeliest().home);
    }
  }
}

}  // namespace nanscope::tracking
