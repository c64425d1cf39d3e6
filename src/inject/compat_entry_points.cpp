#include "tools/compat/preload/entry_points.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "inject/extensions.h"
#include "runtime/injection.h"
#include "runtime/session.h"
#include "support/guest.h"
#include "tools/compat/extension.h"
#include "tools/compat/gpu_fpx/gpu_fpx.h"
#include "tools/compat/nixnan/nixnan.h"
#include "tools/ranges/runtime/extension.h"

namespace nanscope::inject {
namespace {

// We are inside cuInit, where the program's exit handlers could wait for locks that this thread holds.
[[noreturn]] void end_process(int status) {
  std::fflush(nullptr);
  _exit(status);
}

std::shared_ptr<compat::EmulatedTool> make_tool(std::string_view name) {
  if (name == "nixnan") return compat::make_nixnan();
  return name == "analyzer" ? compat::make_analyzer() : compat::make_detector();
}

void attach(const std::shared_ptr<compat::EmulatedTool>& tool) {
  std::vector<runtime::ExtensionMaker> makers = extension_makers();
  makers.emplace_back([&](runtime::Session& session) { return compat::make_front_end(session, tool); });
  runtime::attach([&] { return tool->settings(); }, makers);
  const runtime::Session* session = runtime::attached_session();
  if (session == nullptr) return;
  for (const records::ProblemRecord& problem : session->collector.problems()) {
    if (problem.problem == records::Problem::AttachFailed)
      tool->warn("this process runs unchecked: " + problem.message);
  }
}

}  // namespace
}  // namespace nanscope::inject

void nanscope_compat_attach(const char* tool) noexcept {
  using namespace nanscope;
  using namespace nanscope::inject;
  const nanscope::GuestScope guest;
  try {
    attach(make_tool(tool));
  } catch (const compat::Exit& exit) {
    end_process(exit.status);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nanscope: error: %s\n", error.what());
    end_process(EXIT_FAILURE);
  }
}

void nanscope_compat_histogram(unsigned long long* counters) noexcept {
  using namespace nanscope;
  runtime::Session* session = runtime::attached_session();
  const ranges::Ranges* ranges = session != nullptr ? session->extension<ranges::Ranges>() : nullptr;
  if (ranges == nullptr) return;
  const GuestScope guest;
  try {
    session->collector.collect();
    for (const ranges::Histogram& histogram : ranges->totals()) {
      const std::optional<size_t> row = compat::nixnan_number(histogram.format);
      if (!row) continue;
      const int bias = ranges::encoding_of(histogram.format).bias();
      for (size_t cell = 0; cell < histogram.cells.size(); ++cell) {
        counters[*row * compat::kCountersInFormat + (histogram.exponent_of(cell) + bias)] += histogram.cells[cell];
      }
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "nanscope: warning: cannot read the histogram: %s\n", error.what());
  }
}
