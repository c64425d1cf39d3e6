#include "tools/trace/output/summary.h"

#include <limits>

#include <nlohmann/json.hpp>

#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::trace {
namespace {

using Json = nlohmann::ordered_json;

// Where a file has them all.
constexpr size_t kMostRowsShown = 10;

Json with_count(Json object, const Count& count) {
  object["warp_instructions"] = count.warp_instructions;
  object["active_lanes"] = count.active_lanes;
  object["executing_lanes"] = count.executing_lanes;
  object["lane_utilisation"] = count.share(count.executing_lanes);
  return object;
}

Json to_json(const std::string& name, const KernelCounts& counts) {
  Json kernel = with_count({{"kernel", demangle(name)}, {"launches", counts.launches}}, counts.total);
  Json& opcodes = kernel["opcodes"] = Json::array();
  for (const auto* row : ranked(counts.opcodes)) opcodes.push_back(with_count({{"opcode", row->first}}, row->second));
  Json& lines = kernel["lines"] = Json::array();
  for (const auto* row : ranked(counts.lines)) {
    const auto& [file, line] = row->first;
    lines.push_back(with_count({{"file", line != 0 ? Json(file) : Json()}, {"line", line != 0 ? Json(line) : Json()}},
                               row->second));
  }
  return kernel;
}

class Summary : public findings::Section {
 public:
  explicit Summary(Written written) : written_(std::move(written)) {
    for (const TracedLaunch& launch : written_.launches) instructions_ += launch.instructions;
  }

  void add(const records::ProcessRecord& /*process*/, const records::ExtraRecord& /*record*/) override {}

  std::string text(const findings::TextStyle& /*style*/) const override {
    const std::string folder = printable(short_path(written_.folder));
    if (written_.product != Product::Counts) {
      return fmt::format("nanscope: wrote {} of {} to {}\n", counted(instructions_, "warp instruction"),
                         counted(written_.launches.size(), "launch", "launches"), folder);
    }
    if (written_.folder.empty()) return counts_text(written_.counts, std::numeric_limits<size_t>::max());
    return counts_text(written_.counts, kMostRowsShown) +
           fmt::format("nanscope: wrote all counts to {}/counts.txt\n", folder);
  }

  void add_to(Json& report) const override {
    Json trace{{"format", name_of(written_.product)}, {"warp_instructions", instructions_}};
    Json& launches = trace["launches"] = Json::array();
    for (const TracedLaunch& launch : written_.launches) {
      launches.push_back({{"process", launch.process},
                          {"launch", launch.number},
                          {"kernel", demangle(launch.kernel)},
                          {"file", launch.file.empty() ? Json() : Json(launch.file)},
                          {"warp_instructions", launch.instructions},
                          {"complete", launch.ended}});
    }
    if (written_.product == Product::Counts) {
      Json& counts = trace["counts"] = Json::array();
      for (const auto* kernel : ranked(written_.counts)) counts.push_back(to_json(kernel->first, kernel->second));
    }
    report["trace"] = std::move(trace);
  }

 private:
  Written written_;
  uint64_t instructions_ = 0;
};

}  // namespace

std::shared_ptr<findings::Section> make_summary(Written written) {
  return std::make_shared<Summary>(std::move(written));
}

}  // namespace nanscope::trace
