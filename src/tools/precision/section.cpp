#include "tools/precision/section.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <boost/container_hash/hash.hpp>
#include <nlohmann/json.hpp>

#include "findings/describe.h"
#include "support/error.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"
#include "tools/precision/words.h"

namespace nanscope::precision {
namespace {

using findings::Finding;
using findings::Severity;
using Json = nlohmann::ordered_json;

constexpr std::array<findings::Kind, kLosses> kKinds{findings::Kind::Underflow, findings::Kind::Saturation,
                                                     findings::Kind::Absorption, findings::Kind::Cancellation,
                                                     findings::Kind::Rounding};

auto line_of(const Finding& finding) {
  const findings::Place& place = finding.place;
  return std::tuple(finding.kind, finding.format, place.source.file, place.source.line,
                    place.source.file.empty() ? place.kernel : "");
}

auto weight_of(const Finding& finding) { return std::pair(finding.severity, finding.loss.value().rank()); }

// Of equally bad losses, the earliest goes first.
auto precedence_of(const Finding& finding) {
  return std::tuple(weight_of(finding), ~finding.place.launch, finding.loss.value().values, ~finding.place.offset);
}

// The worst of those that have the same key.
std::vector<Finding> worst_by(const auto& losses, const auto& key_of) {
  std::map<decltype(key_of(Finding{})), const Finding*> worst;
  for (const auto& [id, finding] : losses) {
    const Finding*& known = worst[key_of(finding)];
    if (known == nullptr || precedence_of(finding) > precedence_of(*known)) known = &finding;
  }
  std::vector<Finding> kept;
  for (const auto& [key, finding] : worst) kept.push_back(*finding);
  return kept;
}

Json row_json(const Finding& finding) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const findings::Place& place = finding.place;
  return {{"severity", name_of(finding.severity)},
          {"kind", name_of(finding.kind)},
          {"format", findings::name_of(finding.format)},
          {"share", finding.loss.value().share},
          {"message", finding.message},
          {"excuse", or_null(finding.loss.value().excuse)},
          {"file", or_null(place.source.file)},
          {"line", place.source.line != 0 ? Json(place.source.line) : Json()},
          {"module_path", or_null(place.module_path)},
          {"operator", or_null(place.framework_operator)},
          {"kernel", place.kernel}};
}

class PrecisionSection final : public findings::Section {
 public:
  void add(const records::ProcessRecord& process, const records::ExtraRecord& record) override {
    if (record.kind == SamplingRecord::kKind) {
      processes_[{process.pid, process.start_ns}].sampling = records::unpack<SamplingRecord>(record);
    } else if (record.kind == LossRecord::kKind) {
      const auto loss = records::unpack<LossRecord>(record);
      processes_[{process.pid, process.start_ns}].losses[loss.id] = describe(loss);
    }
  }

  std::vector<Finding> findings(const records::ProcessRecord& process) const override {
    const auto found = processes_.find({process.pid, process.start_ns});
    return found != processes_.end() ? worst_by(found->second.losses, line_of) : std::vector<Finding>{};
  }

  void forget_findings() override {
    for (auto& [key, process] : processes_) process.losses.clear();
  }

  std::string text(const findings::TextStyle& style) const override {
    if (processes_.empty()) return "";
    const SamplingRecord all = sampling();
    std::string text = fmt::format("nanscope: lost values were looked for in a sample: {} from {} of {}\n",
                                   counted(all.values, "value"), grouped(all.sampled_launches),
                                   counted(all.launches, "launch", "launches"));
    if (all.sampled_places < all.places) {
      text += fmt::format("  not sampled: {} of the {} that launch a kernel\n",
                          grouped(all.places - all.sampled_places), counted(all.places, "place"));
    }
    if (all.kernels_without_room.empty()) return text;
    text += fmt::format("  not sampled: {} with no registers to spare{}\n",
                        counted(all.kernels_without_room.size(), "kernel"), style.all ? "" : " (see --all)");
    for (const std::string& kernel : all.kernels_without_room) {
      if (style.all) text += fmt::format("    {}\n", printable(short_name(demangle(kernel))));
    }
    return text;
  }

