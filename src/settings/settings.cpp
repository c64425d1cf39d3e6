#include "settings/settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>

#include <fmt/ranges.h>

#include "support/error.h"
#include "support/names.h"
#include "support/number.h"

namespace nanscope {
namespace {

constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();

constexpr std::array<std::pair<std::string_view, bool Checks::*>, 5> kKinds{{{"nan", &Checks::nan},
                                                                             {"inf", &Checks::inf},
                                                                             {"div0", &Checks::div0},
                                                                             {"subnormal", &Checks::subnormal},
                                                                             {"underflow", &Checks::underflow}}};
constexpr std::string_view kChoices = "nan, inf, div0, subnormal, underflow, all and precision";

uint64_t parse_positive(std::string_view text) {
  const uint64_t value = parse_number<uint64_t>(text).value_or(0);
  if (value == 0) throw Error("'{}' is not a whole number of at least 1", text);
  return value;
}

void parse_checks(Settings& settings, std::string_view text) {
  Checks checks{.nan = false, .inf = false, .div0 = false, .subnormal = false};
  const std::vector<std::string> items = split_patterns(text);
  if (items.empty()) throw Error("no kind is given: choose from {}", kChoices);
  for (const std::string& item : items) {
    const std::string kind = boost::to_lower_copy(std::string(item));
    bool known = false;
    checks.precision |= kind == "precision";
    for (const auto& [name, member] : kKinds) {
      if (kind == name || kind == "all" || (kind == "precision" && name != "subnormal")) known = checks.*member = true;
    }
    if (!known) throw Error("unknown kind '{}': choose from {}", item, kChoices);
  }
  settings.checks = checks;
}

std::string print_checks(const Settings& settings) {
  std::vector<std::string_view> names;
  for (const auto& [name, member] : kKinds) {
    if (settings.checks.*member) names.push_back(name);
  }
  if (settings.checks.precision) names.emplace_back("precision");
  return fmt::format("{}", fmt::join(names, ","));
}

void parse_probe(Settings& settings, std::string_view text) {
  if (text != "none" && text != "exceptions") throw Error("unknown probe '{}': choose exceptions or none", text);
  settings.probe_none = text == "none";
}

std::string print_probe(const Settings& settings) { return settings.probe_none ? "none" : "exceptions"; }

void parse_launches(Settings& settings, std::string_view text) {
  const size_t colon = text.find(':');
  const std::string_view from = text.substr(0, colon);
  const std::string_view to = colon == std::string_view::npos ? from : text.substr(colon + 1);
  settings.first_launch = from.empty() ? 1 : parse_positive(from);
  settings.last_launch = to.empty() ? kNoLimit : parse_positive(to);
  if (settings.first_launch > settings.last_launch) throw Error("the range '{}' ends before it starts", text);
}

std::string print_launches(const Settings& settings) {
  if (settings.last_launch == kNoLimit) return fmt::format("{}:", settings.first_launch);
  return fmt::format("{}:{}", settings.first_launch, settings.last_launch);
}

void assign(std::string& value, std::string_view text) { value = text; }
void assign(uint64_t& value, std::string_view text) { value = parse_positive(text); }
void assign(std::vector<std::string>& value, std::string_view text) {
  value = split_patterns(text);
  if (value.empty()) throw Error("no pattern is given");
}
void assign(bool& value, std::string_view text) {
  if (text != "0" && text != "1") throw Error("'{}' is neither 0 nor 1", text);
  value = text == "1";
}

std::string text_of(const std::string& value) { return value; }
std::string text_of(uint64_t value) { return std::to_string(value); }
std::string text_of(const std::vector<std::string>& value) { return fmt::format("{}", fmt::join(value, ",")); }
std::string text_of(bool value) { return value ? "1" : "0"; }

template <auto Member>
constexpr Setting plain(std::string_view flag, std::string_view variable, std::string_view value_name,
                        std::string_view help) {
  return {flag,
          variable,
          value_name,
          help,
          [](Settings& settings, std::string_view text) { assign(settings.*Member, text); },
          [](const Settings& settings) { return text_of(settings.*Member); }};
}

constexpr std::array kSettings{
    Setting{"--check", "NANSCOPE_CHECK", "KINDS",
            "What to look for: nan, inf, div0, subnormal, underflow, all, or precision for lost finite values "
            "[nan,inf,div0]",
            parse_checks, print_checks},
    plain<&Settings::fast>("--fast", "NANSCOPE_FAST", "",
                           "Check only where values end, until a kernel shows an exception"),
    plain<&Settings::memory>("--memory", "NANSCOPE_MEMORY", "", "Also check loads that no arithmetic uses"),
    plain<&Settings::flow>("--flow", "NANSCOPE_FLOW", "", "Show each instruction that an exceptional value passes"),
    plain<&Settings::all>("--all", "NANSCOPE_ALL", "", "Also show notes: harmless and intended values"),
    plain<&Settings::ranges>("--ranges", "NANSCOPE_RANGES", "", "Also count the exponents of each kernel's values"),
    plain<&Settings::bins>("--bins", "NANSCOPE_BINS", "FILE", "Report as values fill the exponent ranges in FILE"),
    plain<&Settings::audit>("--audit", "NANSCOPE_AUDIT", "", "Also say which math in each kernel is fast or accurate"),
    plain<&Settings::poison>("--poison", "NANSCOPE_POISON", "",
                             "Fill new memory with NaNs, to find reads of what nobody wrote"),
    plain<&Settings::digest>("--digest", "NANSCOPE_DIGEST", "",
                             "Also record a hash of each launch's results, for `nanscope diff`"),
    plain<&Settings::suppressions>("--suppressions", "NANSCOPE_SUPPRESSIONS", "FILE",
                                   "Hide and count the findings that FILE lists"),
    plain<&Settings::kernels>("--kernels", "NANSCOPE_KERNELS", "PATTERNS",
                              "Check only kernels whose name contains one of these"),
    plain<&Settings::skip_kernels>("--skip-kernels", "NANSCOPE_SKIP_KERNELS", "PATTERNS",
                                   "Do not check kernels whose name contains one of these"),
    plain<&Settings::allow_unchecked>("--allow-unchecked", "NANSCOPE_ALLOW_UNCHECKED", "PATTERNS",
                                      "Do not fail the check if these kernels cannot be checked"),
    Setting{"--launches", "NANSCOPE_LAUNCHES", "FROM:TO", "Check only these launches, counted from 1", parse_launches,
            print_launches},
    plain<&Settings::sample>("--sample", "NANSCOPE_SAMPLE", "N", "Check each kernel's first launch, then every Nth"),
    plain<&Settings::break_on_error>("--break", "NANSCOPE_BREAK", "",
                                     "Stop at the first error, for a debugger: an exception in Python, or SIGTRAP"),
    plain<&Settings::dump>("--dump", "NANSCOPE_DUMP", "DIR",
                           "Save the inputs of the first error's PyTorch operator or Triton kernel; slow"),
    plain<&Settings::dump_limit_mib>("--dump-limit", "NANSCOPE_DUMP_LIMIT", "MIB",
                                     "The most that those inputs may take [1024]"),
    plain<&Settings::directory>("--out", "NANSCOPE_OUT", "DIR", "Keep the record files in DIR, for `nanscope report`"),
    Setting{"--probe", "NANSCOPE_PROBE", "NAME", "exceptions, or none to rewrite kernels but check nothing",
            parse_probe, print_probe},
    plain<&Settings::dump_cubins>("--dump-cubins", "NANSCOPE_DUMP_CUBINS", "DIR",
                                  "Save the cubins of launched kernels in DIR"),
    plain<&Settings::add_ons_only>("", "NANSCOPE_ADD_ONS_ONLY", "", "Leaves out the exception checks"),
    plain<&Settings::fill>("", "NANSCOPE_FILL", "BYTE", "What new memory is filled with, for `nanscope repeat`"),
    plain<&Settings::digest_kernel>("", "NANSCOPE_DIGEST_KERNEL", "NAME", "Hashes each store of this kernel apart"),
    plain<&Settings::trace>("", "NANSCOPE_TRACE", "FORMAT", "What `nanscope trace` writes"),
    plain<&Settings::run>("", "NANSCOPE_RUN", "ID", "Marks the record files of one run"),
};

void apply(Settings& settings, const Setting& setting, std::string_view text) {
  try {
    if (!text.empty()) setting.parse(settings, text);
  } catch (const Error& error) {
    throw Error("{}: {}", setting.variable, error.what());
  }
}

}  // namespace

std::optional<std::string_view> Settings::reason_to_skip_kernel(const std::string& mangled_name) const {
  if (kernels.empty() && skip_kernels.empty()) return std::nullopt;
  const auto names_it = [&](const std::string& pattern) { return names_symbol(pattern, mangled_name); };
  if (std::ranges::any_of(skip_kernels, names_it)) return "left out by --skip-kernels";
  if (!kernels.empty() && std::ranges::none_of(kernels, names_it)) return "left out by --kernels";
  return std::nullopt;
}

std::optional<std::string_view> Settings::reason_to_skip_launch(uint64_t launch, uint64_t launch_of_kernel) const {
  if (launch < first_launch || launch > last_launch) return "left out by --launches";
  if ((launch_of_kernel - 1) % sample != 0) return "left out by --sample";
  return std::nullopt;
}

// Records keep only the words of a reason. The last two are those of the preloaded libraries.
bool is_left_out(std::string_view reason) {
  return reason.starts_with("left out by ") || reason == "the kernel lists leave it out" ||
         reason == "SAMPLING leaves it out";
}

std::span<const Setting> all_settings() { return kSettings; }

std::vector<std::string> to_environment(const Settings& settings) {
  std::vector<std::string> assignments;
  assignments.reserve(kSettings.size());
  for (const Setting& setting : kSettings) {
    assignments.push_back(fmt::format("{}={}", setting.variable, setting.print(settings)));
  }
  return assignments;
}

Settings settings_from(std::span<const std::string> assignments) {
  Settings settings;
  for (const std::string_view assignment : assignments) {
    const size_t equals = assignment.find('=');
    const auto* setting = std::ranges::find(kSettings, assignment.substr(0, equals), &Setting::variable);
    if (equals != std::string_view::npos && setting != kSettings.end()) {
      apply(settings, *setting, assignment.substr(equals + 1));
    }
  }
  return settings;
}

Settings settings_from_environment() {
  Settings settings;
  for (const Setting& setting : kSettings) {
    if (const char* text = std::getenv(std::string(setting.variable).c_str())) apply(settings, setting, text);
  }
  return settings;
}

}  // namespace nanscope
