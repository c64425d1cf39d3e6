// The whole path on the CPU: a kernel is analysed, rewritten and verified, its twin runs in the interpreter, and the
// events go through a record file to the report.
//
//   Rig rig("pipeline_planted", "f32_add");
//   const Outcome outcome = rig.run({.buffers = {bytes_of(x), bytes_of(y), bytes_of(z), Bytes(128)}});
//
// With NANSCOPE_TEST_TRACE=1, the twin's instructions are printed as they run.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "findings/finding.h"
#include "probes/twin_plan.h"
#include "records/channel.h"

namespace nanscope::pipeline {

inline constexpr size_t kLanes = 32;

using Bytes = std::vector<std::byte>;

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

struct Input {
  std::vector<Bytes> buffers;     // The kernel's first parameters point to these.
  std::vector<uint64_t> scalars;  // The parameters after them, eight bytes apart.
  uint32_t blocks = 1;
  uint32_t threads = 32;
  uint32_t launches = 1;
  bool counts_are_spent = false;  // As after a long flood: each site is published once a launch.
};

struct Outcome {
  std::vector<Bytes> buffers;  // As the twin left them.
  std::vector<records::Event> events;
  size_t published = 0;     // The rest were added for the sites of a flood twin's groups.
  findings::Report report;  // With notes.
  uint64_t instructions = 0;
  uint64_t original_instructions = 0;

  // The errors and warnings, each as "KIND FORMAT ORIGIN FATE line LINE".
  std::vector<std::string> alarms() const;
  // Which sites saw what: a start as often as it was published, and an end once a launch.
  std::multiset<uint32_t> counters() const;
  // Each end, in each launch, names all the starts that the other's does.
  bool has_trails_of(const Outcome& other) const;
};

// Every failure is an Error.
class Rig {
 public:
  // `cubin` is a path, or a NAME given to nanscope_test_cubin. The verifier always runs.
  Rig(const std::string& cubin, std::string kernel, probes::Options options = {});
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  // Runs the original and the twin, as a process of its own would. It is an Error if their results differ in any bit.
  Outcome run(const Input& input);

  const records::KernelRecord& record() const;
  const records::SiteGroups* site_groups() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The buffers after running the kernel as it is.
std::vector<Bytes> run_original(const std::string& cubin, const std::string& kernel, const Input& input);

}  // namespace nanscope::pipeline
