#include "tools/compat/nixnan/nixnan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "tools/compat/log.h"
#include "tools/compat/nixnan/bins.h"
#include "tools/ranges/bin_file.h"
#include "tools/ranges/runtime/extension.h"

namespace nanscope::compat {
namespace {

using arithmetic::Format;

constexpr std::string_view kPrefix = "#nixnan: ";

struct NixnanClass {
  uint8_t mark;
  std::string_view name;
  std::string_view row;
};

constexpr std::array<NixnanClass, 5> kNixnanClasses{{{kNixnanMarks.nan, "NaN", "NaN:"},
                                                     {kNixnanMarks.infinity, "infinity", "Infinity:"},
                                                     {kNixnanMarks.minus_infinity, "-infinity", "-Infinity:"},
                                                     {kNixnanMarks.subnormal, "subnormal", "Subnormal:"},
                                                     {kNixnanMarks.zero, "div0", "Division by 0:"}}};
constexpr std::array<std::string_view, kNixnanFormats.size()> kHeadings{"FP16", "BF16", "FP32", "FP64"};

std::string_view nixnan_name(Format format) { return ranges::encoding_of(format).name; }

std::string range_text(Format format, ranges::ExponentRange range, std::string_view separator) {
  return fmt::format("[{}{}{}]", ranges::exponent_name(format, range.lowest), separator,
                     ranges::exponent_name(format, range.highest));
}

std::string log_file_variable() {
  const std::string kernel_log = text_variable("LOG_KERNELS");
  return kernel_log.empty() ? text_variable("LOGFILE") : kernel_log;
}

// A user whose program did not run looks at the terminal, and a script at the log.
[[noreturn]] void refuse(const BinRefusal& refusal) {
  const auto print_to = [&](const Log& log) {
    log.print(refusal.status == 0 ? refusal.lines : refusal.lines + "\nExiting now.");
    if (!refusal.unprefixed.empty()) log.print_unprefixed(refusal.unprefixed);
  };
  Log log(stderr, kPrefix);
  print_to(log);
  if (log.move_to(log_file_variable())) print_to(log);
  throw Exit{refusal.status};
}

class Nixnan : public EmulatedTool {
 public:
  Nixnan() : EmulatedTool({KernelList("kernel_whitelist.txt"), KernelList("kernel_blacklist.txt")}) {
    if (lists_launches_ || bin_file_.empty()) return;
    if (const std::optional<BinRefusal> refusal = check_bin_file(bin_file_)) refuse(*refusal);
    for (const std::string& warning : ranges::read_bin_file(bin_file_).warnings) Log(stderr, kPrefix).print(warning);
  }

  Settings settings() const override {
    Settings settings = EmulatedTool::settings();
    if (lists_launches_) return settings;
    settings.ranges = histogram_ || !bin_file_.empty();
    if (!bin_file_.empty()) settings.bins = std::filesystem::absolute(bin_file_);
    return settings;
  }

  void use(ranges::Ranges& ranges) override {
    ranges_ = &ranges;
    const auto narrow = [](uint64_t position) {
      return static_cast<uint32_t>(std::min<uint64_t>(position, UINT32_MAX));
    };
    ranges.only_instructions(narrow(options.first_instruction), narrow(options.end_instruction));
    ranges.listen([this](const ranges::BinNotice& report) {
      log_.print(fmt::format("{} bin has reached threshold: kernel={} range={} count={}",
                             nixnan_name(report.bin.format), KernelName(std::string(report.kernel)).short_name,
                             range_text(report.bin.format, report.bin.range, ","), report.threshold));
    });
  }

  bool only_lists_launches() const override { return lists_launches_; }
  Patterns patterns() const override { return {.count = kTalliedPatterns, .per_warp = true, .tallied = true}; }
  Survey survey(const rewrite::Program& program, std::span<const rewrite::Index> chosen) const override {
    return survey_for_nixnan(program, chosen, checks_stores_);
  }

  void greet() override {
    if (!log_file_.empty() && !log_.move_to(log_file_)) {
      log_.print(fmt::format("failed to open log file '{}'", log_file_));
    }
    if (lists_launches_) return;
    log_.print("Initializing GPU context...");
    for (const KernelList* list : {&lists.only, &lists.skipped}) {
      if (list->missing) log_.print(fmt::format("Could not open {}!", list->file));
    }
    if (!lists.only.names.empty()) {
      log_.print("Only instrumenting kernels specified in " + lists.only.file);
    } else if (!lists.skipped.names.empty()) {
      log_.print("Not instrumenting kernels specified in " + lists.skipped.file);
    } else {
      log_.print("Instrumenting all kernels");
    }
  }

