#include "cli/dump.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <sstream>
#include <thread>
#include <vector>

#include "support/error.h"
#include "support/files.h"

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kTimeToStartSaving{500};
constexpr std::chrono::seconds kLongestSaving{60};

}  // namespace

Dump::Dump(const std::string& folder) try
    : name_(folder), folder_(fs::absolute(folder)), candidates_(folder_ / "undecided") {
  is_new_ = fs::create_directories(folder_);
  if (!fs::is_empty(folder_)) throw Error("--dump: '{}' is not empty: name another folder, or remove it", folder);
  if (is_new_) fs::permissions(folder_, fs::perms::owner_all);
  fs::create_directory(candidates_);
  fs::permissions(candidates_, fs::perms::owner_all);
} catch (const fs::filesystem_error& error) {
  throw Error("--dump: cannot make the folder '{}': {}", folder, error.code().message());
}

Dump::~Dump() {
  std::error_code ignored;
  fs::remove_all(candidates_, ignored);
  if (is_new_) fs::remove(folder_, ignored);
}

// Each is named PID-FIRST-LAST, for its launches. A Triton kernel's lies inside that of the operator which called it.
std::optional<fs::path> Dump::candidate_for(const findings::Report& report) const {
  const findings::Finding& finding = report.findings.front();
  std::optional<fs::path> best;
  uint64_t fewest = std::numeric_limits<uint64_t>::max();
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(candidates_, ignored)) {
    std::istringstream name(path.filename());
    uint32_t pid = 0;
    uint64_t first = 0;
    uint64_t last = 0;
    ((name >> pid).ignore() >> first).ignore() >> last;
    const bool is_its = name.eof() && pid == report.processes[finding.process].record.pid &&
                        first <= finding.place.launch && finding.place.launch <= last;
    if (!is_its || last - first >= fewest) continue;
    best = path;
    fewest = last - first;
  }
  return best;
}

void Dump::wait_for(const findings::Report& report) const {
  const auto is_saving = [this] {
    std::error_code ignored;
    return std::ranges::any_of(fs::directory_iterator(candidates_, ignored),
                               [](const fs::path& path) { return path.has_extension(); });
  };
  const auto deadline = std::chrono::steady_clock::now() + kLongestSaving;
  while (!candidate_for(report) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kTimeToStartSaving);
    if (!is_saving()) break;
  }
}

std::string Dump::finish(const findings::Report& report) const try {
  if (report.count(findings::Severity::Error) == 0) return "--dump saved nothing, since there is no error";
  const std::optional<fs::path> candidate = candidate_for(report);
  if (!candidate) {
    const findings::Finding& finding = report.findings.front();
    return fmt::format("--dump saved nothing: {}",
                       !finding.capture_stack.empty() ? "the first error was born in a CUDA graph. Run it without one"
                       : !finding.is_seen
                           ? "the first error was found only after its operator had ended"
                           : "it did not see a PyTorch operator or a Triton kernel launch the first error");
  }
  if (const std::string refusal = read_if_possible(*candidate / "refusal"); !refusal.empty())
    return "--dump could not save the first error's inputs: " + refusal;
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(*candidate), {})) {
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
    fs::rename(file, folder_ / file.filename());
  }
  return fmt::format("the first error's inputs are saved, and this reproduces it: python {}",
                     (fs::path(name_) / "replay.py").string());
} catch (const fs::filesystem_error& error) {
  return "--dump could not save the first error's inputs: " + error.code().message();
}

}  // namespace nanscope::cli
