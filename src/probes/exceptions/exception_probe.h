// The probe that finds exceptional values. Healthy warps pass a few screens and run the program's own instructions;
// a warp that fails one runs a checked copy, with a check before every site, and then comes back.
#pragma once

#include <optional>
#include <span>

#include "probes/exceptions/atomic_sums.h"
#include "probes/exceptions/classifiers.h"
#include "probes/exceptions/screens/new_nans.h"
#include "probes/exceptions/screens/screen_plan.h"
#include "probes/exceptions/site_check.h"
#include "rewrite/rewriter.h"

namespace nanscope::probes {

// What a twin with these options watches, but for its warp flag.
Watch watch_for(const arithmetic::Sites& sites, const Options& options);

class ExceptionProbe : public rewrite::Probe {
 public:
  ExceptionProbe(const rewrite::Analysis& analysis, rewrite::SpareUniforms& uniforms, const arithmetic::Sites& sites,
                 const Options& options, const Bindings& bindings);

  std::optional<int> stack_bytes() const override { return stack_slots::kBytes; }
  void begin_section(const rewrite::SectionContext& context) override {
    classifiers_.emplace(context, watch_, bindings_, published_.address);
  }
  void prologue(rewrite::Emitter& emitter) override;
  bool wants(const rewrite::Block& block) const override { return !sites_in(block.first, block.end).empty(); }
  void instrument(const rewrite::Stretch& stretch) override;

  // Puts its own observer first among them, if it needs one.
  void add_observer(std::vector<rewrite::Observer*>& observers);

 private:
  // Instructions from `first` up to `end`, and the sites before them. The last run also has the sites before `end`.
  struct Run {
    rewrite::Index first = 0;
    rewrite::Index end = 0;
    std::span<const Site> sites;
  };

  std::span<const Site> sites_in(rewrite::Index first, rewrite::Index end) const;
  SiteName name_of(const Site& site) const { return names_[static_cast<size_t>(&site - sites_.data())]; }
  uint32_t published_bit_of(const Site& site) const;
  std::optional<PublishedBit> copy_of_published_bit(const Site& site) const;
  void take_copies_of_published_words(const rewrite::Analysis& analysis, rewrite::SpareUniforms& uniforms);
  void write_screen_with_flood_bypass(const rewrite::Stretch& stretch, const Screen& screen, rewrite::Label checked);
  void write_screened(const rewrite::Stretch& stretch, const Run& run);
  void write_checked(const rewrite::Stretch& stretch, const Run& run, rewrite::Stream stream);

  std::vector<Site> sites_;  // Those that are watched before their instructions.
  std::vector<SiteName> names_;
  std::vector<bool> in_loop_;  // For each block.
  Watch watch_;
  bool screens_;
  const Bindings& bindings_;
  PublishedNans published_;  // For a flood twin.
  std::optional<Classifiers> classifiers_;
  AtomicSums atomic_sums_{classifiers_};
};

}  // namespace nanscope::probes
