// One of the tools that we stand in for: what it looks at, and the words in which it says what it saw.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cubin/line_table.h"
#include "settings/settings.h"
#include "tools/compat/kernel_lists.h"
#include "tools/compat/probe/channel.h"
#include "tools/compat/probe/reading.h"
#include "tools/compat/variables.h"

namespace nanscope::ranges {
class Ranges;
}

namespace nanscope::compat {

// Thrown by a tool that has said why the program is not to run.
struct Exit {
  int status = 0;
};

// What a tool wants back with a reading's events.
struct Tag {
  arithmetic::Format format = arithmetic::Format::F32;
  uint8_t operand = 0;
  Moment moment = Moment::Before;
};

struct Survey {
  std::vector<Reading> readings;
  std::vector<Tag> tags;             // One for each.
  std::vector<std::string> remarks;  // To print before the kernel's first instrumented launch.

  void add(Reading reading, arithmetic::Format format, uint8_t operand = 0) {
    if (reading.scalars.empty()) return;
    tags.push_back({format, operand, reading.moment});
    readings.push_back(std::move(reading));
  }
};

// A pattern that a reading shows for the first time in one twin.
struct Observation {
  const KernelName& kernel;
  sass::Instruction instruction;
  std::string text;
  rewrite::Index index = 0;
  const cubin::SourceFrame* source = nullptr;  // Null without line information.
  Tag tag;
  uint32_t pattern = 0;
};

// As a listing has it, up to the closing " ;".
inline std::string listing_text(const sass::Instruction& instruction, sass::Sm sm) {
  return sass::to_string(instruction, sm) + " ;";
}

struct Totals {
  RawTallies tallies{};
  size_t kernels = 0;  // Short names that ran instrumented.
};

// `survey` may run on several threads at once. The other calls come one at a time.
class EmulatedTool {
 public:
  explicit EmulatedTool(KernelLists given) : lists(std::move(given)) {}
  virtual ~EmulatedTool() = default;

  virtual Settings settings() const { return {.add_ons_only = true}; }
  // If the settings ask for them.
  virtual void use(ranges::Ranges& /*ranges*/) {}
  // If so, `announce` hears of every launch, and nothing is instrumented.
  virtual bool only_lists_launches() const { return false; }

  virtual Patterns patterns() const = 0;
  // `chosen` holds the reachable instructions that INSTR_BEGIN and INSTR_END admit, in order.
  virtual Survey survey(const rewrite::Program& program, std::span<const rewrite::Index> chosen) const = 0;

  virtual void greet() = 0;
  virtual void announce(std::string_view kernel) = 0;
  virtual void remark(std::string_view lines) = 0;
  // Something went unchecked.
  virtual void warn(std::string_view what) = 0;
  enum class Then : uint8_t { GoOn, Interrupt };
  virtual Then show(const Observation& observation) = 0;
  virtual void summarise(const Totals& /*totals*/) {}

  const CommonOptions options;
  const KernelLists lists;
};

}  // namespace nanscope::compat
