#include "cli/process/descendants.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>
#include <thread>

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kMostListings = 8;
constexpr int kMostReadings = 200;
constexpr auto kTimeToExec = 1ms;

std::vector<std::string> strings_in(const fs::path& path) {
  std::vector<std::string> strings;
  std::ifstream file(path);
  for (std::string text; std::getline(file, text, '\0');) strings.push_back(text);
  return strings;
}

// Not so for a zombie, a kernel thread or another user's process.
bool runs_a_program(const fs::path& process) {
  std::error_code error;
  return !fs::read_symlink(process / "exe", error).empty();
}

// During an exec a process shows no environment, or only a part, and its arguments vanish or change.
bool started_with(const fs::path& process, const std::string& variable) {
  for (int reading = 0; reading < kMostReadings && runs_a_program(process); ++reading) {
    const std::vector<std::string> arguments = strings_in(process / "cmdline");
    const std::vector<std::string> environment = strings_in(process / "environ");
    if (std::ranges::find(environment, variable) != environment.end()) return true;
    if (!arguments.empty() && strings_in(process / "cmdline") == arguments) return false;
    std::this_thread::sleep_for(kTimeToExec);
  }
  return false;
}

}  // namespace

std::vector<pid_t> processes_with(const std::string& variable) {
  std::vector<pid_t> found;
  std::set<pid_t> seen;
  // One that was listed may fork and end before it is read, so list again until none is new.
  for (int listing = 0; listing < kMostListings; ++listing) {
    const size_t seen_before = seen.size();
    std::error_code error;
    for (fs::directory_iterator entry("/proc", error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
      if (pid > 0 && seen.insert(pid).second && started_with(entry->path(), variable)) found.push_back(pid);
    }
    if (seen.size() == seen_before) break;
  }
  return found;
}

}  // namespace nanscope::cli
