// A run's findings as data. Text and JSON are two views of it. docs/findings.md says what the words mean.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/scalar.h"
#include "findings/section.h"
#include "records/records.h"
#include "records/ways.h"

namespace nanscope::findings {

enum class Severity : uint8_t { Note, Warning, Error };
enum class Kind : uint8_t {
  Nan,
  Inf,
  Div0,
  Subnormal,
  Differs,
  Underflow,
  Saturation,
  Absorption,
  Cancellation,
  Rounding
};
inline constexpr auto kKindNames =
    std::to_array<std::string_view>({"nan", "inf", "div0", "subnormal", "differs", "underflow", "saturation",
                                     "absorption", "cancellation", "rounding"});
enum class Origin : uint8_t { Born, Loaded };
enum class Fate : uint8_t { Discarded, Swallowed, Became, Stored, Trapped, Lost };

using records::Basis;
using records::Outcome;
using Frame = records::HostFrame;
using Stack = std::vector<Frame>;

// One execution of one instruction; or a launch, a copy or an allocation, which have only some of these.
struct Place {
  std::string kernel;   // Demangled.
  uint64_t launch = 0;  // 0 if unknown.
  uint32_t offset = 0;
  std::string instruction;
  std::string framework_operator;
  Frame source;  // The best place for the user to look. Its file is empty if there is none.
  std::string module_path;
};

// Something that happened to a finding's value afterwards.
struct Step {
  enum class What : uint8_t {
    Stored,
    Swallowed,
    Became,
    LastSeen,
    Received,
    Trapped,
    Passed,
    Copied,
    ReachedHost,
    Left,
    Skipped,
    Gone
  };
  What what = What::Stored;
  std::string text;
  bool inferred = false;  // From the order of launches or from the code, rather than seen.
  Place place;
  std::vector<uint32_t> ranks;  // Empty for a step in the finding's own process.
  std::optional<Basis> basis;   // Of the link through memory that leads to it, if one does.
  std::optional<uint64_t> training_step;
};

// Where in memory a loaded value lay.
struct Element {
  Frame allocation;
  uint64_t allocation_bytes = 0;
  std::optional<uint64_t> offset;  // In elements.
  std::string tensor;
  std::optional<std::vector<uint64_t>> shape;
  std::optional<std::vector<uint64_t>> index;
  bool is_shared = false;
};

// Where a loaded value came from.
struct Source {
  records::Source what = records::Source::Unknown;
  Basis basis = Basis::Order;
  Place place;
  Element element;
};

// One instruction that an exceptional value passed, for --flow.
struct FlowStep {
  std::string_view what;  // enters, appears, propagates, compared, disappears or stored.
  Place place;
  std::vector<Class> operands;
  std::string_view result;  // A class, "finite", or empty where there is no floating-point result.
};

// A finding's share in one process of a job.
struct Occurrence {
  size_t process = 0;
  uint64_t launch = 0;
  uint64_t count = 0;
};

// How many finite values an operation lost, as a sample shows.
struct Loss {
  double share = 0;
  uint64_t values = 0;    // The share is of so many values,
  uint64_t launches = 0;  // from so many of the sampled launches.
  uint64_t sampled_launches = 0;
  std::string example;
  std::string excuse;  // Why it is only a note.

  // Shares that are about equal rank by time, since the later loss may follow from the earlier.
  int rank() const { return static_cast<int>(std::lround(share * 5)); }
};

struct Finding {
  uint64_t id = 0;        // The same in each Report of one Reporter.
  uint64_t story = 0;     // The id of the first finding of its story.
  uint64_t likeness = 0;  // Equal for the same fault at the same place, in any process.
  bool follows_by_inference = false;
  Severity severity = Severity::Note;
  Kind kind = Kind::Nan;
  Origin origin = Origin::Born;
  Fate fate = Fate::Discarded;
  arithmetic::Format format = arithmetic::Format::F32;
  std::string_view cause;  // Of a difference between runs.
  std::optional<Loss> loss;
  bool clips = false;  // An infinity that a saturating cast turned into the largest value.
  std::string message;
  std::string hint;
  std::string_view routine;  // What the instruction is part of, if it stands for a longer operation.

