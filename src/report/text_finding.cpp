#include <algorithm>
#include <bit>
#include <filesystem>
#include <utility>

#include <fmt/ranges.h>

#include "findings/jobs.h"
#include "findings/outcomes.h"
#include "findings/source/source_files.h"
#include "findings/source/user_code.h"
#include "report/painter.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::report {
namespace {

constexpr size_t kMostFrames = 6;
constexpr size_t kMostSteps = 8;
constexpr size_t kMostFlowSteps = 60;

// Empty if the file is not here.
std::string source_line(const findings::Frame& frame) {
  findings::SourceFiles files;
  const std::string* line = files.line(frame.file, frame.line);
  return line == nullptr ? "" : printable(*line);
}

// The columns that the code takes, up to a trailing comment.
size_t code_width(std::string_view code) {
  code = code.substr(0, std::min(code.find(" //"), code.find("  #")));
  code = code.substr(0, code.find_last_not_of(' ') + 1);
  return std::ranges::count_if(code, [](char byte) { return std::countl_one(static_cast<uint8_t>(byte)) != 1; });
}

std::string frame_text(const findings::Frame& frame) {
  const std::string binary = std::filesystem::path(frame.module).filename();
  const std::string where = frame.file.empty() ? fmt::format("{}+{:#x}", binary, frame.offset) : file_and_line(frame);
  return frame.function.empty() ? where : fmt::format("{} in {}", where, short_name(frame.function));
}

// The user's own frames; or all that have a line, if there are none. Only the user's binaries have named frames.
findings::Stack telling_frames(const findings::Stack& stack) {
  findings::Stack kept;
  std::ranges::copy_if(stack, std::back_inserter(kept), [](const findings::Frame& frame) {
    return frame.file.empty() ? !frame.function.empty() : findings::is_users_source(frame.file);
  });
  if (kept.empty())
    std::ranges::copy_if(stack, std::back_inserter(kept), [](const findings::Frame& f) { return !f.file.empty(); });
  return kept;
}

// " at line 7" within the finding's own file.
std::string at_line(const findings::Frame& source, const findings::Finding& finding) {
  if (source.file.empty()) return "";
  return source.file == finding.place.source.file ? fmt::format(" at line {}", source.line)
                                                  : " at " + file_and_line(source);
}

// Only where it changes, and without the model's class unless a bare number would be left.
std::string module_text(const findings::Place& place, const findings::Place& previous) {
  const std::string& path = place.module_path;
  if (path.empty() || path == previous.module_path) return "";
  const std::string inner = path.substr(path.find('.') + 1);
  return " in " + (inner.find_first_not_of("0123456789.") == std::string::npos ? path : inner);
}

std::string step_text(const findings::Step& step, const findings::Finding& finding, const findings::Place& previous) {
  const findings::Place& place = step.place;
  std::string text = step.text;
  if (!step.ranks.empty())
    text += (step.what == findings::Step::What::Received ? " by " : " on ") + findings::ranks_text(step.ranks);
  if (!place.instruction.empty() || step.what != findings::Step::What::Stored) text += at_line(place.source, finding);
  if (step.what == findings::Step::What::Swallowed && finding.severity != findings::Severity::Note) {
    if (!place.instruction.empty()) text += fmt::format(" ({})", place.instruction);
    text += ": the output may be finite but wrong";
  }
  const std::string when =
      step.training_step && step.training_step != finding.step ? "step " + grouped(*step.training_step) + "; " : "";
  if ((place.launch != previous.launch && !place.kernel.empty()) || !step.ranks.empty())
    text += fmt::format(" ({}{}{})", when, launch_text(place), module_text(place, previous));
  // A link by arguments is the usual kind, and is only given in the JSON.
  if (step.inferred && step.basis != findings::Basis::Arguments)
    text += step.what == findings::Step::What::Stored ? " [inferred from the code]" : " [inferred from order]";
  return text;
}

std::string flow_text(const findings::FlowStep& step, const findings::Finding& finding) {
  std::vector<std::string_view> classes;
  std::ranges::transform(step.operands, std::back_inserter(classes),
                         [](findings::Class type) { return findings::name_of(type); });
  const std::string change =
      fmt::format("({}){}{}", fmt::join(classes, ", "), step.result.empty() ? "" : " -> ", step.result);
  return fmt::format("{:#06x} {:<10} {:<36} {}{}", step.place.offset, step.what, step.place.instruction, change,
                     at_line(step.place.source, finding));
}

class Diagnostic {
 public:
  Diagnostic(const findings::Report& report, const findings::Finding& finding, const findings::TextStyle& style)
      : report_(report),
        finding_(finding),
        style_(style),
        paint_(style),
        gutter_(std::max<size_t>(2, std::to_string(finding.place.source.line).size()) + 1, ' ') {}

