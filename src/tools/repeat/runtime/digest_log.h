// Keeps digests in the host's order until their launches have ended, and then writes them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "host_stack/caller.h"
#include "records/writer.h"
#include "tools/repeat/records.h"
#include "tools/repeat/runtime/sums.h"

namespace nanscope::repeat {

// Where on the device a launch leaves its hashes.
struct Outstanding {
  std::shared_ptr<Sums> sums;  // Null if there are none.
  uint32_t grid_id = 0;
  uint64_t each_store = 0;
  size_t stores = 0;
};

class DigestLog {
 public:
  explicit DigestLog(records::Writer& writer);

  // `kernel` is 0 for a copy or a fill. `describe` is called if the place is new. No driver calls.
  void add(Digest digest, PlaceRecord::What what, uint64_t kernel, const host_stack::Caller& caller,
           const std::function<PlaceRecord()>& describe = nullptr, Outstanding outstanding = {});
  // Whether slots would soon be used twice.
  bool is_full() const;
  // No launch may be under way.
  void flush();

 private:
  struct Entry {
    Digest digest;
    Outstanding outstanding;
  };

  static void read_sums(std::vector<Entry>& entries, Sums& sums);

  records::Writer& writer_;
  mutable std::mutex mutex_;
  std::map<std::tuple<PlaceRecord::What, uint64_t, uint64_t>, uint32_t> places_;
  std::vector<Entry> entries_;
};

}  // namespace nanscope::repeat
