// The routines that decide exactly what a site saw. Sites of one kind share one, which is written when first needed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "probes/conditions.h"
#include "probes/publisher.h"

namespace nanscope::probes {

struct SiteName {
  uint32_t number = 0;  // In the kernel's table.
  uint8_t trail_bit = 0;
};

// For one section, since a branch cannot leave it.
class Judges {
 public:
  Judges(const rewrite::Workshop& workshop, const Watch& watch, const Bindings& bindings);

  const Window& window() const { return window_; }
  // Judges the site in the given lanes. The mailbox must hold the link, which this puts back, the site's arguments, and
  // its result if the site is judged on it.
  void call(rewrite::Emitter& code, const Site& site, SiteName name, sass::Operand lanes);

 private:
  rewrite::Label for_site(const Site& site);
  rewrite::Label write_judge(const Site& site);

  const rewrite::Workshop& workshop_;
  Watch watch_;
  const Bindings& bindings_;
  Window window_;
  std::optional<Publisher> publisher_;
  std::map<std::string, rewrite::Label> judges_;
};

}  // namespace nanscope::probes
