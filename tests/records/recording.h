// Writes the records of an imagined run, site by site and event by event.
#pragma once

#include <bit>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "records/writer.h"

namespace nanscope::test {

using arithmetic::Format;
using arithmetic::Operation;
using arithmetic::Role;
using arithmetic::Source;
using arithmetic::Space;
using records::ExceptionClass;

inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Each call adds an FP32 site at a source line (0 for none), fed by the sites in `from`, and returns its number.
class KernelSketch {
 public:
  using Inputs = std::vector<uint32_t>;

  KernelSketch(std::string name, uint32_t first_site, std::string file = "/src/kernel.cu") : file_(std::move(file)) {
    record = {.name = std::move(name), .sm = {90}, .first_site = first_site};
  }

  uint32_t birth(Operation operation, size_t arguments, uint32_t line, const Inputs& from = {}) {
    return add({.role = Role::Birth, .operation = operation}, arguments, line, from);
  }
  uint32_t underflow(Operation operation, bool flushes, uint32_t line, const Inputs& from = {}) {
    return add({.role = Role::Underflow, .operation = operation, .flushes = flushes}, 2, line, from);
  }
  uint32_t entry(Source source, uint32_t line, const Inputs& from = {}) {
    return add({.role = Role::Entry, .operation = Operation::Load, .source = source}, 1, line, from);
  }
  uint32_t swallow(uint32_t line, const Inputs& from) {
    return add({.role = Role::Swallow, .operation = Operation::Compare}, 2, line, from);
  }
  uint32_t select(uint32_t line, const Inputs& from) {
    return add({.role = Role::Select, .operation = Operation::Move}, 2, line, from);
  }
  uint32_t store(uint32_t line, const Inputs& from, Space space = Space::Global) {
    return add({.role = Role::Store, .operation = Operation::Store, .space = space}, 1, line, from);
  }
  // After all the sites.
  void bulk_store(uint32_t from) {
    record.flow.unwatched_stores.push_back(record.flow.successors.size());
    record.flow.successors[from - record.first_site].push_back(record.flow.successors.size());
    record.flow.successors.emplace_back();
  }

  uint32_t add(records::SiteRecord site, size_t arguments, uint32_t line, const Inputs& from) {
    const auto number = static_cast<uint32_t>(record.sites.size());
    site.arguments.resize(arguments);
    site.word = {.low = 0x3f80000003007423, .high = 0x000fc80000000805};  // FFMA R0, R3, -R5, 1
    site.offset = number * sass::kWordBytes;
    site.stack = number;
    record.sites.push_back(site);
    record.stacks.emplace_back();
    if (line != 0) record.stacks.back().push_back({file_, line, record.name});
    record.flow.successors.emplace_back();
    for (const uint32_t input : from) record.flow.successors[input - record.first_site].push_back(number);
    return record.first_site + number;
  }

  records::SiteRecord& operator[](uint32_t site) { return record.sites[site - record.first_site]; }

  records::KernelRecord record;

 private:
  std::string file_;
};

inline records::EventRecord event(uint64_t launch, uint32_t site, ExceptionClass sighting,
                                  const std::vector<float>& arguments = {}, uint32_t count = 1) {
  records::EventRecord record{.launch = launch, .time_ns = records::now_ns()};
  static uint32_t sequence = 0;
  record.event.sequence = ++sequence;
  record.event.counter = site * records::kExceptionClasses + static_cast<uint32_t>(sighting);
  record.event.count = count;
  for (size_t i = 0; i < arguments.size(); ++i) record.event.arguments.at(i) = std::bit_cast<uint32_t>(arguments[i]);
  return record;
}

inline records::HostFrame python(std::string file, uint32_t line) {
  return {.file = std::move(file), .line = line, .function = "step"};
}

class Recording : public records::Writer {
 public:
  using Writer::Writer;

  void see(uint64_t launch, uint32_t site, ExceptionClass sighting, const std::vector<float>& arguments = {},
           uint32_t count = 1) {
    const records::EventRecord record = event(launch, site, sighting, arguments, count);
    write({&record, 1});
  }
  void launched(uint64_t launch, records::LaunchContext context) {
    write(records::LaunchRecord{launch, 0, std::make_shared<records::LaunchContext>(std::move(context))});
  }
  void end(uint64_t launches) {
    write(records::CoverageRecord{.launches = launches, .launches_checked = launches});
    write(records::ExitRecord{});
  }
};

}  // namespace nanscope::test
