#include "cli/doctor.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <vector>

#include <nlohmann/json.hpp>

#include "cli/installation.h"
#include "sass/instruction.h"
#include "settings/sanitizer_library.h"
#include "support/error.h"
#include "support/files.h"
#include "support/subprocess.h"
#include "support/temporary_folder.h"

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr sass::Sm kTestedTarget{90};
constexpr std::string_view kSwitch = "NANSCOPE_SELF_TEST";
constexpr std::string_view kSanitizerChoice = "NANSCOPE_SANITIZER";

struct Check {
  bool passed = false;
  std::string text;
};

std::string variable(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return value != nullptr ? value : "";
}

std::string self_test_program() { return library_folder() / "nanscope-selftest"; }

// What src/selftest/main.cpp printed.
struct Transcript {
  struct Gpu {
    sass::Sm sm;
    std::string name;
  };
  struct Kernel {
    std::string name, kind, format, checksum;
    bool operator==(const Kernel&) const = default;
  };

  int driver = 0;  // Its CUDA version, as cuDriverGetVersion gives it.
  std::vector<Gpu> gpus;
  std::vector<Kernel> kernels;
  std::string failure;  // Empty if it ran to its end.

  void parse(const std::string& output) {
    std::istringstream words(output);
    for (std::string tag; words >> tag;) {
      if (tag == "driver") {
        words >> driver;
      } else if (tag == "gpu") {
        Gpu& gpu = gpus.emplace_back();
        std::getline(words >> gpu.sm.number >> std::ws, gpu.name);
      } else if (tag == "kernel") {
        Kernel& kernel = kernels.emplace_back();
        words >> kernel.name >> kernel.kind >> kernel.format >> kernel.checksum;
      }
    }
  }
};

// The user's own nanscope settings, and any tool that is attached, must not reach the test.
std::vector<std::string> clean_environment() {
  std::vector<std::string> environment{fmt::format("{}=0", kSwitch),
                                       fmt::format("{}={}", kSanitizerChoice, variable(kSanitizerChoice))};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("NANSCOPE_") && !text.starts_with("CUDA_INJECTION64_PATH=")) environment.emplace_back(text);
  }
  return environment;
}

Transcript transcript_of(std::vector<std::string> command) {
  const auto [status, output, errors] = run_tool(std::move(command), clean_environment());
  Transcript transcript;
  transcript.parse(output);
  if (status == 0) return transcript;
  transcript.failure = errors;
  if (WIFSIGNALED(status)) transcript.failure += strsignal(WTERMSIG(status));
  if (transcript.failure.ends_with('\n')) transcript.failure.pop_back();
  if (transcript.failure.empty()) transcript.failure = fmt::format("exit status {}", WEXITSTATUS(status));
  return transcript;
}

Check check_library() {
  const fs::path library = library_folder() / "libnanscope_inject.so";
  if (dlopen(library.c_str(), RTLD_NOW) == nullptr) return {false, fmt::format("libraries: {}", dlerror())};
  return {true, fmt::format("libraries: {}", library.string())};
}

Check check_sanitizer(const Transcript& machine) try {
  const fs::path library = sanitizer_library(library_folder(), machine.driver);
  if (dlopen(library.c_str(), RTLD_NOW) == nullptr) return {false, fmt::format("Sanitizer: {}", dlerror())};
  return {true, fmt::format("Sanitizer: {}", library.string())};
} catch (const Error& error) {
  return {false, error.what()};
}

Transcript describe_machine() { return transcript_of({self_test_program(), "--describe"}); }

// The report must be written even if the driver cannot be asked.
Transcript describe_machine_if_possible() try { return describe_machine(); } catch (const Error&) {
  return {};
}

std::string blame_driver(const Transcript& machine) {
  return fmt::format("the NVIDIA driver cannot be used ({}), so nothing was checked", machine.failure);
}

std::vector<Check> check_machine(const Transcript& machine) {
  std::vector<Check> checks;
  if (machine.driver != 0) {
    checks.push_back({true, fmt::format("driver: CUDA {}.{}", machine.driver / 1000, machine.driver % 1000 / 10)});
    checks.push_back(check_sanitizer(machine));
  }
  for (const auto& [sm, name] : machine.gpus) {
    const bool supported = sass::is_supported(sm);
    checks.push_back(
        {supported, fmt::format("GPU: {} (sm_{}){}", name, sm.number, supported ? "" : " is not supported")});
  }
  if (!machine.failure.empty()) checks.push_back({false, machine.failure});
  return checks;
}

Check check_findings(const Transcript::Kernel& kernel, const nlohmann::json& report) {
  std::set<std::string> expected;
  if (kernel.kind != "none") expected.insert(fmt::format("{} in {} (error)", kernel.kind, kernel.format));
  std::set<std::string> found;
  for (const nlohmann::json& finding : report.at("findings")) {
    const auto field = [&](const char* name) { return finding.at(name).get<std::string>(); };
    if (field("kernel") != kernel.name || field("severity") == "note") continue;
    found.insert(fmt::format("{} in {} ({})", field("kind"), field("format"), field("severity")));
  }
  const auto listed = [](const std::set<std::string>& findings) {
    std::string text;
    for (const std::string& finding : findings) text += (text.empty() ? "" : ", ") + finding;
    return text.empty() ? "nothing" : text;
  };
  const bool right = found == expected;
  return {right,
          fmt::format("{}: found {}{}", kernel.name, listed(found), right ? "" : ", but expected " + listed(expected))};
}

