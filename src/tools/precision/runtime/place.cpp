#include "tools/precision/runtime/place.h"

#include <algorithm>
#include <cmath>

#include <boost/container_hash/hash.hpp>

#include "probes/source_stacks.h"

namespace nanscope::precision {
namespace {

// A kernel with loops gives fewer warps more room each.
constexpr uint32_t kSamplesInLoops = 384;
constexpr uint32_t kWarpsInLoops = 8;

uint32_t in_millionths(double share) { return static_cast<uint32_t>(std::lround(share * LossRecord::kWhole)); }

}  // namespace

std::vector<uint32_t> SiteTable::take(const Sampler& sampler, const rewrite::Program& program,
                                      const cubin::LineTable& lines) {
  std::multimap<std::pair<cubin::FunctionId, uint32_t>, uint32_t> known;
  for (uint32_t number = 0; number < sites.size(); ++number) known.emplace(locations[number].key, number);
  const probes::SourceStacks stacks(program, lines);
  std::vector<uint32_t> numbers;
  for (const Site& site : sampler.sites()) {
    const cubin::FunctionId function = program.sections[program.section_of(site.instruction)].function.id;
    const std::pair key(function, program.offset_of(site.instruction));
    if (const auto found = known.lower_bound(key); found != known.end() && found->first == key) {
      numbers.push_back(known.extract(found).mapped());
      continue;
    }
    numbers.push_back(static_cast<uint32_t>(sites.size()));
    sites.push_back(site);
    const uint32_t offset = program.offset_of(site.shown);
    locations.push_back(
        {key, offset, sass::to_string(program.instructions[site.shown], program.sm, offset), stacks.at(site.shown)});
  }
  return numbers;
}

Order SiteTable::order_for(uint32_t grid_id, uint32_t warps) const {
  Order order{.grid_id = grid_id, .salt = salt, .parts = (warps - 1) / Request::warps_in_part(warps) + 1};
  const bool has_loops = std::ranges::any_of(sites, &Site::is_in_loop);
  if (has_loops && order.parts > kWarpsInLoops) order.stride = Request::kParts / kWarpsInLoops;
  order.samples = has_loops ? kSamplesInLoops : std::min(kSamplesInLoops, static_cast<uint32_t>(sites.size()));
  for (const Site& site : sites)
    order.rows_in_sample = std::max(order.rows_in_sample, static_cast<uint32_t>(1 + site.words.size()));
  return order;
}

uint64_t PlaceRecorder::add(const SampledLaunch& launch) {
  if (!table_ || table_->sites.size() < launch.table->sites.size()) table_ = launch.table;
  LaunchLosses losses(table_->sites);
  const Order& order = launch.loan.order;
  for (uint32_t warp = 0; warp < order.warps(); ++warp) {
    const std::span<Row> rows = table_->pool->rows_of(launch.loan, warp);
    std::ranges::fill(rows.first(losses.add_warp(rows, warp == 0, launch.warps_in_part * order.parts)), Row{});
  }
  if (history_.add(table_->sites, losses, launch.number, launch.turn)) {
    shown_launches_[launch.number] = {launch.time_ns, launch.caller};
    *launch.step = true;
  }
  return losses.values();
}

LossRecord PlaceRecorder::record_of(const PlaceHistory::Entry& entry) const {
  const Site& site = table_->sites[entry.shown.site];
  const SiteTable::Location& location = table_->locations[entry.shown.site];
  const auto& [time_ns, caller] = shown_launches_.at(entry.launch);
  const std::shared_ptr<const records::LaunchContext> context = caller.context();
  return {.id = boost::hash_value(std::tuple(this, site.likeness, entry.loss)),
          .loss = entry.loss,
          .excuse = entry.excuse,
          .format = entry.shown.format,
          .operation = site.operation,
          .is_in_loop =
              entry.loss == Loss::Underflow ? site.context.is_running_product : site.context.additions_in_cycle != 0,
          .kernel = table_->kernel,
          .launch = entry.launch,
          .time_ns = time_ns,
          .context = context ? *context : records::LaunchContext{},
          .frames = location.frames,
          .offset = location.offset,
          .instruction = location.instruction,
          .example = entry.shown.example,
          .share = in_millionths(entry.tally.share()),
          .share_of_magnitude = in_millionths(entry.tally.share_of_magnitude()),
          .values = entry.tally.seen,
          .launches = entry.launches,
          .sampled_launches = history_.sampled_launches(),
          .drift = static_cast<uint64_t>(entry.drift)};
}

void PlaceRecorder::write(records::Writer& writer, Neighbours neighbours, bool all) {
  if (table_) history_.judge(table_->sites, neighbours);
  for (auto& [key, entry] : history_.entries()) {
    if (!(std::exchange(entry.is_news, false) || all) || (only_underflow_ && entry.loss != Loss::Underflow)) continue;
    const LossRecord record = record_of(entry);
    if (!record.context.ignored) writer.write(records::pack(record));
  }
}

}  // namespace nanscope::precision
