// A run's options. `nanscope run` passes them to the program's processes as NANSCOPE_* environment variables.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope {

struct Checks {
  bool nan = true;
  bool inf = true;
  bool div0 = true;
  bool subnormal = false;
  bool underflow = false;  // To 0. It is sampled, as the next is.
  bool precision = false;  // Every kind of lost value.
  bool operator==(const Checks&) const = default;
};

struct Settings {
  std::string directory;  // For the record files.
  std::string run;        // Tells this run's files from those of others in the same folder.
  Checks checks;
  bool probe_none = false;    // Relocate each kernel, and insert nothing.
  bool add_ons_only = false;  // No exception checks: the run is for a trace, or for another tool's output.
  bool ranges = false;
  std::string bins;  // A file, or empty.
  bool poison = false;
  bool digest = false;
  std::string fill;
  std::string digest_kernel;
  bool audit = false;
  std::string trace;        // What `nanscope trace` was asked to write, or empty.
  std::string dump_cubins;  // A folder, or empty.
  bool fast = false;        // Watch only the ends of chains, until a kernel shows an exception.
  bool memory = false;
  bool flow = false;
  bool all = false;  // Show notes; so the probes also publish supplied infinities.
  bool break_on_error = false;
  std::string dump;  // A folder, or empty.
  uint64_t dump_limit_mib = 1024;
  std::string suppressions;  // A file, or empty.
  std::vector<std::string> kernels;
  std::vector<std::string> skip_kernels;
  std::vector<std::string> allow_unchecked;
  uint64_t first_launch = 1;
  uint64_t last_launch = std::numeric_limits<uint64_t>::max();
  uint64_t sample = 1;

  // Why the options leave a kernel or a launch unchecked, or nothing. The first is slow: ask once for each kernel.
  std::optional<std::string_view> reason_to_skip_kernel(const std::string& mangled_name) const;
  // Both numbers count from 1: among all launches of the process, and among those of this kernel.
  std::optional<std::string_view> reason_to_skip_launch(uint64_t launch, uint64_t launch_of_kernel) const;

  bool operator==(const Settings&) const = default;
};

// Whether a launch that went unchecked for this reason did so at the user's wish.
bool is_left_out(std::string_view reason);

// One option, as a flag and as a variable.
struct Setting {
  std::string_view flag;  // Empty for one that only `nanscope run` sets.
  std::string_view variable;
  std::string_view value_name;  // Empty for a switch, whose values are 0 and 1.
  std::string_view help;
  void (*parse)(Settings&, std::string_view);  // Throws Error.
  std::string (*print)(const Settings&);
};
std::span<const Setting> all_settings();

// NAME=value for each setting.
std::vector<std::string> to_environment(const Settings& settings);
// Both throw Error, naming the variable, for a bad value. Other variables are ignored, and an empty one is unset.
Settings settings_from(std::span<const std::string> assignments);
Settings settings_from_environment();

}  // namespace nanscope
