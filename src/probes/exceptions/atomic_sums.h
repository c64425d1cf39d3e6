// Watches floating-point atomic adds, whose sums exist only in memory.
//
// Rounding absorbs a small addend, so only a large one can take a finite sum past the largest value: 16 in F16, and
// 2^103 in F32. A lane that has one reads the sum before and after its add. However many threads add at once, the one
// that makes the sum overflow reads a finite value and then an infinite one.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "probes/exceptions/classifiers.h"
#include "rewrite/observer.h"

namespace nanscope::probes {

// It reads registers that the atomic was the last to need, so it must come before every other observer.
class AtomicSums : public rewrite::Observer {
 public:
  using Sums = std::vector<std::pair<Site, SiteName>>;

  explicit AtomicSums(std::optional<Classifiers>& classifiers) : classifiers_(classifiers) {}

  void add(const Site& site, SiteName name) { sums_[site.instruction].emplace_back(site, name); }
  bool empty() const { return sums_.empty(); }
  // Its slots last from before the atomic to after it, so they lie past the bytes that all other pieces share.
  void keep_below(int shared_bytes) { shared_bytes_ = shared_bytes; }

  std::optional<int> stack_bytes() const override;
  void before(const rewrite::Spot& spot) override;
  void after(const rewrite::Spot& spot) override;

 private:
  std::optional<Classifiers>& classifiers_;  // Those of the section that is being written.
  std::map<rewrite::Index, Sums> sums_;
  int shared_bytes_ = 0;
};

}  // namespace nanscope::probes
