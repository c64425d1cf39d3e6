// What following values needs to know of one kernel, or of one of its twins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "arithmetic/footprint.h"
#include "records/reader.h"
#include "records/site_groups.h"

namespace nanscope::tracking {

struct Parameter {
  size_t offset = 0;
  size_t size = 0;
};

// Those words of a launch's arguments that its kernel may use as pointers.
using Arguments = boost::container::small_vector<uint64_t, 4>;

// Library kernels whose names tell what their code does not.
enum class Purpose : uint8_t {
  Other,
  ChecksGradients,  // A loss scaler's test for overflows.
  UpdatesScale,
  PicksIndex,  // Such as argmax, which tests for NaN only to give its index as the answer.
  SkipsNans,
};

class StrandCache;

class KernelFacts {
 public:
  // `stores` is TwinPlan::describe_stores. `sites` is where the twin's table lies in the record file.
  KernelFacts(arithmetic::Footprint footprint, records::KernelRecord stores, std::span<const Parameter> parameters,
              std::optional<records::KernelEntry> sites,
              std::shared_ptr<const records::SiteGroups> site_groups = nullptr);
  // For a kernel whose code was not read: it may copy from any argument to any other.
  KernelFacts(std::string name, std::span<const Parameter> parameters);

  // From a pointer to each argument, or from all of them in one buffer.
  Arguments gather(const void* const* arguments) const;
  Arguments gather(std::span<const std::byte> packed) const;
  // 0 unless that parameter is among the gathered.
  uint64_t parameter(const Arguments& arguments, size_t number) const;

  const std::string& name() const { return stores_.name; }
  uint64_t name_hash() const { return name_hash_; }
  Purpose purpose() const { return purpose_; }
  bool is_opaque() const { return is_opaque_; }
  // Its pointers' words are positions in Arguments.
  const arithmetic::Footprint& footprint() const { return footprint_; }
  const records::KernelRecord& stores() const { return stores_; }
  const std::optional<records::KernelEntry>& sites() const { return sites_; }
  // Null unless it is a flood twin that has some.
  const records::SiteGroups* site_groups() const { return site_groups_.get(); }

  // Only the tracker uses it. It is made at the kernel's first event.
  mutable std::shared_ptr<StrandCache> strands;

 private:
  struct Word {
    uint32_t parameter = 0;
    uint32_t offset = 0;  // In that parameter.
    uint32_t packed_offset = 0;
  };

  void find_words(std::span<const Parameter> parameters);

  arithmetic::Footprint footprint_;
  records::KernelRecord stores_;
  std::optional<records::KernelEntry> sites_;
  std::shared_ptr<const records::SiteGroups> site_groups_;
  uint64_t name_hash_;
  Purpose purpose_;
  bool is_opaque_ = false;
  std::vector<Word> words_;
};

}  // namespace nanscope::tracking
