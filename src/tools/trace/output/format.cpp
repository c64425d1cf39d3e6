#include "tools/trace/output/format.h"

#include <bit>
#include <utility>

namespace nanscope::trace {
namespace {

Dimensions place_of(uint64_t block, const Dimensions& grid) {
  return {static_cast<uint32_t>(block % grid[0]), static_cast<uint32_t>(block / grid[0] % grid[1]),
          static_cast<uint32_t>(block / grid[0] / grid[1])};
}

class WarpWriter {
 public:
  WarpWriter(SpoolReader& spool, const Listing& listing, Form& form, OutputFile& out)
      : spool_(spool), listing_(listing), form_(form), out_(out) {}

  void write(const WarpReader::Warp& warp) {
    destination_.address_count = 0;
    bulk_.reset();
    for (const auto& [extent, steps] : warp.chunks) {
      records::Decoder in(spool_.read(extent));
      for (uint32_t i = 0; i < steps; ++i) {
        decode_step(in, listing_.sites, step_);
        write_step();
      }
    }
  }

 private:
  void write_step() {
    const TraceSite& site = listing_.sites[step_.site];
    if (site.kind == TraceSite::Kind::Destination) destination_ = step_;
    if (site.kind == TraceSite::Kind::BulkExtent && step_.guarded != 0)
      bulk_ = std::bit_cast<BulkExtent>(step_.room[0]);
    if (site.first == site.end) return;
    form_.write(out_, {site.first, step_.active, step_.guarded, step_.addresses(), destination_.addresses(),
                       std::exchange(bulk_, {})});
    destination_.address_count = 0;
    for (rewrite::Index index = site.first + 1; index < site.end; ++index) {
      form_.write(out_, {.instruction = index,
                         .active = step_.active,
                         .guarded = listing_.instructions[index].never_executes ? 0 : step_.active});
    }
  }

  SpoolReader& spool_;
  const Listing& listing_;
  Form& form_;
  OutputFile& out_;
  Step step_{};
  Step destination_{};
  std::optional<BulkExtent> bulk_;
};

}  // namespace

void write_launch(SpoolReader& spool, const SpooledLaunch& launch, const Listing& listing, Form& form,
                  OutputFile& out) {
  const uint32_t warps_in_block = launch.launch.warps_in_block();
  WarpReader warps(spool, launch);
  WarpWriter writer(spool, listing, form, out);
  form.begin_launch(out, launch);
  // Each warp of a launch that ended has reported at least its exit.
  for (std::optional<WarpReader::Warp> warp = warps.next(); warp;) {
    const uint64_t block = warp->number / warps_in_block;
    WarpPlace place{.block = place_of(block, launch.launch.blocks)};
    form.begin_block(out, place.block);
    for (; place.warp < warps_in_block; ++place.warp) {
      if (!warp || warp->number != block * warps_in_block + place.warp) {
        form.begin_warp(out, place, 0);
        continue;
      }
      place.core = warp->core;
      form.begin_warp(out, place, warp->instructions);
      writer.write(*warp);
      warp = warps.next();
    }
    form.end_block(out);
  }
}

}  // namespace nanscope::trace