std::vector<Check> self_test() {
  const Transcript plain = transcript_of({self_test_program()});
  if (!plain.failure.empty()) return {{false, "the test kernels fail even without nanscope: " + plain.failure}};
  const TemporaryFolder scratch;
  const fs::path report_file = scratch.path() / "report.json";
  const Transcript checked = transcript_of({own_command(), "run", "--json", report_file, "--", self_test_program()});
  if (!checked.failure.empty()) return {{false, "the test kernels fail under nanscope:\n" + checked.failure}};
  const auto report = nlohmann::json::parse(read_if_possible(report_file), nullptr, false);
  if (report.is_discarded()) return {{false, "nanscope wrote no report on the test kernels"}};

  const nlohmann::json& coverage = report.at("coverage");
  const auto launches = coverage.at("launches_checked").get<size_t>();
  std::vector<Check> checks{
      {launches == plain.kernels.size(), fmt::format("checked {} of {} launches", launches, plain.kernels.size())}};
  for (const nlohmann::json& kernel : coverage.at("unchecked")) {
    checks.push_back(
        {false, fmt::format("{} ran unchecked: {}", kernel.value("kernel", ""), kernel.value("reason", ""))});
  }
  const bool same = checked.kernels == plain.kernels;
  checks.push_back({same, same ? "results are bit-identical" : "results differ from the plain run's"});
  for (const Transcript::Kernel& kernel : plain.kernels) checks.push_back(check_findings(kernel, report));
  return checks;
}

// An empty file in the user's cache whose presence says that a setup has passed. Without a cache, nothing has.
class Pass {
 public:
  explicit Pass(const std::string& setup) {
    fs::path cache = variable("XDG_CACHE_HOME");
    if (cache.empty() && !variable("HOME").empty()) cache = fs::path(variable("HOME")) / ".cache";
    const size_t key = std::hash<std::string>()(NANSCOPE_VERSION + read_if_possible("/proc/driver/nvidia/version") +
                                                variable(kSanitizerChoice) + setup);
    if (!cache.empty()) path_ = cache / "nanscope" / fmt::format("self-test-{:016x}", key);
  }

  bool is_recorded() const { return access(path_.c_str(), F_OK) == 0; }
  void record() const {
    std::error_code ignored;
    fs::create_directories(path_.parent_path(), ignored);
    const std::ofstream file(path_);
  }

 private:
  fs::path path_;
};

Pass pass_for(const Transcript& machine) {
  std::string setup = std::to_string(machine.driver);
  for (const Transcript::Gpu& gpu : machine.gpus) setup += gpu.name;
  return Pass(setup);
}

// Asking the driver for its GPUs takes up to a second. They are the same while the boot and the visible devices are.
Pass pass_for_this_boot() {
  std::set<std::string> devices;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/dev", ignored)) {
    if (entry.path().filename().string().starts_with("nvidia")) devices.insert(entry.path());
  }
  std::string setup = read_if_possible("/proc/sys/kernel/random/boot_id") + variable("CUDA_VISIBLE_DEVICES");
  for (const std::string& device : devices) setup += device;
  return Pass(setup);
}

bool print(const std::vector<Check>& checks) {
  for (const Check& check : checks) fmt::print("{:8}{}\n", check.passed ? "ok" : "FAILED", check.text);
  std::fflush(stdout);
  return std::ranges::all_of(checks, &Check::passed);
}

}  // namespace

int doctor() {
  const Transcript machine = describe_machine();
  std::vector<Check> checks = check_machine(machine);
  checks.push_back(check_library());
  const bool works = print(checks) && print(self_test());
  if (works) pass_for(machine).record();
  fmt::print("\nnanscope {} {} on this machine.\n", NANSCOPE_VERSION, works ? "works" : "cannot check programs");
  return works ? 0 : 1;
}

std::optional<std::string> self_test_failure() {
  if (variable(kSwitch) == "0") return std::nullopt;
  const Pass this_boot = pass_for_this_boot();
  if (this_boot.is_recorded()) return std::nullopt;
  const Transcript machine = describe_machine();
  if (machine.gpus.empty()) return std::nullopt;  // The run's own report will say so.

  // Kernels for an unsupported target are never rewritten.
  const auto untested = std::ranges::find_if(
      machine.gpus, [](const Transcript::Gpu& gpu) { return gpu.sm != kTestedTarget && sass::is_supported(gpu.sm); });
  if (const Pass pass = pass_for(machine); untested != machine.gpus.end() && !pass.is_recorded()) {
    if (const Check sanitizer = check_sanitizer(machine); !sanitizer.passed) return sanitizer.text;
    fmt::print(stderr, "nanscope: running a self-test, once, for {} (sm_{})\n", untested->name, untested->sm.number);
    const std::vector<Check> checks = self_test();
    if (const auto failed = std::ranges::find(checks, false, &Check::passed); failed != checks.end()) {
      return fmt::format(
          "the self-test failed on {} (sm_{}): {} (`nanscope doctor` shows every check; {}=0 checks regardless)",
          untested->name, untested->sm.number, failed->text, kSwitch);
    }
    pass.record();
  }
  this_boot.record();
  return std::nullopt;
}

std::string why_no_records() {
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr) {
    return "this machine has no NVIDIA driver (libcuda.so.1), so nothing was checked";
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
      visible != nullptr && (*visible == '\0' || *visible == '-')) {
    return "CUDA_VISIBLE_DEVICES hides every GPU, so nothing was checked";
  }
  const Transcript machine = describe_machine_if_possible();
  if (!machine.failure.empty()) return blame_driver(machine);
  return "the program never used CUDA, or cleared its environment first, so nothing was checked";
}

// The driver loads our library before it knows whether it can start.
std::string why_no_launches() {
  const Transcript machine = describe_machine_if_possible();
  if (machine.driver != 0 && !machine.failure.empty()) return blame_driver(machine);
  return "the program used CUDA but launched no kernel, so nothing was checked";
}

}  // namespace nanscope::cli
