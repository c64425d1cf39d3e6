#include "tools/trace/output/counts.h"

#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::trace {
namespace {

std::string label_of(const std::string& opcode) { return opcode; }

std::string label_of(const SourceLine& line) {
  if (line.second == 0) return "(no line information)";
  return fmt::format("{}:{}", printable(short_path(line.first)), line.second);
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string row(std::string_view count, std::string_view share, std::string_view active, std::string_view executing,
                std::string_view label) {
  return fmt::format("  {:>17} {:>7} {:>7} {:>9}  {}\n", count, share, active, executing, label);
}

template <class Key>
std::string table(const std::map<Key, Count>& rows, std::string_view heading, const Count& total, size_t most) {
  std::string text = row("warp instructions", "share", "active", "executing", heading);
  size_t shown = 0;
  for (const auto* entry : ranked(rows)) {
    if (shown++ == most) return text + fmt::format("  {:>17} and {} more\n", "...", rows.size() - most);
    const auto& [key, count] = *entry;
    text += row(grouped(count.warp_instructions),
                percent(static_cast<double>(count.warp_instructions) / static_cast<double>(total.warp_instructions)),
                percent(count.share(count.active_lanes)), percent(count.share(count.executing_lanes)), label_of(key));
  }
  return text;
}

}  // namespace

Count& Count::operator+=(const Count& other) {
  warp_instructions += other.warp_instructions;
  active_lanes += other.active_lanes;
  executing_lanes += other.executing_lanes;
  return *this;
}

double Count::share(uint64_t lanes) const {
  if (warp_instructions == 0) return 0;
  return static_cast<double>(lanes) / static_cast<double>(warp_instructions) / kWarpLanes;
}

void KernelCounts::add(const Listing& listing, std::span<const SiteCount> sites) {
  for (const SiteCount& counted : sites) {
    const TraceSite& site = listing.sites.at(counted.site);
    for (rewrite::Index index = site.first; index < site.end; ++index) {
      const ListedInstruction& listed = listing.instructions[index];
      const uint64_t executing = index == site.first ? counted.guarded_lanes : counted.active_lanes;
      const Count count{counted.executions, counted.active_lanes, listed.never_executes ? 0 : executing};
      total += count;
      opcodes[opcode_text(listing.decode(index))] += count;
      lines[listed.line != 0 ? SourceLine(listing.files[listed.file], listed.line) : SourceLine()] += count;
    }
  }
}

std::string counts_text(const Counts& counts, size_t most) {
  std::string text;
  size_t shown = 0;
  for (const auto* entry : ranked(counts)) {
    if (shown++ == most) return text + fmt::format("  ... and {} more\n", counted(counts.size() - most, "kernel"));
    const auto& [name, kernel] = *entry;
    text += fmt::format("nanscope: {}: {} in {}, lane utilisation {}\n", printable(short_name(demangle(name))),
                        counted(kernel.total.warp_instructions, "warp instruction"),
                        counted(kernel.launches, "launch", "launches"),
                        percent(kernel.total.share(kernel.total.executing_lanes)));
    text += table(kernel.opcodes, "opcode", kernel.total, most) + table(kernel.lines, "line", kernel.total, most);
  }
  return text;
}

}  // namespace nanscope::trace
