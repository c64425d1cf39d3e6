// From a kernel to its twin: the one entry point that the runtime and `nanscope inspect` share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "arithmetic/footprint.h"
#include "cubin/line_table.h"
#include "cubin/twin.h"
#include "records/site_groups.h"
#include "records/site_table.h"
#include "rewrite/pointer_callees.h"

namespace nanscope::probes {

class AddOn;

struct Options {
  bool check_exceptions = true;
  bool subnormals = false;
  bool supplied_infinities = false;  // Also infinities that are loaded or literal, which are only ever notes.
  bool memory = false;
  bool flow = false;
  bool chain_ends = false;  // Watches only where values end: in memory, or in an instruction that swallows a NaN.
  // Skips the checks of a stretch of code whose inputs are too tame for an exception. Tests turn it off to compare.
  bool screen = true;
  // Set for a flood twin, which sees all that another does, but is fast where NaNs are many. These sites have had many.
  std::optional<std::set<uint32_t>> flooded_sites;
  std::set<uint32_t> sites_with_nans;  // For a flood twin, those that have had any. They may be put in groups.
  bool verify = false;                 // Runs the verifier on the result. A failure is an Error.
  // Functions behind pointers: those that the kernel has been seen to call, and the room for the others.
  std::set<cubin::FunctionId> known_callees;
  size_t callee_budget_bytes = rewrite::kCalleeBudgetBytes;
  bool reads_missed_calls = false;  // Someone does, so a callee that is left out is no gap until it runs.
};

// Device addresses that the inserted code uses.
struct Bindings {
  uint64_t channel = 0;        // records::Channel
  uint64_t channel_state = 0;  // records::ChannelState
  uint64_t counters = 0;       // TwinPlan::counter_bytes() of zeroed memory.
  uint32_t first_site = 0;
  std::optional<uint64_t> constant_bank;  // The generic address of the original's __constant__ data, if it has any.
  cubin::OriginalAddresses original;
  uint64_t missed_calls = 0;  // records::MissedCalls, if TwinPlan::calls_through_pointers().
  std::shared_ptr<const records::SiteGroups> site_groups;  // From TwinPlan::group_sites.
  bool has_wanted_shared_memory = false;                   // See TwinPlan::wanted_shared_bytes.
};

// A twin's counters start with those of its sites.
size_t site_counter_bytes(uint32_t sites);
// In a flood twin records::PublishedSites follow, up to this one, which is for its groups.
uint32_t word_of_groups(uint32_t sites);

// A kernel, analysed. The cubin must outlive it. Throws Error, with the reason, for a kernel that cannot be rewritten.
class TwinPlan {
 public:
  TwinPlan(const cubin::Cubin& cubin, cubin::FunctionId kernel, const Options& options,
           std::vector<std::shared_ptr<AddOn>> add_ons = {});
  TwinPlan(TwinPlan&&) noexcept;
  TwinPlan& operator=(TwinPlan&&) noexcept;
  ~TwinPlan();

  const Options& options() const;
  // If not, the original kernel is as good as a twin.
  bool inserts_anything() const;
  // The add-ons that found something to observe.
  const std::vector<std::shared_ptr<AddOn>>& add_ons() const;
  // If not 0, the twin may be built a second time, with so much more shared memory.
  uint32_t wanted_shared_bytes() const;
  const rewrite::Program& program() const;
  uint32_t site_count() const;
  size_t counter_bytes() const;
  // Why the twin would still leave something unchecked, such as a launch from the device. Empty if it would not.
  const std::vector<std::string>& gaps() const;
  // If so, only a run can tell whether each call stays within the twin.
  bool calls_through_pointers() const;
  // If so, the twin's copy of the __constant__ data must be kept equal to the original's.
  bool reads_constant_data() const;

  records::KernelRecord describe(const cubin::LineTable& lines, uint32_t first_site) const;
  // `table` is from `describe`. Null if there are none. Whoever reads the twin's events must complete them with these.
  std::shared_ptr<const records::SiteGroups> group_sites(const records::KernelRecord& table) const;
  // Empty without the exception checks.
  const arithmetic::Footprint& footprint() const;
  // A table with one site for each of the footprint's stores.
  records::KernelRecord describe_stores(const cubin::LineTable& lines) const;
  std::vector<std::byte> build_twin(const Bindings& bindings) const;

 private:
  struct Analysis;
  std::unique_ptr<Analysis> analysis_;
};

}  // namespace nanscope::probes
