#include "tools/repeat/runtime/digest_log.h"

#include <set>
#include <utility>

#include "tools/repeat/store_hash.h"

namespace nanscope::repeat {

DigestLog::DigestLog(records::Writer& writer) : writer_(writer) { writer_.write(records::pack(DigestsRecord{})); }

void DigestLog::add(Digest digest, PlaceRecord::What what, uint64_t kernel, const host_stack::Caller& caller,
                    const std::function<PlaceRecord()>& describe, Outstanding outstanding) {
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = places_.try_emplace({what, kernel, caller.place()}, places_.size());
  if (is_new) {
    PlaceRecord record = describe ? describe() : PlaceRecord{};
    record.what = what;
    if (const auto context = caller.context()) record.context = *context;
    record.context.regions.clear();  // They differ from launch to launch.
    writer_.write(records::pack(record));
  }
  digest.place = place->second;
  entries_.push_back({std::move(digest), std::move(outstanding)});
}

// The driver's own kernels take grid ids too.
bool DigestLog::is_full() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size() >= SumTable::kSlots / 4;
}

void DigestLog::read_sums(std::vector<Entry>& entries, Sums& sums) {
  std::vector<Entry*> own;
  std::vector<uint32_t> grid_ids;
  std::vector<uint32_t> users(SumTable::kSlots);
  for (Entry& entry : entries) {
    if (entry.outstanding.sums.get() != &sums) continue;
    own.push_back(&entry);
    grid_ids.push_back(entry.outstanding.grid_id);
    ++users[grid_ids.back() % SumTable::kSlots];
  }
  const std::vector<uint32_t> results = sums.take(grid_ids);
  for (size_t number = 0; number < own.size(); ++number) {
    auto& [digest, outstanding] = *own[number];
    digest.is_known &= !results.empty() && users[outstanding.grid_id % SumTable::kSlots] == 1;
    if (digest.is_known) digest.results = results[number];
    if (outstanding.stores != 0) digest.each_store = sums.take_words(outstanding.each_store, outstanding.stores);
  }
}

void DigestLog::flush() {
  std::unique_lock lock(mutex_);
  std::vector<Entry> entries = std::exchange(entries_, {});
  lock.unlock();
  std::set<Sums*> tables;
  for (const Entry& entry : entries) tables.insert(entry.outstanding.sums.get());
  tables.erase(nullptr);
  for (Sums* sums : tables) read_sums(entries, *sums);
  DigestsRecord record;
  for (Entry& entry : entries) record.digests.push_back(std::move(entry.digest));
  if (!entries.empty()) writer_.write(records::pack(record));
}

}  // namespace nanscope::repeat
