#include "cli/inspect/inspect.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "cli/inspect/machine_code.h"
#include "cli/inspect/requirements.h"
#include "cli/inspect/sweep.h"
#include "cli/output.h"
#include "cli/report_files.h"
#include "sass/instruction.h"
#include "support/error.h"
#include "support/names.h"
#include "support/number.h"
#include "support/phrases.h"
#include "support/printable.h"
#include "tools/audit/presentation.h"

namespace nanscope::cli {
namespace {

// Reasons that differ only in their numbers and quoted names are one reason.
std::string shape_of(std::string_view reason) {
  std::string shape;
  for (size_t i = 0; i < reason.size(); ++i) {
    const bool opens_quote = reason[i] == '\'' && (i == 0 || reason[i - 1] == ' ');
    if (opens_quote) {
      i = std::min(reason.find('\'', i + 1), reason.size());
    } else if (std::isdigit(static_cast<unsigned char>(reason[i])) != 0) {
      i = std::min(reason.find_first_not_of("0123456789abcdefx", i), reason.size()) - 1;
    } else {
      shape += reason[i];
    }
  }
  return shape;
}

class Reasons {
 public:
  void add(const std::string& reason, const std::string& where) {
    ++groups_.try_emplace(shape_of(reason), Group{reason, where}).first->second.count;
  }

  // The commonest first, each with its first example.
  void print(std::FILE* out, std::string_view verdict) const {
    std::vector<Group> groups;
    for (const auto& [shape, group] : groups_) groups.push_back(group);
    std::ranges::stable_sort(groups, std::greater(), &Group::count);
    for (const Group& group : groups) {
      const std::string where = short_name(demangle(group.where));
      fmt::print(out, "  {} {}: {}\n    {} {}\n", grouped(group.count), verdict, printable(group.reason),
                 group.count == 1 ? "in" : "first in", printable(where));
    }
  }

 private:
  struct Group {
    std::string reason;
    std::string where;
    size_t count = 0;
  };
  std::map<std::string, Group> groups_;
};

struct Tally {
  size_t cubins = 0;
  size_t unreadable_cubins = 0;
  size_t kernels = 0;
  size_t passed = 0;
  size_t sites = 0;
  Reasons failures;
  Reasons gaps;

  void add(const FoundCubin& found, const CubinOutcome& outcome) {
    ++cubins;
    if (!outcome.failure.empty()) {
      ++unreadable_cubins;
      failures.add(outcome.failure, place_of(found));
    }
    for (const KernelOutcome& kernel : outcome.kernels) {
      ++kernels;
      if (!kernel.failure.empty()) {
        failures.add(kernel.failure, kernel.name);
        continue;
      }
      ++passed;
      sites += kernel.sites;
      for (const std::string& gap : kernel.gaps) gaps.add(gap, kernel.name);
    }
  }

  bool failed() const { return passed != kernels || unreadable_cubins != 0; }
};

struct Selection {
  std::vector<FoundCubin> cubins;
  std::map<int, size_t> unsupported;  // How many cubins, for each architecture.
};

Selection select_cubins(const std::vector<FoundCubin>& all, const InspectOptions& options) {
  if (all.empty()) {
    throw Error(
        "'{}' holds no GPU machine code. If it makes its kernels at run time, audit them with `nanscope run --audit`, "
        "or keep their code with `nanscope run --dump-cubins`",
        options.file);
  }
  Selection selection;
  std::set<int> present;
  for (const FoundCubin& found : all) {
    const cubin::PackedCubin& packed = found.packed;
    present.insert(packed.sm.number);
    if (options.sm && options.sm != packed.sm.number) continue;
    if (sass::is_supported(packed.sm)) {
      selection.cubins.push_back(found);
    } else {
      ++selection.unsupported[packed.sm.number];
    }
  }
  if (!selection.cubins.empty()) return selection;
  if (selection.unsupported.empty()) {
    throw Error("'{}' has no code for sm_{}, only for sm_{}", options.file, options.sm.value_or(0),
                fmt::join(present, ", sm_"));
  }
  throw Error("'{}': nanscope does not support sm_{}", options.file, selection.unsupported.begin()->first);
}

// Before the first cubin of each file in a folder.
void print_file_heading(std::FILE* out, const std::vector<FoundCubin>& cubins, size_t number) {
  const std::string& file = cubins[number].file;
  if (!file.empty() && (number == 0 || file != cubins[number - 1].file)) fmt::print(out, "== {}\n", printable(file));
}

void print_sites(std::FILE* out, sass::Sm sm, const CubinOutcome& outcome) {
  for (const KernelOutcome& kernel : outcome.kernels) {
    fmt::print(out, "{} (sm_{}): {}\n{}\n", printable(demangle(kernel.name)), sm.number,
               kernel.failure.empty() ? counted(kernel.sites, "site") : "failed: " + printable(kernel.failure),
               kernel.listing);
  }
}

void print_tally(std::FILE* out, int sm, const Tally& tally, const InspectOptions& options) {
  fmt::print(out, "sm_{}: {} {} of {} in {}{}\n", sm, options.verify ? "rewrote and verified" : "analysed",
             grouped(tally.passed), counted(tally.kernels, "kernel"), counted(tally.cubins, "cubin"),
             options.plans_probes() ? ", with " + counted(tally.sites, "site") : "");
  tally.failures.print(out, "failed");
  tally.gaps.print(out, "partly checked");
}

// Prints each kernel's audit and the advice, and takes the audits out of the outcomes.
std::vector<audit::KernelAudit> print_audits(std::FILE* out, const std::vector<FoundCubin>& cubins,
                                             std::vector<CubinOutcome>& outcomes) {
  const findings::TextStyle style{.colour = wants_colour(out)};
  // With -rdc, a program also holds each kernel as it was before linking.
  std::set<std::tuple<std::string_view, std::string, uint32_t>> linked;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (!outcomes[i].is_linked) continue;
    for (const KernelOutcome& kernel : outcomes[i].kernels)
      linked.emplace(cubins[i].file, kernel.name, kernel.audit.sm);
  }
  std::vector<audit::KernelAudit> audits;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    print_file_heading(out, cubins, i);
    for (KernelOutcome& kernel : outcomes[i].kernels) {
      if (!outcomes[i].is_linked && linked.contains({cubins[i].file, kernel.name, kernel.audit.sm})) continue;
      fmt::print(out, "{}{}", audit::audit_text(kernel.audit, style), kernel.instructions);
      audits.push_back(std::move(kernel.audit));
    }
  }
  fmt::print(out, "{}", audit::advice_text(audits, style));
  return audits;
}

