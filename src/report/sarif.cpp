#include "report/sarif.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "findings/jobs.h"
#include "findings/outcomes.h"
#include "findings/source/frames.h"
#include "records/command.h"
#include "report/json.h"
#include "report/painter.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char* kRoot = "SRCROOT";

struct Rule {
  findings::Kind kind;
  const char* name;
  const char* summary;
  const char* description;
};

// In the order of Kind.
constexpr std::array<Rule, 10> kRules{{
    {findings::Kind::Nan, "NotANumber", "A NaN was born or loaded",
     "An operation such as 0 / 0, inf - inf or sqrt(-1) made a NaN, or a kernel loaded one that nothing explains."},
    {findings::Kind::Inf, "Overflow", "A value overflowed",
     "A result was too large for its format, or was the logarithm of zero."},
    {findings::Kind::Div0, "DivisionByZero", "A value was divided by zero",
     "A finite value other than zero was divided by zero, which gives an infinity."},
    {findings::Kind::Subnormal, "Subnormal", "A value underflowed",
     "A result was subnormal, or a subnormal was flushed to zero."},
    {findings::Kind::Differs, "Differs", "Results differ from run to run",
     "Two runs of the program gave the host different bytes, and the difference began here."},
    {findings::Kind::Underflow, "Underflow", "Values became zero",
     "Results that were not zero were too small for their format."},
    {findings::Kind::Saturation, "Saturation", "Values were clipped",
     "A cast or a clamp gave its format's largest value for larger ones."},
    {findings::Kind::Absorption, "Absorption", "Additions changed nothing",
     "Updates were too small for the value that they were added to, again and again."},
    {findings::Kind::Cancellation, "Cancellation", "A difference kept few bits",
     "Nearly equal values that had been rounded were subtracted."},
    {findings::Kind::Rounding, "Rounding", "Whole numbers merged", "A cast made distinct whole numbers equal."},
}};

// In a message, brackets make a link and braces a placeholder.
Json message(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    if (c == '{' || c == '}') escaped += c;
    escaped += c;
  }
  Json json;
  json["text"] = escaped;
  return json;
}

