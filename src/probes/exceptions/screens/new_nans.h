// A flood twin's test of whether a screen's sites are about to meet a NaN that this launch has not yet published.
//
// The twin has a bit for each site in global memory, which the publisher sets. A warp keeps a copy of those words in
// spare uniform registers. The copy starts empty, so its first NaN sends it to a stub that reads the word, tests again,
// and mostly comes back.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "probes/codegen/failure_flag.h"
#include "probes/exceptions/screens/screen_plan.h"
#include "probes/twin_plan.h"

namespace nanscope::probes {

struct PublishedNans {
  const Bindings* bindings = nullptr;
  uint64_t address = 0;                            // Of the twin's records::PublishedSites.
  std::map<uint32_t, uint8_t> copies;              // The uniform registers, by word. Some words may have none.
  std::function<uint32_t(const Site&)> number_of;  // Of the site's bit, which may be its group's.
  std::optional<uint32_t> word_of_groups;          // If there are any. It has a copy.
};

// Fails in the lanes in which the site may meet a NaN. A guard, or a choice of two, also changes earlier failures.
void test_for_nan(FailureFlag& meets, const rewrite::Stretch& stretch, const Site& site);

// Adds to the warp's copy the groups that other warps have published.
void learn_published_groups(rewrite::Emitter& code, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
                            const PublishedNans& published);

// What `test_for_new_nans` reads.
sass::RegisterSet registers_of_flooded_sites(const rewrite::Stretch& stretch, const Screen& screen);

// With `reads_memory` it first brings the warp's copies up to date, but for that of the groups.
void test_for_new_nans(rewrite::Emitter& code, rewrite::Scratch& scratch, FailureFlag& failed,
                       const rewrite::Stretch& stretch, const Screen& screen, const PublishedNans& published,
                       bool reads_memory);

}  // namespace nanscope::probes
