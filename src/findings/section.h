// A tool's share in the report: a part of its own, such as exponent ranges, and any findings that it makes.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "records/records.h"

namespace nanscope::findings {

struct Finding;

struct TextStyle {
  bool colour = false;
  bool all = false;  // Shows notes, and shortens no list.
};

// One sees the extra records of all processes.
class Section {
 public:
  virtual ~Section() = default;

  // Passes over kinds that are not its own. Throws Error for a damaged record.
  virtual void add(const records::ProcessRecord& process, const records::ExtraRecord& record) = 0;
  // What the tool has found in one process so far. Each is a story of its own, and is ranked, suppressed, written and
  // counted like any other finding. Its `id` must stay the same from one call to the next.
  virtual std::vector<Finding> findings(const records::ProcessRecord& process) const;
  // The program has taken the findings so far, and is to get only later ones.
  virtual void forget_findings() {}
  // Lines to print while the program runs. Each is given once.
  virtual std::string take_live_text(const TextStyle& /*style*/) { return {}; }
  // What goes before the summary. With no records, this is empty and the JSON is left alone.
  virtual std::string text(const TextStyle& style) const = 0;
  virtual void add_to(nlohmann::ordered_json& report) const = 0;
};

using Sections = std::vector<std::shared_ptr<Section>>;

}  // namespace nanscope::findings
