#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>
#include <string_view>

#include "findings/reporter.h"
#include "findings/suppressions.h"
#include "fuzz/targets.h"
#include "report/json.h"
#include "report/sarif.h"
#include "report/text.h"
#include "tools/diff/comparison.h"
#include "tools/ranges/bin_file.h"
#include "tools/sections.h"

namespace nanscope::fuzz {
namespace {

std::string_view text_of(Input input) { return {reinterpret_cast<const char*>(input.data()), input.size()}; }

std::string as_file(Input input) {
  static const int file = memfd_create("input", MFD_CLOEXEC);
  if (ftruncate(file, 0) != 0 || pwrite(file, input.data(), input.size(), 0) != std::ssize(input)) {
    throw std::runtime_error("cannot write the input");
  }
  return fmt::format("/proc/self/fd/{}", file);
}

}  // namespace

void records(Input input) {
  namespace report = nanscope::report;
  findings::Reporter reporter(as_file(input), {.all = true, .sections = make_sections()});
  reporter.read_to_end();
  const findings::Report told = reporter.report();
  const findings::TextStyle style{.all = true};
  for (const findings::Finding& finding : told.findings) report::diagnostic_text(told, finding, style);
  for (const auto& section : told.sections) section->text(style);
  report::summary_text(told, style);
  report::to_json(told);
  report::to_sarif(told, true);
}

void report(Input input) {
  namespace report = nanscope::report;
  static const diff::Digest known = diff::read_digest(R"({"schema": 1, "findings": [], "kernels": []})");
  const diff::Digest digest = diff::read_digest(text_of(input));
  diff::compare(digest, digest, {});
  diff::compare(known, digest, {});
}

void bins(Input input) { nanscope::ranges::parse_bin_file(text_of(input), "bins.json"); }

void suppressions(Input input) {
  static const nanscope::findings::Finding finding{.place = {.kernel = "void ns::scale<float>(float*)"},
                                                   .host_stack = {{.file = "/src/train.py", .line = 88}}};
  nanscope::findings::Suppressions::read(as_file(input)).cover(finding);
}

}  // namespace nanscope::fuzz
