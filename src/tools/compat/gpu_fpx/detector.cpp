// GPU-FPX's detector: a line for each class of result at each source line, and a summary.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <map>

#include "tools/compat/gpu_fpx/gpu_fpx.h"

namespace nanscope::compat {
namespace {

using arithmetic::Format;

struct DetectedClass {
  uint8_t mark;
  std::string_view before_kernel;
  std::string_view name;
  std::string_view total;
};

constexpr DetectedClass kDetectedNan{1, "", "NaN", "Total NaN found:"};
constexpr DetectedClass kDetectedInfinity{2, "", "INF", "Total INF found:"};
constexpr DetectedClass kSubnormal{4, "Warning: ", "very small quantity (SUB)", "Total underflow (subnormal):"};
constexpr DetectedClass kDivisionByZero{8, "", "DIV0", "Total Division by 0:"};
constexpr std::array kDetectedClasses{kDetectedNan, kDetectedInfinity, kSubnormal, kDivisionByZero};

std::string_view name_of(Format format) { return format == Format::F64 ? "FP64" : "FP32"; }

class Detector : public GpuFpx {
 public:
  Patterns patterns() const override { return {.count = kTalliedPatterns, .tallied = true}; }

  Then show(const Observation& observation) override {
    for (const DetectedClass& found : kDetectedClasses) {
      if ((observation.pattern & found.mark) == 0) continue;
      const std::string line = fmt::format("#GPU-FPX LOC-EXCEP INFO: {}in kernel [{}], {} found @ {} [{}]",
                                           found.before_kernel, observation.kernel.short_name, found.name,
                                           location(observation), name_of(observation.tag.format));
      if (!print_once(observation, line)) continue;
      ++lines_[{observation.tag.format, found.mark}];
      if (shows_instructions_) log_.print_unprefixed("#GPU-FPX VERBOSE:the ill instruction is: " + observation.text);
    }
    return Then::GoOn;
  }

  void summarise(const Totals& totals) override {
    std::string report = "#GPU-FPX: Finalizing GPU context...\n\n------------ GPU-FPX Report -----------\n\n";
    for (const Format format : {Format::F64, Format::F32}) {
      report += fmt::format("--- {} Operations ---\n", name_of(format));
      for (const DetectedClass& row : kDetectedClasses)
        report += fmt::format("{:<30}{}\n", row.total, lines_[{format, row.mark}]);
    }
    uint64_t occurrences = 0;
    for (uint32_t pattern = 0; pattern < kTalliedPatterns; ++pattern) {
      occurrences += totals.tallies.front()[pattern] * std::popcount(pattern);
    }
    log_.print_unprefixed(fmt::format("{}--- Other Stats ---\nKernels:      {}\nThe total number of exceptions are: {}",
                                      report, totals.kernels, occurrences));
  }

 private:
  // A reciprocal is NaN only if its argument was, so that stays a NaN.
  void add_readings(Survey& survey, rewrite::Index index, const sass::Instruction& instruction,
                    const arithmetic::FloatOperands& operands) const override {
    if (!operands.result) return;
    const bool is_reciprocal = instruction.has(sass::Mod::RCP) || instruction.has(sass::Mod::RCP64H);
    const uint8_t infinite = (is_reciprocal ? kDivisionByZero : kDetectedInfinity).mark;
    const Marks marks{
        .nan = kDetectedNan.mark, .infinity = infinite, .minus_infinity = infinite, .subnormal = kSubnormal.mark};
    Reading reading{.instruction = index, .moment = Moment::After};
    for (const arithmetic::Value& element : operands.result->elements) reading.scalars.push_back({element, marks});
    survey.add(std::move(reading), operands.result->format);
  }

  const bool shows_instructions_ = switch_variable("PRINT_ILL_INSTR");
  std::map<std::pair<Format, uint8_t>, uint64_t> lines_;  // By format and mark.
};

}  // namespace

std::unique_ptr<EmulatedTool> make_detector() { return std::make_unique<Detector>(); }

}  // namespace nanscope::compat
