#include "probes/exceptions/exception_probe.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "probes/exceptions/fast_sites.h"
#include "probes/exceptions/screens/flood_bypass.h"
#include "probes/exceptions/screens/group_events.h"
#include "probes/exceptions/screens/screen.h"
#include "probes/exceptions/site_check.h"
#include "records/channel.h"
#include "rewrite/control_flow.h"
#include "support/error.h"

namespace nanscope::probes {

using rewrite::Index;
using rewrite::Stream;

namespace {

// A warp stays in the checked copy to the end of a run, and each run has to test its inputs afresh.
constexpr Index kLongestRun = 256;

std::vector<uint32_t> watched_sites(const arithmetic::Sites& sites, const Options& options) {
  if (options.chain_ends) return find_chain_ends(sites);
  std::vector<uint32_t> all(sites.sites.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

Watch watch_for(const arithmetic::Sites& sites, const Options& options) {
  Watch watch{.subnormals = options.subnormals,
              .supplied_infinities = options.supplied_infinities,
              .chain_ends = options.chain_ends};
  if (!options.flooded_sites) return watch;
  auto& births = watch.flooded_births.emplace();
  for (const uint32_t number : *options.flooded_sites) {
    const Site& site = sites.sites.at(number);
    if (site.role == arithmetic::Role::Birth) births.insert(site.instruction);
  }
  return watch;
}

ExceptionProbe::ExceptionProbe(const rewrite::Analysis& analysis, rewrite::SpareUniforms& uniforms,
                               const arithmetic::Sites& sites, const Options& options, const Bindings& bindings)
    : in_loop_(rewrite::find_blocks_in_loops(analysis.program())),
      watch_(watch_for(sites, options)),
      // No bound on its inputs keeps a difference from being tiny.
      screens_(options.screen && !options.subnormals && !options.flow),
      bindings_(bindings) {
  if (!options.chain_ends) watch_.warp_flag = uniforms.take();
  for (const uint32_t number : watched_sites(sites, options)) {
    const SiteName name{number, sites.flow.trail_bits[number]};
    if (is_atomic_sum(sites.sites[number])) {
      atomic_sums_.add(sites.sites[number], name);
    } else {
      sites_.push_back(sites.sites[number]);
      names_.push_back(name);
    }
  }
  if (!watch_.is_for_flood()) return;
  if (!watch_.warp_flag || !screens_) throw Error("it cannot let a flood of NaNs pass");
  published_ = {.bindings = &bindings,
                .address = bindings.counters + site_counter_bytes(static_cast<uint32_t>(sites.sites.size())),
                .number_of = [this](const Site& site) { return published_bit_of(site); }};
  if (bindings.site_groups) {
    published_.word_of_groups = word_of_groups(static_cast<uint32_t>(sites.sites.size()));
    watch_.known_groups = published_.copies[*published_.word_of_groups] = uniforms.take().value();
  }
  take_copies_of_published_words(analysis, uniforms);
}

uint32_t ExceptionProbe::published_bit_of(const Site& site) const {
  const uint32_t number = name_of(site).number;
  const std::optional<uint32_t> group =
      published_.word_of_groups ? bindings_.site_groups->group_of(number) : std::nullopt;
  return group ? published_.word_of_groups.value() * records::PublishedSites::kSites + *group : number;
}

std::optional<PublishedBit> ExceptionProbe::copy_of_published_bit(const Site& site) const {
  if (!is_flooded(site, watch_)) return std::nullopt;
  const uint32_t bit = published_bit_of(site);
  const auto copy = published_.copies.find(bit / records::PublishedSites::kSites);
  if (copy == published_.copies.end()) return std::nullopt;
  return PublishedBit{copy->second, 1U << bit % records::PublishedSites::kSites};
}

// Loops come first, since a word without a copy is read at each screen.
void ExceptionProbe::take_copies_of_published_words(const rewrite::Analysis& analysis,
                                                    rewrite::SpareUniforms& uniforms) {
  for (const bool in_loop : {true, false}) {
    for (const Site& site : sites_) {
      const uint32_t word = published_bit_of(site) / records::PublishedSites::kSites;
      const bool is_due = in_loop_[analysis.program().block_of[site.instruction]] == in_loop;
      if (!is_due || !is_flooded(site, watch_) || published_.copies.contains(word)) continue;
      if (const std::optional<uint8_t> uniform = uniforms.take()) published_.copies[word] = *uniform;
    }
  }
}

void ExceptionProbe::add_observer(std::vector<rewrite::Observer*>& observers) {
  if (atomic_sums_.empty()) return;
  int used = stack_slots::kBytes;
  for (const rewrite::Observer* other : observers) used = std::max(used, other->stack_bytes().value_or(0));
  atomic_sums_.keep_below(used);
  observers.insert(observers.begin(), &atomic_sums_);
}

void ExceptionProbe::prologue(rewrite::Emitter& emitter) {
  if (watch_.warp_flag) emitter.emit(sass::Op::UMOV, {}, {sass::ureg(*watch_.warp_flag), sass::imm(0)});
  for (const auto& [word, copy] : published_.copies) emitter.emit(sass::Op::UMOV, {}, {sass::ureg(copy), sass::imm(0)});
}

std::span<const Site> ExceptionProbe::sites_in(Index first, Index end) const {
  return {std::ranges::lower_bound(sites_, first, {}, &Site::instruction),
          std::ranges::lower_bound(sites_, end, {}, &Site::instruction)};
}

void ExceptionProbe::instrument(const rewrite::Stretch& stretch) {
  const Index length = stretch.last() - stretch.first();
  const Index runs = length / kLongestRun + 1;
  for (Index i = 0; i < runs; ++i) {
    Run run{.first = stretch.first() + length * i / runs, .end = stretch.first() + length * (i + 1) / runs};
    run.sites = sites_in(run.first, i + 1 == runs ? run.end + 1 : run.end);
    // A warp that has let a flood's NaN pass is not flagged, and a trap must be published all the same.
    const bool must_check =
        watch_.is_for_flood() && std::ranges::count(run.sites, arithmetic::Role::Trap, &Site::role) > 0;
    if (screens_ && !must_check) {
      write_screened(stretch, run);
    } else {
      write_checked(stretch, run, Stream::Hot);
    }
  }
}

void ExceptionProbe::write_screened(const rewrite::Stretch& stretch, const Run& run) {
  const std::vector<Screen> screens = plan_screens(stretch, run.first, run.sites, watch_);
  if (screens.empty()) return stretch.copy(run.first, run.end, Stream::Hot);

  rewrite::Assembly& assembly = stretch.context().assembly;
  // The two copies meet again after the last site.
  const Index meeting = run.sites.back().instruction;
  bool may_bypass = watch_.warp_flag && in_loop_[stretch.context().analysis.program().block_of[run.first]];
  stretch.copy(run.first, screens.front().before, Stream::Hot);
  for (size_t i = 0; i < screens.size(); ++i) {
    const bool is_last = i + 1 == screens.size();
    const Index first = screens[i].before;
    const Index end = is_last ? meeting : screens[i + 1].before;
    const rewrite::Label checked = assembly.new_label();
    // From the test of the warp flag on, a flagged warp belongs in the checked copy.
    may_bypass = may_bypass && !screens[i].warp_flag;
    if (watch_.is_for_flood()) {
      write_flood_screen(stretch, screens[i], published_, checked, [&] {
        publish_groups(
            stretch, screens[i], published_, [this](const Site& site) { return name_of(site); }, classifiers_.value());
      });
    } else if (may_bypass && can_bypass_flood(stretch, screens[i])) {
      write_screen_with_flood_bypass(stretch, screens[i], checked);
    } else {
      write_screen(stretch, screens[i], checked);
    }
    stretch.copy(first, end, Stream::Hot);
    assembly.bind(checked, Stream::Cold);
    write_checked(stretch, {first, end, sites_in(first, is_last ? end + 1 : end)}, Stream::Cold);
  }
  const rewrite::Label back = assembly.new_label();
  stretch.before(meeting, Stream::Cold).jump(back);
  stretch.before(meeting, Stream::Hot).bind(back);
  stretch.copy(meeting, run.end, Stream::Hot);
}

void ExceptionProbe::write_screen_with_flood_bypass(const rewrite::Stretch& stretch, const Screen& screen,
                                                    rewrite::Label checked) {
  rewrite::Assembly& assembly = stretch.context().assembly;
  const FloodBypass bypass{.start = assembly.new_label(),
                           .passed = assembly.new_label(),
                           .failed = checked,
                           .warp_flag = watch_.warp_flag.value(),
                           .number_of = [this](const Site& site) { return name_of(site).number; }};
  write_screen(stretch, screen, bypass.start);
  assembly.bind(bypass.passed, Stream::Hot);
  write_flood_bypass(stretch, screen, bypass, bindings_);
}

void ExceptionProbe::write_checked(const rewrite::Stretch& stretch, const Run& run, Stream stream) {
  Index next = run.first;
  for (const Site& site : run.sites) {
    stretch.copy(std::exchange(next, site.instruction), site.instruction, stream);
    check_site(stretch, stream, site, name_of(site), watch_, classifiers_.value(), copy_of_published_bit(site));
  }
  stretch.copy(next, run.end, stream);
}

}  // namespace nanscope::probes
