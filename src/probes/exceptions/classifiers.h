// The routines that decide exactly what a site saw. Sites of one kind share one, which is written when first needed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "probes/codegen/conditions.h"
#include "probes/exceptions/publisher.h"

namespace nanscope::probes {

struct SiteName {
  uint32_t number = 0;  // In the kernel's table.
  uint8_t trail_bit = 0;
  std::optional<uint32_t> group_bit;  // If set, only a NaN is published, and once for all the sites with this bit.
};

// For one section, since a branch cannot leave it.
class Classifiers {
 public:
  // `published` is as for write_publisher.
  Classifiers(const rewrite::SectionContext& context, const Watch& watch, const Bindings& bindings, uint64_t published);

  const RoutineRegisters& registers() const { return registers_; }
  // Classifiers the site in the given lanes. The stack slots must hold the link, which this puts back, the site's
  // arguments, and its result if the site is judged on it.
  void call(rewrite::Emitter& code, const Site& site, SiteName name, sass::Operand lanes);

 private:
  rewrite::Label for_site(const Site& site, bool is_grouped);
  rewrite::Label write_classifier(const Site& site, bool is_grouped);

  const rewrite::SectionContext& context_;
  const Watch& watch_;
  const Bindings& bindings_;
  uint64_t published_;
  RoutineRegisters registers_;
  std::optional<Publisher> publisher_;
  std::map<std::string, rewrite::Label> classifiers_;
};

}  // namespace nanscope::probes
