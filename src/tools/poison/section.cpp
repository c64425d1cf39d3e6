#include "tools/poison/section.h"

#include <map>

#include <boost/container_hash/hash.hpp>

#include "findings/describe.h"
#include "records/unwritten.h"
#include "support/phrases.h"

namespace nanscope::poison {
namespace {

using findings::Finding;
using records::UnwrittenRecord;

class PoisonSection final : public findings::Section {
 public:
  void add(const records::ProcessRecord& process, const records::ExtraRecord& record) override {
    if (record.kind != UnwrittenRecord::kKind) return;
    std::vector<Finding>& found = by_process_[{process.pid, process.start_ns}];
    Finding finding = describe(records::unpack<UnwrittenRecord>(record));
    finding.id = boost::hash_value(std::pair(UnwrittenRecord::kKind, found.size()));
    found.push_back(std::move(finding));
  }

  std::vector<Finding> findings(const records::ProcessRecord& process) const override {
    const auto found = by_process_.find({process.pid, process.start_ns});
    return found != by_process_.end() ? found->second : std::vector<Finding>{};
  }

  void forget_findings() override { by_process_.clear(); }

  std::string text(const findings::TextStyle& /*style*/) const override { return {}; }
  void add_to(nlohmann::ordered_json& /*report*/) const override {}

 private:
  Finding describe(const UnwrittenRecord& read) {
    using enum UnwrittenRecord::What;
    Finding finding = findings::finding_at(read.kernel, read.launch, read.reader, symbolizer_);
    const findings::Place allocation = findings::finding_at("", 0, read.allocation, symbolizer_).place;
    finding.severity = read.what == Padding ? findings::Severity::Note : findings::Severity::Error;
    finding.origin = findings::Origin::Loaded;
    finding.fate = read.what == AtDeath ? findings::Fate::Trapped : findings::Fate::Stored;
    finding.format = read.format;
    finding.changed_ns = read.time_ns;
    finding.source = {records::Source::Unwritten,
                      read.what == AtDeath ? findings::Basis::Arguments : findings::Basis::Address,
                      allocation,
                      {allocation.source, read.allocation_bytes, read.offset}};
    finding.likeness = boost::hash_value(std::tuple(read.what, finding.place.source.line, allocation.source.line));
    if (read.what == AtDeath) {
      finding.outcome = findings::Outcome::AtDeath;
      finding.message = "a kernel died, and this launch was given memory that may be unwritten";
      finding.hint = "an integer read from poison is -1, which is a bad index or length";
    } else {
      finding.outcome = read.what == Padding ? findings::Outcome::Padding : findings::Outcome::ReachedHost;
      finding.message = fmt::format("the host copied {} that nobody wrote{}", counted(read.elements, "element"),
                                    read.what == Padding ? ", evenly spaced as padding is" : "");
      finding.hint = "does the grid cover all of the array?";
    }
    return finding;
  }

  findings::Symbolizer symbolizer_;
  std::map<std::pair<uint32_t, uint64_t>, std::vector<Finding>> by_process_;
};

}  // namespace

std::shared_ptr<findings::Section> make_section() { return std::make_shared<PoisonSection>(); }

}  // namespace nanscope::poison