  std::string text() && {
    const findings::Finding& f = finding_;
    out_ =
        headline(f.severity, f.ranks.empty() ? f.message : f.message + ", on " + findings::ranks_text(f.ranks), style_);
    std::string traits(f.cause.empty() ? findings::name_of(f.format) : f.cause);
    if (f.cause.empty() && !f.loss) traits += fmt::format(", {}", findings::name_of(f.fate));
    out_.insert(out_.size() - 1, paint_.faint(fmt::format(" [{}, {}]", findings::name_of(f.kind), traits)));
    add_source();
    if (f.chain.size() > 1) add_frames("chain", f.chain);
    add_frames("or", f.other_sources);
    add_launch();
    add_values();
    if (f.loss) add_loss(*f.loss);
    if (f.device_stack.size() > 1) add_frames("inlined", f.device_stack);
    add_operator();
    add_host_frames("forward", f.forward_stack);
    add_host_frames("captured", f.capture_stack);
    add_host_frames(f.capture_stack.empty() ? "host" : "replayed", f.host_stack);
    add_origin();
    add_story();
    std::vector<std::string> flow;
    for (const findings::FlowStep& step : f.flow) flow.push_back(flow_text(step, f));
    add_list("flow", flow, kMostFlowSteps);
    if (!f.hint.empty()) add("hint", f.hint);
    return out_ + "\n";
  }

 private:
  void add(std::string_view label, std::string_view text) {
    const std::string name = fmt::format("{:<9}", label.empty() ? "" : std::string(label) + ":");
    out_ += fmt::format("{}{} {} {}\n", gutter_, label.empty() ? " " : paint_.margin("="), paint_.bold(name),
                        printable(text));
  }

  // A long list loses its middle.
  void add_list(std::string_view label, std::vector<std::string> lines, size_t most) {
    if (lines.size() > most + 1 && !style_.all) {
      const size_t hidden = lines.size() - most;
      lines.erase(lines.begin() + static_cast<ptrdiff_t>(most), lines.end() - 1);
      lines[most - 1] = fmt::format("... {} more", hidden);
    }
    for (const std::string& line : lines) add(std::exchange(label, ""), line);
  }

  void add_frames(std::string_view label, const findings::Stack& stack) {
    std::vector<std::string> lines;
    std::ranges::transform(stack, std::back_inserter(lines), frame_text);
    add_list(label, std::move(lines), kMostFrames);
  }

  void add_host_frames(std::string_view label, const findings::Stack& stack) {
    add_frames(label, style_.all ? stack : telling_frames(stack));
  }

  void add_source() {
    const findings::Frame& source = finding_.place.source;
    const std::string arrow = gutter_.substr(1) + paint_.margin("-->");
    if (source.file.empty()) {
      out_ += arrow + " no source line is known: build the kernel with -lineinfo, or its caller with -g\n";
      return;
    }
    out_ += fmt::format("{} {}\n", arrow, printable(file_and_line(source)));
    const std::string line = source_line(source);
    if (line.empty()) return;
    const size_t indent = line.find_first_not_of(' ');
    const std::string bar = paint_.margin("|");
    out_ += fmt::format("{0}{1}\n{2} {1} {3}\n{0}{1} {4}{5}\n", gutter_, bar,
                        paint_.margin(fmt::format("{:>{}}", source.line, gutter_.size() - 1)), line,
                        std::string(indent, ' '),
                        paint_.by(finding_.severity, std::string(code_width(line.substr(indent)), '^')));
  }

