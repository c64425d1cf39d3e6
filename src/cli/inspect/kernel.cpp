#include "cli/inspect/kernel.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "findings/source/frames.h"
#include "probes/twin_plan.h"
#include "sass/instruction.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"
#include "tools/audit/auditor.h"

namespace nanscope::cli {
namespace {

probes::Bindings made_up_bindings() {
  const auto anywhere = [](std::string_view) { return std::optional<uint64_t>(0x7f05'0000'0000); };
  return {.channel = 0x7f01'0000'0000,
          .channel_state = 0x7f02'0000'0000,
          .counters = 0x7f03'0000'0000,
          .constant_bank = 0x7f04'0000'0000,
          .original = {.variable = anywhere, .function = anywhere}};
}

std::string_view watched_for(arithmetic::Role role) {
  switch (role) {
    case arithmetic::Role::Birth:
      return "birth";
    case arithmetic::Role::Underflow:
      return "underflow";
    case arithmetic::Role::Entry:
      return "input";
    case arithmetic::Role::Swallow:
      return "swallow";
    case arithmetic::Role::Select:
      return "select";
    case arithmetic::Role::Store:
      return "store";
    case arithmetic::Role::Flow:
      return "flow";
    case arithmetic::Role::Trap:
      return "trap";
  }
  return "";
}

struct ListedInstruction {
  std::string line;
  std::vector<std::string_view> roles;
  std::string text;
};

// One row for each instruction that has sites.
std::string list_sites(const records::KernelRecord& kernel) {
  std::map<std::pair<uint32_t, uint32_t>, ListedInstruction> rows;
  size_t line_width = 0;
  for (uint32_t number = 0; number < kernel.sites.size(); ++number) {
    const records::SiteRecord& site = kernel.sites[number];
    ListedInstruction& row = rows[{site.function, site.offset}];
    if (std::ranges::count(row.roles, watched_for(site.role)) == 0) row.roles.push_back(watched_for(site.role));
    row.text = sass::to_string(sass::decode(site.word, kernel.sm), kernel.sm, site.offset);
    if (const cubin::SourceFrame* frame = findings::device_line(kernel, number)) {
      row.line = fmt::format("{}:{}  ", printable(short_path(frame->file)), frame->line);
    }
    line_width = std::max(line_width, row.line.size());
  }
  std::string listing;
  uint32_t function = 0;
  for (const auto& [place, row] : rows) {
    if (std::exchange(function, place.first) != place.first) {
      listing += fmt::format("  in {}:\n", printable(demangle(kernel.functions.at(function))));
    }
    listing += fmt::format("  {:<{}}{:#06x}  {:<14}  {}\n", row.line, line_width, place.second,
                           fmt::format("{}", fmt::join(row.roles, ", ")), row.text);
  }
  return listing;
}

}  // namespace

KernelOutcome inspect_kernel(const cubin::Cubin& cubin, const cubin::LineTable& lines, cubin::FunctionId kernel,
                             const InspectOptions& options) {
  KernelOutcome outcome{.name = std::string(cubin.name(kernel))};
  if (options.audits()) {
    outcome.audit = audit::audit_kernel(cubin, lines, kernel, options.sass ? &outcome.instructions : nullptr);
    if (outcome.audit.instructions == 0) outcome.failure = outcome.audit.gaps.at(0);
  }
  if (!options.plans_probes()) return outcome;
  try {
    const probes::TwinPlan plan(cubin, kernel, {.verify = true});
    outcome.sites = plan.site_count();
    outcome.gaps = plan.gaps();
    if (options.sites) outcome.listing = list_sites(plan.describe(lines, 0));
    if (options.verify) plan.build_twin(made_up_bindings());
  } catch (const std::exception& error) {
    outcome.failure = error.what();
  }
  return outcome;
}

}  // namespace nanscope::cli