  void add_to(Json& report) const override {
    if (processes_.empty()) return;
    std::vector<std::pair<uint64_t, Finding>> every;
    for (const auto& [key, process] : processes_)
      every.insert(every.end(), process.losses.begin(), process.losses.end());
    std::vector<Finding> rows =
        worst_by(every, [](const Finding& finding) { return std::pair(line_of(finding), finding.place.module_path); });
    std::ranges::stable_sort(rows, std::greater{}, weight_of);

    const SamplingRecord all = sampling();
    Json& json = report["precision"];
    json = {
        {"launches", all.launches}, {"launches_sampled", all.sampled_launches}, {"values_sampled", all.values},
        {"places", all.places},     {"places_sampled", all.sampled_places},     {"kernels_not_sampled", Json::array()},
        {"losses", Json::array()}};
    for (const std::string& kernel : all.kernels_without_room) json["kernels_not_sampled"].push_back(demangle(kernel));
    for (const Finding& row : rows) json["losses"].push_back(row_json(row));
  }

 private:
  struct Process {
    SamplingRecord sampling;
    std::map<uint64_t, Finding> losses;  // By the record's id.
  };

  SamplingRecord sampling() const {
    SamplingRecord all;
    std::set<std::string> kernels;
    for (const auto& [key, process] : processes_) {
      const SamplingRecord& one = process.sampling;
      all.launches += one.launches;
      all.sampled_launches += one.sampled_launches;
      all.values += one.values;
      all.places += one.places;
      all.sampled_places += one.sampled_places;
      kernels.insert(one.kernels_without_room.begin(), one.kernels_without_room.end());
    }
    all.kernels_without_room.assign(kernels.begin(), kernels.end());
    return all;
  }

  Finding describe(const LossRecord& loss) {
    const auto is_known = [](arithmetic::Format format) { return format <= arithmetic::kLastFormat; };
    const auto has_known_format = [&](const RawOperand& operand) { return is_known(operand.how.format); };
    if (static_cast<size_t>(loss.loss) >= kLosses || !is_known(loss.format) ||
        loss.example.operands.size() > arithmetic::kMaxArguments ||
        !std::ranges::all_of(loss.example.operands, has_known_format))
      throw Error("a loss of precision is of no known kind");

    Finding finding = findings::finding_at(loss.kernel, loss.launch, loss.context, symbolizer_, loss.frames);
    finding.severity = loss.excuse == Excuse::None ? Severity::Warning : Severity::Note;
    finding.kind = kKinds.at(static_cast<size_t>(loss.loss));
    finding.fate = findings::Fate::Lost;
    finding.format = loss.format;
    finding.message = message_for(loss);
    if (loss.excuse == Excuse::None || loss.loss == Loss::Saturation) finding.hint = hint_for(loss);
    finding.place.offset = loss.offset;
    finding.place.instruction = loss.instruction;
    finding.changed_ns = loss.time_ns;
    for (const RawOperand& operand : loss.example.operands)
      finding.operands.push_back(findings::read_scalar(operand.bits, operand.how));
    finding.loss = {.share = loss.share / LossRecord::kWhole,
                    .values = loss.values,
                    .launches = loss.launches,
                    .sampled_launches = loss.sampled_launches,
                    .example = example_for(loss),
                    .excuse = std::string(words_for(loss.excuse))};
    finding.id = finding.likeness = boost::hash_value(line_of(finding));
    return finding;
  }

  findings::Symbolizer symbolizer_;
  std::map<std::pair<uint32_t, uint64_t>, Process> processes_;
};

}  // namespace

std::shared_ptr<findings::Section> make_section() { return std::make_shared<PrecisionSection>(); }

}  // namespace nanscope::precision