  void announce(std::string_view kernel) override {
    log_.print(fmt::format("{}kernel [{}] ...", lists_launches_ ? "" : "running ", kernel));
  }
  void remark(std::string_view lines) override { log_.print(lines); }
  void warn(std::string_view what) override { log_.print(fmt::format("nanscope: {}", what)); }

  Then show(const Observation& observation) override {
    // Another context, or the same module loaded again, has a twin of its own.
    std::string line = error_line(observation);
    const auto [key, is_new] = keys_.emplace(observation.index, observation.kernel.signature, std::move(line));
    if (!is_new) return Then::GoOn;
    const size_t first_tally = observation.instruction.op == sass::Op::STG ? kFirstStoreTally : 0;
    ++key_counts_[first_tally + nixnan_number(observation.tag.format).value()][observation.pattern];

    if (most_errors_ == 0 || keys_.size() <= most_errors_) log_.print(std::get<2>(*key));
    if (keys_.size() != most_errors_) return Then::GoOn;
    log_.print(fmt::format("Maximum number of errors ({}) reached. Sending SIGINT to the program.", most_errors_));
    return Then::Interrupt;
  }

  void summarise(const Totals& totals) override {
    std::string report = "Finalizing GPU context...\n\n------------ nixnan Report -----------\n";
    for (size_t n = 0; n < kHeadings.size(); ++n) {
      report += fmt::format("\n--- {} Operations ---\n", kHeadings[n]);
      for (const NixnanClass& of : kNixnanClasses) report += row(totals, n, of) + '\n';
    }
    for (size_t n = 0; n < kHeadings.size(); ++n) {
      report += fmt::format("\n--- {} Memory  Operations ---\n{}", kHeadings[n],
                            row(totals, kFirstStoreTally + n, kNixnanClasses.front()));
    }
    log_.print(ranges_ != nullptr ? report + exponent_ranges() : report);
  }

 private:
  std::string error_line(const Observation& observation) const {
    std::vector<std::string_view> classes;
    for (const NixnanClass& found : kNixnanClasses) {
      if ((observation.pattern & found.mark) != 0) classes.push_back(found.name);
    }
    const cubin::SourceFrame* source = shows_lines_ ? observation.source : nullptr;
    return fmt::format("error [{}] detected in operand {} of instruction {} in function {}{} of type {}",
                       fmt::join(classes, ","), observation.tag.operand, observation.text,
                       observation.kernel.short_name,
                       source != nullptr ? fmt::format(" at {}:{}", source->file, source->line) : "",
                       nixnan_name(observation.tag.format));
  }

  std::string row(const Totals& totals, size_t tally, const NixnanClass& of) const {
    uint64_t keys = 0;
    uint64_t executions = 0;
    for (uint32_t pattern = 0; pattern < kTalliedPatterns; ++pattern) {
      if ((pattern & of.mark) == 0) continue;
      keys += key_counts_[tally][pattern];
      executions += std::max(totals.tallies[tally][pattern], key_counts_[tally][pattern]);
    }
    return fmt::format("{:<15}{:>10} ({} repeats)", of.row, keys, executions - keys);
  }

  std::string exponent_ranges() const {
    std::string text = "\n--- FP exponent ranges --- ";
    const std::vector<ranges::Histogram> histograms = ranges_->totals();
    for (const Format format : {Format::BF16, Format::F16, Format::F32, Format::F64}) {
      const auto histogram = std::ranges::find(histograms, format, &ranges::Histogram::format);
      if (const auto range = histogram != histograms.end() ? histogram->range() : std::nullopt) {
        text += fmt::format("\nExponent range for {}: {}", nixnan_name(format), range_text(format, *range, ", "));
      }
    }
    return text;
  }

  const std::string log_file_ = log_file_variable();
  const bool lists_launches_ = !text_variable("LOG_KERNELS").empty();
  const bool shows_lines_ = switch_variable("LINE_INFO", true);
  const bool checks_stores_ = switch_variable("INSTR_MEM");
  const bool histogram_ = switch_variable("HISTOGRAM");
  const std::string bin_file_ = text_variable("BIN_SPEC_FILE");
  const uint64_t most_errors_ = count_variable("MAX_ERRORS");

  Log log_{stderr, kPrefix};
  const ranges::Ranges* ranges_ = nullptr;
  std::set<std::tuple<rewrite::Index, std::string, std::string>> keys_;  // With the kernel, and the line.
  RawTallies key_counts_{};
};

}  // namespace

std::unique_ptr<EmulatedTool> make_nixnan() {
  try {
    return std::make_unique<Nixnan>();
  } catch (const Error& error) {
    refuse({error.what()});
  }
}

}  // namespace nanscope::compat