// The parts of the file whose kernels are not known at all.
std::vector<std::string> problems_of(const MachineCode& code, const Selection& selection,
                                     const std::vector<CubinOutcome>& outcomes) {
  std::vector<std::string> problems = code.failures();
  problems.insert(problems.end(), code.unlinked().begin(), code.unlinked().end());
  for (const CubinOutcome& outcome : outcomes) {
    if (!outcome.failure.empty()) problems.push_back(outcome.failure);
  }
  for (const auto& [sm, count] : selection.unsupported) {
    problems.push_back(fmt::format("sm_{} is not supported: choose another target with --arch", sm));
  }
  return problems;
}

// Returns whether it holds.
bool print_verdict(std::FILE* out, const std::string& rule, std::span<const audit::KernelAudit> audits,
                   const std::vector<std::string>& problems) {
  std::vector<std::string> violations = violations_of(rule, audits);
  for (const std::string& problem : problems) violations.push_back("not audited: " + printable(problem));
  fmt::print(out, "--require {}: {}\n", rule,
             violations.empty() ? "holds" : "broken in " + counted(violations.size(), "place"));
  for (const std::string& violation : violations) fmt::print(out, "  {}\n", violation);
  return violations.empty();
}

}  // namespace

int parse_architecture(std::string_view text) {
  std::string_view digits = text;
  if (digits.starts_with("sm_")) digits.remove_prefix(std::string_view("sm_").size());
  if (digits.ends_with('a') || digits.ends_with('f')) digits.remove_suffix(1);
  const int number = parse_number<int>(digits).value_or(0);
  if (number <= 0) throw Error("'{}' is not an architecture: write it as sm_90", text);
  return number;
}

int inspect(const InspectOptions& options, std::FILE* out) {
  std::optional<ReportFile> json;
  if (!options.json.empty()) json = ReportFile(options.json, ReportFile::Content::Report, {options.file});
  const MachineCode code(options);
  const Selection selection = select_cubins(code.cubins(), options);
  std::vector<CubinOutcome> outcomes = inspect_cubins(selection.cubins, options);

  std::map<int, Tally> tallies;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const FoundCubin& found = selection.cubins[i];
    tallies[found.packed.sm.number].add(found, outcomes[i]);
    if (!options.sites) continue;
    print_file_heading(out, selection.cubins, i);
    print_sites(out, found.packed.sm, outcomes[i]);
  }
  bool failed = std::ranges::any_of(tallies, [](const auto& entry) { return entry.second.failed(); });
  if (!failed && std::ranges::all_of(tallies, [](const auto& entry) { return entry.second.kernels == 0; })) {
    throw Error("'{}' holds GPU machine code, but no kernel", options.file);
  }
  const auto audits =
      options.audits() ? print_audits(out, selection.cubins, outcomes) : std::vector<audit::KernelAudit>();
  for (const auto& [sm, tally] : tallies) print_tally(out, sm, tally, options);
  for (const auto& [sm, count] : selection.unsupported) {
    fmt::print(out, "sm_{}: not supported, so {} went uninspected\n", sm, counted(count, "cubin"));
  }
  for (const std::string& unlinked : code.unlinked()) fmt::print(out, "not inspected: {}\n", printable(unlinked));
  for (const std::string& failure : code.failures()) fmt::print(out, "failed: {}\n", printable(failure));
  failed |= !code.failures().empty();

  const std::vector<std::string> problems = problems_of(code, selection, outcomes);
  for (const std::string& rule : options.require) failed |= !print_verdict(out, rule, audits, problems);
  std::fflush(out);  // The JSON may go to the same stream.
  if (json) json->write(audit::audit_document(audits, problems));
  return failed ? 1 : 0;
}

}  // namespace nanscope::cli
