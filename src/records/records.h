// What one process says about its run. docs/internals/records.md gives the bytes.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "records/channel.h"

namespace nanscope::records {

// Nanoseconds since 1970: the clock of every record.
uint64_t now_ns();

// How far a file without an ExitRecord can be trusted. It is rewritten in place, so a full disk has room for it.
struct Status {
  enum class State : uint32_t {
    Unknown,  // The file is of a release that kept no status.
    Started,  // Nothing has been launched.
    Working,  // A kernel may be running, or its events may not have been written.
    Settled,  // Every launch has ended, and the file's first `bytes` hold all that they found.
    Failed,   // A write failed with `error`, and nothing was written after it.
  };
  State state = State::Unknown;
  int32_t error = 0;
  uint64_t bytes = 0;
  uint64_t launches = 0;  // When settled, these two may be newer than the last CoverageRecord.
  uint64_t launches_checked = 0;
};

// The first record of a file. Writer writes it, and writes another if the process gets its rank late.
struct ProcessRecord {
  std::string host;
  uint32_t pid = 0;
  uint64_t start_ns = 0;
  std::string tool_version;
  std::vector<std::string> arguments;
  std::vector<std::string> settings;  // As to_environment gives them.
  std::string rank;                   // As its launcher numbered it, or empty.
  uint32_t world_size = 0;            // How many ranks its launcher started, or 0 if it did not say.
  uint32_t node = 0;                  // If not 0, `rank` counts only the ranks of this node.
  Status status;                      // Only the first record's is kept up: see Reader::status.
};

// One for each device that the process uses.
struct DeviceRecord {
  uint32_t ordinal = 0;
  std::string name;
  uint32_t sm = 0;
  uint32_t driver_version = 0;  // As cuDriverGetVersion gives it.
};

// A native frame has `module` and `offset`, and is symbolised by the report. A Python frame has the rest.
struct HostFrame {
  std::string module;   // The path of the executable or shared library.
  uint64_t offset = 0;  // The return address, less the module's load bias (dlpi_addr).
  std::string file;
  uint32_t line = 0;
  std::string function;
  auto operator<=>(const HostFrame&) const = default;
};

// One of the source operations that a compiler such as XLA or Inductor fused into a kernel.
struct FusedOperation {
  std::string name;  // The framework's, in lower case: "div", "log", "convert".
  std::vector<HostFrame> stack;
};

// Where on the host a launch came from. Stacks start at the innermost frame; native frames come before Python's.
struct LaunchContext {
  std::vector<HostFrame> stack;          // For a graph's node, that of the replay.
  std::vector<HostFrame> forward_stack;  // For a backward operator, where its forward operator was called.
  std::vector<HostFrame> capture_stack;  // For a graph's node, where it was captured or added.
  std::string framework_operator;        // Such as "aten::softmax" or "SqrtBackward0".
  std::string module_path;               // Such as "encoder.layers.3.attention".
  std::vector<FusedOperation> fused;     // In program order.
  std::vector<std::string> regions;      // The labels that were open, the outermost first.
  bool ignored = false;                  // The program asked for this launch's findings to be suppressed.
};

// Only for launches that have events. It may come before or after them; a later one replaces an earlier one.
struct LaunchRecord {
  uint64_t launch = 0;  // From 1 in the process. Each kernel node of a graph replay has its own number.
  uint64_t time_ns = 0;
  std::shared_ptr<const LaunchContext> context;  // May be null. Equal contexts are stored once.
};

// Its kernel's KernelRecord must have been written first.
struct EventRecord {
  Event event{};
  uint64_t launch = 0;   // 0 if it is not known.
  uint64_t time_ns = 0;  // When the host took it from the channel.
};

struct UncheckedKernel {
  std::string kernel;  // Mangled.
  std::string reason;
  uint64_t launches = 0;
};

// Totals since the process began: the last one counts. Write one now and then, so that a crash leaves a recent one.
struct CoverageRecord {
  uint64_t launches = 0;
  uint64_t launches_checked = 0;
  uint64_t sites = 0;
  uint64_t sites_checked = 0;
  std::vector<UncheckedKernel> unchecked;
};

enum class Problem : uint8_t {
  Other,         // Anything else that may have cost a finding.
  AttachFailed,  // The process ran with no checks.
  LostEvents,    // Findings may be missing.
  LostCounts,    // Counts are lower bounds; no finding is missing.
  Notice,        // Worth telling the user, but nothing went unchecked.
};

struct ProblemRecord {
  Problem problem = Problem::Other;
  std::string message;  // For the user: lower case, no full stop.
};

// A record whose fields another header lists. That header's struct names its kind as `kKind`.
struct ExtraRecord {
  enum class Kind : uint32_t {
    Ranges = 1,
    Bins,
    BinReport,
    Audit,
    UsedPattern,
    Unwritten,
    DigestPlace,
    Digests,
    Loss,
    Sampling
  };
  Kind kind{};
  std::string payload;
};

// All events and the final coverage have been written. Without one, the file's Status says whether anything was lost.
struct ExitRecord {
  uint64_t time_ns = 0;
};

}  // namespace nanscope::records
