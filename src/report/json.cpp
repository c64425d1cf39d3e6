#include "report/json.h"

#include <cmath>
#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "findings/outcomes.h"
#include "records/command.h"

namespace nanscope::report {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json or_null(uint64_t number) { return number == 0 ? Json() : Json(number); }
template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json list(const auto& items, auto&& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json frame_json(const findings::Frame& frame) {
  Json json;
  json["file"] = or_null(frame.file);
  json["line"] = or_null(frame.line);
  json["function"] = or_null(frame.function);
  if (!frame.module.empty()) {
    json["module"] = frame.module;
    json["offset"] = frame.offset;
  }
  return json;
}

void add_place(Json& json, const findings::Place& place) {
  json["kernel"] = place.kernel;
  json["launch"] = or_null(place.launch);
  json["offset"] = place.offset;
  json["instruction"] = or_null(place.instruction);
  json["operator"] = or_null(place.framework_operator);
  json["module_path"] = or_null(place.module_path);
  json["file"] = or_null(place.source.file);
  json["line"] = or_null(place.source.line);
}

Json operand_json(const findings::Scalar& operand) {
  Json json;
  // JSON has no NaN or infinity.
  json["value"] = std::isfinite(operand.value) ? Json(operand.value) : Json(findings::number_text(operand.value));
  json["class"] = findings::name_of(operand.type);
  json["format"] = findings::name_of(operand.format);
  json["bits"] = findings::bits_text(operand);
  return json;
}

Json step_json(const findings::Step& step) {
  Json json;
  json["what"] = findings::name_of(step.what);
  json["message"] = step.text;
  json["inferred"] = step.inferred;
  json["basis"] = step.basis ? Json(findings::name_of(*step.basis)) : Json();
  json["ranks"] = step.ranks;
  json["step"] = or_null(step.training_step);
  add_place(json, step.place);
  return json;
}

Json source_json(const findings::Source& source) {
  Json json;
  json["what"] = findings::name_of(source.what);
  json["file"] = or_null(source.place.source.file);
  json["line"] = or_null(source.place.source.line);
  json["basis"] = findings::name_of(source.basis);
  json["message"] = findings::source_words(source);
  json["kernel"] = or_null(source.place.kernel);
  json["launch"] = or_null(source.place.launch);
  json["operator"] = or_null(source.place.framework_operator);
  const findings::Element& element = source.element;
  json["tensor"] = or_null(element.tensor);
  json["shape"] = or_null(element.shape);
  json["index"] = or_null(element.index);
  json["allocation"] = element.allocation_bytes == 0 ? Json() : frame_json(element.allocation);
  if (element.allocation_bytes != 0) json["allocation"]["bytes"] = element.allocation_bytes;
  json["offset"] = or_null(element.offset);
  json["element"] = or_null(findings::element_words(source));
  return json;
}

Json flow_json(const findings::FlowStep& step) {
  Json json;
  json["what"] = step.what;
  json["operands"] = list(step.operands, [](findings::Class type) { return findings::name_of(type); });
  json["result"] = or_null(step.result);
  add_place(json, step.place);
  return json;
}

Json occurrence_json(const findings::Occurrence& occurrence) {
  Json json;
  json["process"] = occurrence.process;
  json["launch"] = or_null(occurrence.launch);
  json["count"] = occurrence.count;
  return json;
}

Json loss_json(const findings::Loss& loss) {
  Json json;
  json["share"] = loss.share;
  json["values"] = loss.values;
  json["launches"] = loss.launches;
  json["launches_sampled"] = loss.sampled_launches;
  json["example"] = loss.example;
  json["excuse"] = or_null(loss.excuse);
  return json;
}

Json finding_json(const findings::Finding& finding, size_t root) {
  Json json;
  json["severity"] = findings::name_of(finding.severity);
  json["kind"] = findings::name_of(finding.kind);
  json["cause"] = or_null(finding.cause);
  json["format"] = finding.cause.empty() ? Json(findings::name_of(finding.format)) : Json();
  json["message"] = finding.message;
  json["hint"] = or_null(finding.hint);
  json["origin"] = findings::name_of(finding.origin);
  json["fate"] = findings::name_of(finding.fate);
  json["outcome"] = finding.outcome ? Json(findings::name_of(*finding.outcome)) : Json();
  json["source"] = finding.source ? source_json(*finding.source) : Json();
  json["loss"] = finding.loss ? loss_json(*finding.loss) : Json();
  json["seen"] = finding.is_seen;
  add_place(json, finding.place);
  json["step"] = or_null(finding.step);
  json["last_step"] = finding.step ? Json(finding.last_step) : Json();
  json["count"] = finding.count;
  json["count_is_lower_bound"] = finding.count_is_lower_bound;
  json["block"] = finding.block;
  json["thread"] = finding.thread;
  json["operands"] = list(finding.operands, operand_json);
  json["process"] = finding.process;
  json["ranks"] = finding.ranks;
  json["occurrences"] = list(finding.occurrences, occurrence_json);
  json["regions"] = finding.regions;
  json["library_frame"] = finding.library_frame ? frame_json(*finding.library_frame) : Json();
  json["exact"] = finding.exact;
  json["chain"] = list(finding.chain, frame_json);
  json["other_lines"] = list(finding.other_sources, frame_json);
  json["device_stack"] = list(finding.device_stack, frame_json);
  json["host_stack"] = list(finding.host_stack, frame_json);
  json["forward_stack"] = list(finding.forward_stack, frame_json);
  json["capture_stack"] = list(finding.capture_stack, frame_json);
  json["root"] = root;
  json["follows_by_inference"] = finding.follows_by_inference;
  json["story"] = list(finding.steps, step_json);
  json["flow"] = list(finding.flow, flow_json);
  return json;
}

Json unchecked_json(const records::UncheckedKernel& entry, bool accepted) {
  Json json;
  json["kernel"] = entry.kernel;
  json["reason"] = entry.reason;
  json["launches"] = or_null(entry.launches);
  json["accepted"] = accepted;
  return json;
}

Json coverage_json(const findings::Report& report) {
  Json json;
  json["launches"] = report.coverage.launches;
  json["launches_checked"] = report.coverage.launches_checked;
  json["sites"] = report.coverage.sites;
  json["sites_checked"] = report.coverage.sites_checked;
  json["unchecked"] =
      list(report.coverage.unchecked, [&](const auto& entry) { return unchecked_json(entry, report.accepts(entry)); });
  // Here too, so that a reader who looks only at this list does not take a broken run for a clean one.
  for (const std::string& gap : report.gaps) json["unchecked"].push_back(unchecked_json({"*", gap}, false));
  return json;
}

Json device_json(const records::DeviceRecord& device) {
  Json json;
  json["ordinal"] = device.ordinal;
  json["name"] = device.name;
  json["architecture"] = fmt::format("sm_{}", device.sm);
  json["driver_version"] = device.driver_version;
  return json;
}

Json process_json(const findings::Process& process) {
  Json json;
  json["host"] = process.record.host;
  json["pid"] = process.record.pid;
  json["rank"] = process.rank ? Json(*process.rank) : Json();
  json["world_size"] = or_null(process.record.world_size);
  json["command"] = records::program_and_script(process.record.arguments);  // Older records hold every argument.
  json["exited"] = process.exited;
  json["settled"] = process.settled;
  json["devices"] = list(process.devices, device_json);
  return json;
}

}  // namespace

Json json_tree(const findings::Report& report) {
  Json json;
  json["schema"] = 1;
  json["complete"] = report.is_complete();
  json["checked_for_exceptions"] = report.probed;
  json["check_failed"] = report.check_failed();
  std::map<uint64_t, size_t> positions;
  for (size_t i = 0; i < report.findings.size(); ++i) positions.emplace(report.findings[i].id, i);
  const auto convert = [&](const findings::Finding& finding) {
    return finding_json(finding, positions[finding.story]);
  };
  json["findings"] = list(report.findings, convert);
  json["further_consequences"] = list(report.further, convert);
  json["suppressed"] = report.suppressed;
  json["coverage"] = coverage_json(report);
  json["problems"] = report.gaps;
  json["notices"] = report.notices;
  json["unmatched"] = report.unmatched;
  json["processes"] = list(report.processes, process_json);
  for (const auto& section : report.sections) section->add_to(json);
  return json;
}

std::string json_text(const Json& tree) { return tree.dump(1, ' ', false, Json::error_handler_t::replace) + "\n"; }

std::string to_json(const findings::Report& report) { return json_text(json_tree(report)); }

}  // namespace nanscope::report