  Place place;
  bool is_seen = true;  // If not, it was found in memory, and `place` is the store that may have written it.
  std::optional<Frame> library_frame;  // Where the user's line only calls into a library's model.
  std::optional<Source> source;
  std::optional<Outcome> outcome;  // If it was followed through memory.
  std::optional<uint64_t> step;    // Of the program's loop, from 0.
  uint64_t last_step = 0;          // In which it recurred.
  size_t process = 0;              // Into Report::processes.
  // Both are empty outside a job with ranks. In one, `process` is the first to show the finding.
  std::vector<uint32_t> ranks;
  std::vector<Occurrence> occurrences;
  std::array<uint32_t, 3> block{};
  std::array<uint32_t, 3> thread{};
  Scalars operands;
  uint64_t count = 0;
  bool count_is_lower_bound = false;
  uint64_t changed_ns = 0;  // When its launch last showed something new.

  bool exact = true;  // If not (--fast), the instruction is where the value ended, and it started in `chain`.
  Stack chain;
  Stack other_sources;  // Lines of a fused kernel that fit as well as `place.source` does.
  Stack device_stack;
  Stack host_stack;
  Stack forward_stack;
  Stack capture_stack;
  std::vector<std::string> regions;  // The outermost first.

  std::vector<Step> steps;  // Its own fate; for the first of a story, the whole story.
  std::vector<FlowStep> flow;

  bool starts_story() const { return id == story; }
  // Null unless its source is known, and lies outside its own launch.
  const Source* earlier_source() const {
    if (!source || source->what == records::Source::Unknown) return nullptr;
    return source->place.launch != place.launch || source->what == records::Source::Unwritten ? &*source : nullptr;
  }
};

struct Process {
  records::ProcessRecord record;
  std::vector<records::DeviceRecord> devices;
  bool exited = false;
  bool settled = false;  // It did not exit, but all its launches had ended and nothing was lost.
  std::optional<uint32_t> rank;
  std::string run;  // Of the `nanscope run` that started it, if one did.
};

struct Report {
  std::vector<Finding> findings;  // Ranked: story by story, the root cause first.
  uint64_t suppressed = 0;
  std::vector<Finding> further;      // Consequences past the first few of each story.
  records::CoverageRecord coverage;  // Over all processes, with names demangled.
  std::vector<std::string> gaps;     // Why findings may be missing, other than unchecked kernels.
  std::vector<std::string> notices;
  std::vector<std::string> unmatched;        // Those of the notices that name a rule or a pattern without a match.
  std::vector<std::string> allow_unchecked;  // Patterns.
  std::vector<Process> processes;
  Sections sections;   // The reporter's own, so they go on changing as it reads.
  bool probed = true;  // False if a process had no exception checks: under --probe none, or with add-ons only.
  bool add_ons_only = false;
  bool traced = false;

  size_t count(Severity severity) const;
  // A launch had the exception checks. Without that, an empty report says nothing.
  bool checked_anything() const { return probed && coverage.launches_checked > 0; }
  // Something ran, all of it was checked, and nothing was lost.
  bool is_complete() const;
  // The user left it out, or allows it to go unchecked.
  bool accepts(const records::UncheckedKernel& entry) const;
  // Nothing was checked, findings may have been lost, or a kernel went unchecked that the user does not accept.
  bool check_failed() const;
};

std::string_view name_of(Severity severity);
std::string_view name_of(Kind kind);
std::string_view name_of(Origin origin);
std::string_view name_of(Fate fate);
std::string_view name_of(Step::What what);
std::string_view name_of(Basis basis);
std::string_view name_of(records::Source source);

}  // namespace nanscope::findings