  void add_launch() {
    const findings::Finding& f = finding_;
    if (f.place.kernel.empty()) return;  // It is at a copy.
    add("kernel", style_.all ? f.place.kernel : short_name(f.place.kernel));
    std::string where = f.place.launch == 0 ? "an unknown launch" : "launch " + grouped(f.place.launch);
    if (!f.ranks.empty()) {
      const records::ProcessRecord& process = report_.processes[f.process].record;
      where += fmt::format(" of rank {} (process {} on {})", process.rank, process.pid, process.host);
    } else if (report_.processes.size() > 1) {
      const records::ProcessRecord& process = report_.processes[f.process].record;
      where += fmt::format(" of process {} on {}", process.pid, process.host);
    }
    if (f.is_seen)
      where += fmt::format(", block ({}), thread ({})", fmt::join(f.block, ", "), fmt::join(f.thread, ", "));
    add("where", where);
    if (f.step) add("when", findings::step_words(f));
    if (!f.regions.empty()) add("region", fmt::format("{}", fmt::join(f.regions, " > ")));
    if (f.is_seen)
      add("count", fmt::format("{}{}", f.count_is_lower_bound ? "at least " : "", counted(f.count, "warp execution")));
  }

  void add_operator() {
    const findings::Place& place = finding_.place;
    std::string text = place.framework_operator == place.kernel ? "" : place.framework_operator;
    if (!place.module_path.empty()) text += (text.empty() ? "" : " in ") + place.module_path;
    if (!text.empty()) add("operator", text);
    if (std::optional<findings::Frame> library = finding_.library_frame) {
      library->file = std::filesystem::path(library->file).filename();
      add("library", frame_text(*library));
    }
  }

  void add_values() {
    if (finding_.place.instruction.empty()) return;
    add("code", fmt::format("{} at {:#x}{}{}", finding_.place.instruction, finding_.place.offset,
                            finding_.routine.empty() ? "" : ", for ", finding_.routine));
    std::vector<std::string> values;
    for (const findings::Scalar& operand : finding_.operands) {
      const double held = findings::read_scalar(operand.bits, {.format = operand.format}).value;
      values.push_back(fmt::format("{} ({})", findings::number_text(held), findings::bits_text(operand)));
    }
    if (!values.empty()) add("operands", fmt::format("{}", fmt::join(values, ", ")));
  }

  void add_loss(const findings::Loss& loss) {
    add("example", loss.example);
    add("sample", fmt::format("{}, from {} of {}", counted(loss.values, "value"), grouped(loss.launches),
                              counted(loss.sampled_launches, "sampled launch", "sampled launches")));
    if (!loss.excuse.empty()) add("excuse", loss.excuse);
  }

  void add_origin() {
    const findings::Source* source = finding_.earlier_source();
    if (source == nullptr) return;
    const findings::Place& place = source->place;
    add("source", fmt::format("{}{}{}{}", findings::source_words(*source), at_line(place.source, finding_),
                              place.kernel.empty() ? "" : fmt::format(" ({})", launch_text(place)),
                              source->basis == findings::Basis::Order ? " [inferred from order]" : ""));
    if (const std::string element = findings::element_words(*source); !element.empty())
      add(source->element.shape ? "tensor" : "memory", element);
  }

  void add_story() {
    std::vector<std::string> lines;
    const findings::Place* previous = &finding_.place;
    for (const findings::Step& step : finding_.steps)
      lines.push_back(step_text(step, finding_, *std::exchange(previous, &step.place)));
    if (finding_.fate == findings::Fate::Discarded) lines.emplace_back("nothing used it");
    add_list("then", std::move(lines), kMostSteps);
  }

  const findings::Report& report_;
  const findings::Finding& finding_;
  const findings::TextStyle& style_;
  Painter paint_;
  std::string gutter_;
  std::string out_;
};

}  // namespace

std::string headline(findings::Severity severity, std::string_view message, const findings::TextStyle& style) {
  const Painter paint(style);
  return fmt::format("nanscope: {} {}\n", paint.by(severity, fmt::format("{}:", findings::name_of(severity))),
                     paint.bold(message));
}

std::string diagnostic_text(const findings::Report& report, const findings::Finding& finding,
                            const findings::TextStyle& style) {
  return Diagnostic(report, finding, style).text();
}

}  // namespace nanscope::report
