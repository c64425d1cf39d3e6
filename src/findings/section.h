// A part of the report that stands apart from the findings, such as exponent ranges.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "records/records.h"

namespace nanscope::findings {

struct TextStyle;

// One sees the extra records of all processes.
class Section {
 public:
  virtual ~Section() = default;

  // Passes over kinds that are not its own. Throws Error for a damaged record.
  virtual void add(const records::ProcessRecord& process, const records::ExtraRecord& record) = 0;
  // Lines to print while the program runs. Each is given once.
  virtual std::string take_live_text(const TextStyle& /*style*/) { return {}; }
  // What goes before the summary. With no records, this is empty and the JSON is left alone.
  virtual std::string text(const TextStyle& style) const = 0;
  virtual void add_to(nlohmann::ordered_json& report) const = 0;
};

using Sections = std::vector<std::shared_ptr<Section>>;

std::shared_ptr<Section> make_ranges_section();
std::shared_ptr<Section> make_audit_section();

}  // namespace nanscope::findings
