// sample_run SCENARIO FOLDER [TEXT] writes the records of an imagined run. Source files are named as they would be from
// the folder's parent.

#include <filesystem>
#include <string_view>

#include "findings/ranks/rank.h"
#include "tools/ranges/records.h"

namespace nanscope::test {
namespace {

void write_job(const std::string& folder) {
  for (uint32_t number = 0; number < 4; ++number) {
    Rank rank(folder, {.rank = number, .source = std::filesystem::path(folder).replace_filename("model.cu")});
    if (number == 3) rank.divides_zeros_idly(2);
    if (number == 1) rank.divides_zeros(1200);
    rank.updates_with_nan(1260);
    if (number == 2) rank.overflows(3000);
    rank.end(4000);
  }
}

// Every name that comes from outside is `text`.
void write_named(const std::string& folder, const std::string& text) {
  Recording run(folder, {.host = "host", .pid = 1, .arguments = {text}});
  run.write(records::DeviceRecord{.name = text, .sm = 90});
  KernelSketch kernel(text, 0, std::filesystem::path(folder).parent_path().string() + "/" + text);
  const uint32_t divide = kernel.birth(Operation::Divide, 2, 1);
  const uint32_t store = kernel.store(2, {divide});
  run.write(kernel.record);
  run.launched(1, {.stack = {{.file = text, .line = 1, .function = text}, {.module = text, .offset = 16}},
                   .framework_operator = text,
                   .module_path = text,
                   .regions = {text}});
  run.see(1, divide, ExceptionClass::Nan, {0, 0});
  run.see(1, store, ExceptionClass::Nan);
  run.write(records::ProblemRecord{records::Problem::Other, text});
  run.write(records::CoverageRecord{.launches = 2, .launches_checked = 1, .unchecked = {{text, text, 1}}});
  run.write(records::ExitRecord{});
}

// Values that double with each launch. In FP16, the 16th overflows.
void write_growth(const std::string& folder) {
  Recording run(Settings{.directory = folder, .ranges = true});
  ranges::RangesRecord ranges{.kernel = "grow", .launches = 16};
  for (const Format format : {Format::F32, Format::F16}) {
    ranges::FormatRanges& own = ranges.formats.emplace_back(ranges::Histogram::of(format));
    const ranges::Encoding& encoding = ranges::encoding_of(format);
    for (uint32_t launch = 1; launch <= ranges.launches; ++launch) {
      const int exponent = static_cast<int>(launch);
      const bool overflows = exponent == encoding.infinite_exponent();
      own.values.cells[ranges::Histogram::kSubnormals + encoding.bias() + exponent] = 100;
      own.trend.push_back({launch, launch, overflows ? encoding.zero_exponent() : exponent, overflows});
      if (overflows) own.first_non_finite_launch = launch;
    }
  }
  run.write(records::pack(ranges::BinsRecord{}));
  run.write(records::pack(ranges));
  run.end(ranges.launches);
}

void write_many(const std::string& folder, uint32_t findings) {
  Recording run(Settings{.directory = folder});
  for (uint32_t launch = 1; launch <= findings; ++launch) {
    KernelSketch kernel("kernel_" + std::to_string(launch) + "_of_many", 2 * launch);
    const uint32_t divide = kernel.birth(Operation::Divide, 2, launch);
    const uint32_t store = kernel.store(launch, {divide});
    run.write(kernel.record);
    run.launched(launch, {.stack = {python("/src/model.py", launch % 50), python("/src/train.py", 40)}});
    run.see(launch, divide, ExceptionClass::Pole, {static_cast<float>(launch), 0});
    run.see(launch, store, ExceptionClass::Infinity);
  }
  run.end(findings);
}

}  // namespace
}  // namespace nanscope::test

int main(int, char** argv) {
  using namespace nanscope::test;
  const std::string_view scenario = argv[1];
  if (scenario == "job") write_job(argv[2]);
  if (scenario == "named") write_named(argv[2], argv[3]);
  if (scenario == "growth") write_growth(argv[2]);
  if (scenario == "many") write_many(argv[2], std::stoi(argv[3]));
  if (scenario == "clean") Recording(nanscope::Settings{.directory = argv[2]}).end(3);
  if (scenario == "part") Rank(argv[2], {}).end(3);
}