std::string percent_encoded(std::string_view path) {
  std::string encoded;
  for (const unsigned char c : path) {
    const bool is_plain = (isascii(c) != 0 && std::isalnum(c) != 0) || c == '/' || c == '.' || c == '-' || c == '_';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

Json physical_location(const findings::Frame& frame) {
  const std::string path = short_path(frame.file);
  Json json;
  json["artifactLocation"]["uri"] = (path.starts_with('/') ? "file://" : "") + percent_encoded(path);
  if (!path.starts_with('/')) json["artifactLocation"]["uriBaseId"] = kRoot;
  json["region"]["startLine"] = std::max<uint32_t>(frame.line, 1);
  return json;
}

Json location(const findings::Frame& frame, const std::string& function) {
  Json json = Json::object();
  if (!frame.file.empty()) json["physicalLocation"] = physical_location(frame);
  if (!function.empty())
    json["logicalLocations"][0] = {{"fullyQualifiedName", printable(function)}, {"kind", "function"}};
  return json;
}

// GitHub rejects the whole file if one result, or one step of its flow, names no file.
findings::Frame nearest_source(const findings::Report& report, const findings::Finding& finding) {
  if (!finding.place.source.file.empty()) return finding.place.source;
  for (const findings::Stack* stack : {&finding.forward_stack, &finding.capture_stack, &finding.host_stack}) {
    if (const findings::Frame* frame = findings::users_frame(*stack)) return *frame;
  }
  const std::vector<std::string> command =
      records::program_and_script(report.processes.at(finding.process).record.arguments);
  return {.file = command.empty() || command.back().empty() ? "unknown" : command.back()};
}

Json code_flow(const findings::Finding& finding, const findings::Frame& nearest) {
  Json steps = Json::array();
  const auto add = [&](const findings::Place& place, const std::string& text, const std::vector<uint32_t>& ranks,
                       bool inferred) {
    Json step;
    step["location"] = location(place.source.file.empty() ? nearest : place.source, place.kernel);
    std::vector<std::string> details;
    if (!ranks.empty()) details.push_back(findings::ranks_text(ranks));
    if (!place.kernel.empty()) details.push_back(launch_text(place));
    if (inferred) details.emplace_back("inferred");
    step["location"]["message"] =
        message(details.empty() ? text : fmt::format("{} ({})", text, fmt::join(details, ", ")));
    steps.push_back(std::move(step));
  };
  if (const findings::Source* source = finding.earlier_source())
    add(source->place, std::string(findings::source_words(*source)), {}, source->basis == findings::Basis::Order);
  add(finding.place, finding.message, finding.ranks, false);
  for (const findings::Step& step : finding.steps) add(step.place, step.text, step.ranks, step.inferred);
  Json json;
  json["threadFlows"][0]["locations"] = std::move(steps);
  return json;
}

void add_stack(Json& result, std::string_view label, const findings::Stack& stack) {
  Json json;
  json["message"] = message(label);
  for (const findings::Frame& frame : stack) {
    if (!frame.file.empty()) json["frames"].emplace_back()["location"] = location(frame, frame.function);
  }
  if (json.contains("frames")) result["stacks"].push_back(std::move(json));
}

Json result_json(const findings::Finding& finding, const findings::Frame& nearest) {
  Json json;
  json["ruleId"] = findings::name_of(finding.kind);
  json["ruleIndex"] = static_cast<int>(finding.kind);
  json["level"] = findings::name_of(finding.severity);
  json["message"] = message(fmt::format(
      "{}{} ({}).{}", finding.message, finding.ranks.empty() ? "" : ", on " + findings::ranks_text(finding.ranks),
      launch_text(finding.place), finding.hint.empty() ? "" : " Hint: " + finding.hint + "."));
  json["locations"][0] = location(nearest, finding.place.kernel);
  if (!finding.steps.empty()) json["codeFlows"][0] = code_flow(finding, nearest);
  add_stack(json, "device", finding.device_stack);
  add_stack(json, "forward", finding.forward_stack);
  add_stack(json, "capture", finding.capture_stack);
  add_stack(json, "host", finding.host_stack);
  json["occurrenceCount"] = std::max<uint64_t>(finding.count, 1);
  Json& properties = json["properties"];
  properties["format"] = findings::name_of(finding.format);
  properties["origin"] = findings::name_of(finding.origin);
  properties["fate"] = findings::name_of(finding.fate);
  if (finding.outcome) properties["outcome"] = findings::name_of(*finding.outcome);
  if (finding.source) properties["source"] = findings::name_of(finding.source->what);
  if (finding.source && !finding.source->element.tensor.empty()) properties["tensor"] = finding.source->element.tensor;
  if (finding.step) properties["step"] = *finding.step;
  properties["ranks"] = finding.ranks;
  properties["regions"] = finding.regions;
  return json;
}

Json driver_json() {
  Json json;
  json["name"] = "nanscope";
  json["semanticVersion"] = NANSCOPE_VERSION;
  for (const Rule& rule : kRules) {
    Json& entry = json["rules"].emplace_back();
    entry["id"] = findings::name_of(rule.kind);
    entry["name"] = rule.name;
    entry["shortDescription"] = message(rule.summary);
    entry["fullDescription"] = message(rule.description);
  }
  return json;
}

// What keeps an empty list of results from reading as a clean run.
Json invocation_json(const findings::Report& report) {
  Json json;
  json["executionSuccessful"] = report.checked_anything() && report.gaps.empty();
  Json& notifications = json["toolExecutionNotifications"] = Json::array();
  const auto add = [&](findings::Severity level, std::string_view text) {
    notifications.push_back({{"level", findings::name_of(level)}, {"message", message(text)}});
  };
  if (!report.probed) add(findings::Severity::Error, "this run did not check for exceptions");
  for (const std::string& gap : report.gaps) add(findings::Severity::Error, gap);
  for (const auto& entry : report.coverage.unchecked) {
    add(report.accepts(entry) ? findings::Severity::Warning : findings::Severity::Error,
        fmt::format("{} was not checked: {}", short_name(entry.kernel), entry.reason));
  }
  for (const std::string& notice : report.notices) add(findings::Severity::Note, notice);
  json["properties"] = {{"complete", report.is_complete()},
                        {"launches", report.coverage.launches},
                        {"launchesChecked", report.coverage.launches_checked},
                        {"suppressed", report.suppressed}};
  return json;
}

}  // namespace

std::string to_sarif(const findings::Report& report, bool all) {
  Json run;
  run["tool"]["driver"] = driver_json();
  std::error_code ignored;
  run["originalUriBaseIds"][kRoot]["uri"] =
      "file://" + percent_encoded((std::filesystem::current_path(ignored) / "").string());
  run["invocations"][0] = invocation_json(report);

  // A story is as bad as its worst finding.
  std::map<uint64_t, findings::Severity> levels;
  for (const findings::Finding& finding : report.findings)
    levels[finding.story] = std::max(levels[finding.story], finding.severity);
  run["results"] = Json::array();
  for (const findings::Finding& finding : report.findings) {
    if (!finding.starts_story() || (levels[finding.story] == findings::Severity::Note && !all)) continue;
    run["results"].emplace_back(result_json(finding, nearest_source(report, finding)))["level"] =
        findings::name_of(levels[finding.story]);
  }

  Json log;
  log["$schema"] = kSchema;
  log["version"] = "2.1.0";
  log["runs"][0] = std::move(run);
  return json_text(log);
}

}  // namespace nanscope::report
