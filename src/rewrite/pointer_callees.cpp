#include "rewrite/pointer_callees.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "cubin/elf.h"
#include "cubin/pointer_targets.h"

namespace nanscope::rewrite {
namespace {

using cubin::FunctionId;

// By the longest run of characters that the names share, which is where a type or an operation is spelled.
size_t likeness(std::string_view name, std::string_view other) {
  size_t longest = 0;
  for (size_t at = 0; at + longest < name.size(); ++at) {
    while (at + longest < name.size() && other.find(name.substr(at, longest + 1)) != std::string_view::npos) ++longest;
  }
  return longest;
}

class Chooser {
 public:
  Chooser(const cubin::Cubin& cubin, FunctionId kernel, size_t budget_bytes)
      : cubin_(cubin), targets_(cubin), kernel_(kernel), bytes_left_(budget_bytes) {}

  CalleeChoice choose(const std::set<FunctionId>& known) && {
    include(kernel_);
    while (!candidates_.empty()) {
      const FunctionId callee = candidates_.begin()->second;
      candidates_.erase(candidates_.begin());
      if (known.contains(callee) || spend_on(callee)) include(callee);
    }
    CalleeChoice choice;
    for (const FunctionId caller : included_) {
      for (const FunctionId callee : targets_.of(caller)) {
        if (included_.contains(callee)) choice.callees[caller].push_back(callee);
      }
    }
    choice.left_out = std::ranges::count_if(considered_, [&](FunctionId id) { return !included_.contains(id); });
    return choice;
  }

 private:
  bool spend_on(FunctionId callee) {
    if (bytes_left_ == 0) return false;
    size_t bytes = 0;
    for (const FunctionId id : cubin_.call_graph(callee)) {
      if (!included_.contains(id)) bytes += cubin_.elf().contents(id).size();
    }
    const bool fits = bytes <= bytes_left_;
    bytes_left_ = fits ? bytes_left_ - bytes : 0;
    return fits;
  }

  void include(FunctionId function) {
    for (const FunctionId id : cubin_.call_graph(function)) {
      if (!included_.insert(id).second) continue;
      for (const FunctionId callee : targets_.of(id)) {
        if (!considered_.insert(callee).second) continue;
        candidates_.emplace(likeness(cubin_.name(callee), cubin_.name(kernel_)), callee);
      }
    }
  }

  const cubin::Cubin& cubin_;
  cubin::PointerTargets targets_;
  FunctionId kernel_;
  size_t bytes_left_;
  std::set<FunctionId> included_;
  std::set<FunctionId> considered_;
  std::set<std::pair<size_t, FunctionId>, std::greater<>> candidates_;  // The most alike first.
};

}  // namespace

CalleeChoice choose_pointer_callees(const cubin::Cubin& cubin, FunctionId kernel, const std::set<FunctionId>& known,
                                    size_t budget_bytes) {
  return Chooser(cubin, kernel, budget_bytes).choose(known);
}

}  // namespace nanscope::rewrite
